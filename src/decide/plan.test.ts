import { describe, expect, test } from "vitest";
import { instanceType, pool, replicas, shape, snapshot } from "../../test/build.js";
import { generateCluster } from "../../test/generate/cluster.js";
import { seedRange } from "../../test/generate/seeds.js";
import { checkSolution } from "../check/check.js";
import { DEFAULT_PLAN_SETTINGS } from "../model/plan.js";
import { loadSolver } from "../solve/solve.js";
import { makePlan } from "./plan.js";

const solve = await loadSolver();

function multiplied(cluster, times) {
  const copies = (pod) => Array.from({ length: times }, (_, copy) => ({ ...pod, id: `${pod.id}-${copy}` }));
  return { ...cluster, pods: cluster.pods.flatMap((pod) => (pod.nodeName ? pod : copies(pod))) };
}

describe("on generated clusters (SEEDS=FIRST-LAST picks others)", () => {
  test.each([
    ["fast", 1, 600],
    ["normal", 1, 300],
    ["normal", 10, 25],
  ] as const)("check/ refuses no plan made at %s effort, with %i times the pods", (effort, times, count) => {
    const settings = { ...DEFAULT_PLAN_SETTINGS, effort };
    const seeds = seedRange(count);
    let placed = 0;
    const failures = seeds.flatMap((seed) => {
      const cluster = multiplied(generateCluster(seed), times);
      const solution = solve(cluster, settings);
      placed += solution.nodes.flatMap(({ pods }) => pods).length;
      const faults = checkSolution(cluster, solution, settings).map((fault) => JSON.stringify(fault));
      if (solution.lowerBoundPerHour > solution.pricePerHour + 1e-9) faults.push("the bound is over the price");
      return faults.slice(0, 1).map((fault) => `seed ${seed}: ${fault}`);
    });
    expect(failures).toEqual([]);
    expect(placed).toBeGreaterThan(seeds.length);
  });

  test("every pod with no place has a reason", () => {
    const reasons = seedRange(250).flatMap(
      (seed) => makePlan(solve, generateCluster(seed), { ...DEFAULT_PLAN_SETTINGS, effort: "fast" }).unschedulable,
    );
    expect(reasons.length).toBeGreaterThan(0);
    expect(reasons.filter(({ reason }) => reason === "" || /undefined|NaN|final check/.test(reason))).toEqual([]);
  });
});

test("a solver's fault costs only the pods that it touches", () => {
  const cluster = snapshot({
    pools: [pool("main", [instanceType("small", 2, 8, 0.1)])],
    pods: replicas("web", 3, shape(1, 1)),
  });
  const overfilling = (...call) => {
    const solution = solve(...call);
    return { ...solution, nodes: [{ ...solution.nodes[0], pods: cluster.pods.map(({ id }) => id) }] };
  };
  const plan = makePlan(overfilling, cluster, DEFAULT_PLAN_SETTINGS);
  expect(plan.nodes.map(({ pods }) => pods)).toEqual([["default/web-0", "default/web-1"]]);
  expect(plan.unschedulable).toEqual([
    { pod: "default/web-2", reason: expect.stringContaining("needs 1 CPU; 0 is free") },
  ]);
  expect(plan).toMatchObject({ pricePerHour: 0.1, lowerBoundPerHour: 0 });
});
