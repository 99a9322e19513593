/** Times `dovetail savings` on a full dump, as a whole process, in a few runs. Give it a folder to keep the dumps in. */
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dump } from "js-yaml";
import { median } from "../median.js";
import { clusterObjects } from "./cluster.js";

const [NODES, PODS] = [1000, 20_000];
const MAX_SECONDS = 20;
const RUNS = 3;

/** As kubectl prints a list: what comes before its items, each item, and what comes after. */
const FORMATS: Readonly<Record<string, readonly [string, (item: object, index: number) => string, string]>> = {
  yaml: [
    "apiVersion: v1\nitems:\n",
    (item) =>
      dump(item, { noArrayIndent: true, noRefs: true, quotingType: '"', sortKeys: true, lineWidth: -1 })
        .replace(/^(?=.)/gm, "  ")
        .replace(" ", "-"),
    'kind: List\nmetadata:\n  resourceVersion: ""\n',
  ],
  json: [
    '{\n    "apiVersion": "v1",\n    "items": [\n',
    (item, index) => (index > 0 ? ",\n" : "") + JSON.stringify(item, null, 4).replace(/^/gm, "        "),
    '\n    ],\n    "kind": "List"\n}\n',
  ],
};
const REPORTS_USAGE =
  'data:text/javascript,process.on("exit",()=>process.getBuiltinModule("fs").writeSync(3,JSON.stringify(process.resourceUsage())))';

function savingsOf(file: string): { report: string; seconds: number; cpuSeconds: number; mib: number } {
  const start = performance.now();
  const args = ["--import", REPORTS_USAGE, "bin/dovetail.js", "savings", "-f", file, "-o", "json"];
  const { status, output } = spawnSync(process.execPath, args, {
    stdio: Array(4).fill("pipe"),
    maxBuffer: 2 ** 30,
    encoding: "utf8",
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(output[2] ?? "");
  const { userCPUTime, systemCPUTime, maxRSS }: NodeJS.ResourceUsage = JSON.parse(output[3] ?? "");
  return { report: output[1] ?? "", seconds, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6, mib: maxRSS / 1024 };
}

const [kept] = process.argv.slice(2);
const folder = kept ?? mkdtempSync(join(tmpdir(), "dovetail-bench-"));
console.log(
  "| Dump | Size | Time | CPU time | Peak memory | Today | After | Bound | Moves | Search finished | Same each time |",
);
console.log(`|${" --- |".repeat(11)}`);
for (const [format, [head, print, tail]] of Object.entries(FORMATS)) {
  const file = join(folder, `dump.${format}`);
  writeFileSync(file, head);
  let index = 0;
  for await (const object of clusterObjects(NODES, PODS)) appendFileSync(file, print(object, index++));
  appendFileSync(file, tail);

  const runs = Array.from({ length: RUNS }, () => savingsOf(file));
  const of = (measure: "seconds" | "cpuSeconds" | "mib"): number => median(runs.map((run) => run[measure]));
  const reports = new Set(runs.map(({ report }) => report));
  const { summary, moves } = JSON.parse(runs[0]?.report ?? "");
  const cells = [
    `\`-o ${format}\``,
    `${Math.round(statSync(file).size / 2 ** 20)} MiB`,
    `${of("seconds").toFixed(1)} s`,
    `${of("cpuSeconds").toFixed(1)} s`,
    `${Math.round(of("mib"))} MiB`,
    ...[summary.currentPricePerHour, summary.pricePerHour, summary.lowerBoundPerHour].map(
      (price) => `$${price.toFixed(2)}`,
    ),
    moves.length,
    summary.complete ? "yes" : "no",
    reports.size === 1 ? "yes" : "no",
  ];
  console.log(`| ${cells.join(" | ")} |`);
  if (of("seconds") > MAX_SECONDS || reports.size > 1) process.exitCode = 1;
}
if (!kept) rmSync(folder, { recursive: true });
