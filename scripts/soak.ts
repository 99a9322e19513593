/** Runs the simulation over many seeds, or prints the whole history of one. */
import { Command, InvalidArgumentError } from "commander";
import { replayCommand, runSeed } from "../test/simulation/seed.js";

const REPORT_EVERY = 500;

function whole(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}

const options = new Command("npm run soak --")
  .option("--from <n>", "the first seed", whole, 1)
  .option("--count <n>", "how many seeds to run", whole, 10_000)
  .option("--seed <n>", "run this seed alone, and print its history", whole)
  .parse()
  .opts<{ from: number; count: number; seed?: number }>();

const seeds =
  options.seed === undefined
    ? Array.from({ length: options.count }, (_, index) => options.from + index)
    : [options.seed];
let failures = 0;
for (const [index, seed] of seeds.entries()) {
  const { violations } = await runSeed(seed, options.seed === undefined ? undefined : console.log);
  if (violations.length > 0) {
    failures++;
    console.log(`seed ${seed} failed: ${violations[0]}\n  replay: ${replayCommand(seed)}`);
  }
  const done = index + 1;
  if (done % REPORT_EVERY !== 0 && done < seeds.length) continue;
  const { user, system } = process.cpuUsage();
  console.log(`${done} seeds, ${failures} failed, ${Math.round((user + system) / 1000 / done)} ms of CPU each`);
}
process.exitCode = failures > 0 ? 1 : 0;
