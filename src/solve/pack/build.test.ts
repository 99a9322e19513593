import { expect, onTestFinished, test, vi } from "vitest";
import { instanceType, pool, replicas, shape, snapshot } from "../../../test/build.js";
import { dice } from "../../../test/generate/dice.js";
import { seedRange } from "../../../test/generate/seeds.js";
import { checkSolution } from "../../check/check.js";
import { DEFAULT_PLAN_SETTINGS } from "../../model/plan.js";
import { loadSolver } from "../solve.js";
import { StepBudget } from "../step-budget.js";

const solve = await loadSolver();
const settings = { ...DEFAULT_PLAN_SETTINGS, spreadCostPercent: 0 };
const types = [8, 16].flatMap((cpu) =>
  [2, 4, 8].map((each) => instanceType(`t${cpu}x${each}`, cpu, cpu * each, cpu * (0.03 + 0.004 * each))),
);

test.each(seedRange(3))("a pattern LP that runs out of steps starts again from the best fillings: seed %i", (seed) => {
  const d = dice(seed);
  const pods = d.several(150, 150, (at) => replicas(`app${at}`, 34, shape(d.between(20, 110) / 10, d.between(4, 60))));
  const cluster = snapshot({ pools: [pool("main", types)], pods: pods.flat() });
  const ample = solve(cluster, settings);
  const steps = vi.spyOn(StepBudget.prototype, "patternSteps").mockReturnValue(2e6);
  onTestFinished(() => steps.mockRestore());
  const rationed = solve(cluster, settings);
  expect(checkSolution(cluster, rationed, settings)).toEqual([]);
  expect(rationed.pricePerHour).toBeLessThan(1.02 * ample.pricePerHour);
});
