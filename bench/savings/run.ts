/**
 * Times `dovetail savings` and `dovetail plan` on a full dump, as whole processes, and on one of a tenth of the size.
 * `savings` also gets one of three times the size. `--nodes` sets the size, and `--keep` names a folder to keep the dumps in.
 */
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { median } from "../median.js";
import { clusterObjects, pendingObjects } from "./cluster.js";
import { type Format, writeDump } from "./dump.js";

const PODS_PER_NODE = 20;
const TARGET = { nodes: 1000, seconds: 20 };
const RUNS = 3;

interface Case {
  readonly command: "savings" | "plan";
  readonly format: Format;
  /** Of the number of nodes. A cluster with so many times the nodes of the first may take as many times the time and memory. */
  readonly scales: readonly number[];
}

const CASES: readonly Case[] = [
  { command: "savings", format: "yaml", scales: [0.1, 1] },
  { command: "savings", format: "json", scales: [0.1, 1, 3] },
  { command: "plan", format: "json", scales: [0.1, 1] },
];

interface Run {
  readonly report: string;
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly mib: number;
}

const REPORTS_USAGE =
  'data:text/javascript,process.on("exit",()=>process.getBuiltinModule("fs").writeSync(3,JSON.stringify(process.resourceUsage())))';

function run(args: readonly string[]): Run {
  const start = performance.now();
  const all = ["--import", REPORTS_USAGE, "bin/dovetail.js", ...args, "-o", "json"];
  const { status, output } = spawnSync(process.execPath, all, {
    stdio: Array(4).fill("pipe"),
    maxBuffer: 2 ** 30,
    encoding: "utf8",
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(output[2] ?? "");
  const { userCPUTime, systemCPUTime, maxRSS }: NodeJS.ResourceUsage = JSON.parse(output[3] ?? "");
  // A plan says how long it took.
  const report = (output[1] ?? "").replace(/"solveMs": \d+/, '"solveMs": 0');
  return { report, seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, mib: maxRSS / 1024 };
}

function resultOf(report: string): string {
  const { summary, moves, nodes } = JSON.parse(report);
  const money = (price: number): string => `$${price.toFixed(2)}`;
  const found = `${money(summary.pricePerHour)}, bound ${money(summary.lowerBoundPerHour)}`;
  if (!moves) return `${summary.pods} pods, ${nodes.length} new nodes: ${found}`;
  return `${moves.length} moves${summary.complete ? "" : ", unfinished"}: ${money(summary.currentPricePerHour)} to ${found}`;
}

const { values } = parseArgs({ options: { nodes: { type: "string" }, keep: { type: "string" } } });
const sizesOf = (scales: readonly number[]): number[] =>
  scales.map((scale) => Math.round(scale * Number(values.nodes ?? TARGET.nodes)));
const folder = values.keep ?? mkdtempSync(join(tmpdir(), "dovetail-bench-"));
const dumpOf = (nodes: number, format: Format): string => join(folder, `dump-${nodes}.${format}`);
const pendingOf = (nodes: number): string => join(folder, `pending-${nodes}.json`);
for (const { command, format, scales } of CASES) {
  for (const nodes of sizesOf(scales)) {
    const pods = nodes * PODS_PER_NODE;
    // `plan` reads the dumps of `savings`.
    if (command === "plan") await writeDump(pendingOf(nodes), "json", pendingObjects(pods));
    else await writeDump(dumpOf(nodes, format), format, clusterObjects(nodes, pods));
  }
}

console.log("| Command | Nodes | Dump | Time | CPU time | Peak memory | Result | Same each time |");
console.log(`|${" --- |".repeat(8)}`);
for (const { command, format, scales } of CASES) {
  const sizes = sizesOf(scales);
  const argsOf = (nodes: number): string[] => [
    command,
    "-f",
    dumpOf(nodes, format),
    ...(command === "plan" ? ["-f", pendingOf(nodes)] : []),
  ];
  // The sizes take turns, so that a slow minute of the machine's falls on all.
  const rounds = Array.from({ length: RUNS }, () => sizes.map((nodes) => run(argsOf(nodes))));
  for (const [at, nodes] of sizes.entries()) {
    const of = (measure: Exclude<keyof Run, "report">, size = at): number =>
      median(rounds.flatMap((round) => round[size]?.[measure] ?? []));
    const growth = (measure: "seconds" | "mib"): number => of(measure) / of(measure, 0);
    const times = (measure: "seconds" | "mib"): string => (at > 0 ? ` (${growth(measure).toFixed(1)}×)` : "");
    const [report = "", other] = new Set(rounds.map((round) => round[at]?.report));
    const cells = [
      `\`${command}\``,
      nodes.toLocaleString("en"),
      `${format.toUpperCase()}, ${Math.round(statSync(dumpOf(nodes, format)).size / 2 ** 20)} MiB`,
      `${of("seconds").toFixed(1)} s${times("seconds")}`,
      `${of("cpuSeconds").toFixed(1)} s`,
      `${Math.round(of("mib"))} MiB${times("mib")}`,
      resultOf(report),
      other ? "no" : "yes",
    ];
    console.log(`| ${cells.join(" | ")} |`);
    const isLate = nodes <= TARGET.nodes && of("seconds") > TARGET.seconds;
    const isUnfinished = JSON.parse(report).summary.complete === false;
    const isSteep = Math.max(growth("seconds"), growth("mib")) > nodes / (sizes[0] ?? nodes);
    if (isLate || other || isUnfinished || isSteep) process.exitCode = 1;
  }
}
if (!values.keep) rmSync(folder, { recursive: true });
