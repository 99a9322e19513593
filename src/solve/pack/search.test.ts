import { expect, test } from "vitest";
import { instanceType, pool, replicas, shape, snapshot } from "../../../test/build.js";
import { dice } from "../../../test/generate/dice.js";
import { seedRange } from "../../../test/generate/seeds.js";
import { checkSolution } from "../../check/check.js";
import { DEFAULT_PLAN_SETTINGS } from "../../model/plan.js";
import { loadSolver } from "../solve.js";

const solve = await loadSolver();
const settings = { ...DEFAULT_PLAN_SETTINGS, spreadCostPercent: 0 };
const types = [2, 4, 8, 16].flatMap((cpu) =>
  [2, 4, 8].map((each) => instanceType(`t${cpu}x${each}`, cpu, cpu * each, 0.01 + cpu * (0.03 + 0.004 * each))),
);

/** Ten unlike pods that take 99.5% of a type's CPU and memory. */
function cutFrom({ allocatable }, name, d) {
  const shares = d.several(10, 10, () => [d.between(1, 20), d.between(1, 20)]);
  const [cpu, memory] = [0, 1].map((at) => shares.reduce((sum, share) => sum + share[at], 0) / 0.995);
  return shares.flatMap(([one, other], at) =>
    replicas(
      `${name}x${at}`,
      1,
      shape((allocatable.cpu / 1000) * (one / cpu), (allocatable.memory / 2 ** 30) * (other / memory)),
    ),
  );
}

test("pods that were cut from six nodes are planned for no more than those cost", () => {
  const isFound = seedRange(10).map((seed) => {
    const d = dice(seed);
    const planted = d.several(6, 6, () => d.pick(types.slice(-6)));
    const pods = planted.flatMap((type, at) => cutFrom(type, `node${at}`, d));
    const cluster = snapshot({ pools: [pool("main", types)], pods });
    const solution = solve(cluster, settings);
    expect(checkSolution(cluster, solution, settings)).toEqual([]);
    const price = planted.reduce((sum, { offerings }) => sum + offerings[0].pricePerHour, 0);
    return solution.unplaced.length === 0 && solution.pricePerHour <= price + 1e-9;
  });
  expect(isFound).not.toContain(false);
});
