/** How often each effort finds the cheapest plan of a small problem, and whether any plan is under its bound. */

import { loadSolver } from "../../src/solve/solve.js";
import { seedRange } from "../../test/generate/seeds.js";
import { deviceTrial } from "../../test/solver/device-trial.js";
import { isOptimal, isSound, ruleTrial, sizeTrial } from "../../test/solver/trials.js";
import { zoneTrial } from "../../test/solver/zone-trial.js";

const FAMILIES = {
  "Up to 5 pods, every rule": ruleTrial,
  "Up to 27 pods of 3 sizes": sizeTrial,
  "Up to 18 pods in 3 zones": zoneTrial,
  "Up to 6 pods with devices": deviceTrial,
};
const COUNTS = [
  ["normal", 1500],
  ["thorough", 500],
] as const;

const solve = await loadSolver();
console.log(
  "| Inputs | Effort | Count | Optimal | Cheaper only in one order | Mean excess | Cut short | Plans under the bound |",
);
console.log("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |");
for (const [name, trial] of Object.entries(FAMILIES)) {
  for (const [effort, count] of COUNTS) {
    const trials = await Promise.all(seedRange(count).map((seed) => trial(solve, seed, effort)));
    const share = (part: number): string => `${((100 * part) / trials.length).toFixed(2)}%`;
    const excess = trials.reduce((total, { price, optimum }) => total + (price > 0 ? 1 - optimum / price : 0), 0);
    const unsound = trials.filter((it) => !isSound(it)).length;
    const [optimal, cutShort] = [trials.filter(isOptimal).length, trials.filter(({ isExact }) => !isExact).length];
    const ordered = trials.filter(({ needsOrder }) => needsOrder).length;
    const cells = [name, effort, trials.length, share(optimal), share(ordered), share(excess), cutShort, unsound];
    console.log(`| ${cells.join(" | ")} |`);
    if (unsound > 0) process.exitCode = 1;
  }
}
