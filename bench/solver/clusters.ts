/** `npm run bench:clusters`: times `dovetail plan` on inputs in the shapes of real clusters, perhaps beside other builds. */
import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { InputError, messageOf } from "../../src/model/errors.js";
import { median } from "../median.js";
import { cases } from "./cases.js";
import { OWN_FOLDER, readFolder, writeList, writeOwnFolder } from "./folder.js";
import { type Input, type Measurement, measure } from "./measure.js";

interface Flags {
  readonly runs: number;
  readonly only?: readonly string[];
  readonly against: readonly string[];
}

async function inputsOf(only: Flags["only"]): Promise<[name: string, input: Input][]> {
  await writeOwnFolder(OWN_FOLDER);
  const all = new Map<string, Input>([["shop", { file: "examples/shop" }]]);
  for (const [name, objects] of cases()) all.set(name, { file: writeList(join(OWN_FOLDER, `${name}.json`), objects) });
  for (const workload of readFolder(OWN_FOLDER)) all.set(workload.name, workload);
  const names = only ?? ["shop", ...cases().map(([name]) => name), "services-10k", "services-100k"];
  return names.map((name) => {
    const input = all.get(name);
    if (!input) throw new InputError(`no input is named ${name}; there are ${[...all.keys()].join(", ")}`);
    return [name, input];
  });
}

function cellsOf(runs: readonly Measurement[]): string[] {
  const summaries = runs.map(({ plan }) => plan.summary);
  const shares = summaries.map(
    (it) => (it.costLowerBoundPerHour ?? it.lowerBoundPerHour) / (it.costPerHour ?? it.pricePerHour),
  );
  const seconds = (of: (run: Measurement) => number): string => `${(median(runs.map(of)) / 1000).toFixed(2)} s`;
  return [
    seconds(({ plan }) => plan.summary.solveMs),
    seconds(({ processMs }) => processMs),
    seconds(({ cpuMs = Number.NaN }) => cpuMs),
    `${median(runs.map(({ peakMiB = Number.NaN }) => peakMiB)).toFixed(0)} MiB`,
    median(summaries.map(({ pricePerHour }) => pricePerHour)).toFixed(3),
    `${(100 * median(shares)).toFixed(1)}%`,
  ];
}

async function run({ runs, only, against }: Flags): Promise<void> {
  // npm starts a script in the project's root, wherever it was called.
  const builds = [resolve("."), ...against.map((folder) => resolve(process.env.INIT_CWD ?? "", folder))];
  const unbuilt = builds.find((folder) => !existsSync(join(folder, "dist")));
  if (unbuilt) throw new InputError(`${unbuilt}: has no dist; run npm run build there`);
  const inputs = await inputsOf(only);
  console.log("| Input | Build | Solve | Process | CPU time | Peak memory | Price | Bound, of the cost |");
  console.log("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |");
  for (const [name, input] of inputs) {
    const measured = builds.map((folder) => ({ folder, results: [] as Measurement[] }));
    // The builds take turns, so that other work on the machine slows them alike.
    for (let round = 0; round < runs; round++)
      for (const { folder, results } of measured)
        results.push(await measure('node "$0" plan', input, join(folder, "bin/dovetail.js")));
    for (const [at, { folder, results }] of measured.entries())
      console.log(`| ${[name, at === 0 ? "this" : basename(folder), ...cellsOf(results)].join(" | ")} |`);
  }
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError("It must be a whole number over 0.");
  return Number(text);
}

await new Command("npm run bench:clusters --")
  .option("--runs <count>", "how many runs each median is of", count, 5)
  .option("--only <inputs...>", "those to plan, which may be any of the project's own workloads")
  .option("--against <folders...>", "other checkouts, each built, to run in turn with this one", [])
  .action(run)
  .parseAsync()
  .catch((error) => {
    console.error(`error: ${messageOf(error)}`);
    process.exitCode = 2;
  });
