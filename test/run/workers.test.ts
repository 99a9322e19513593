import { expect, test } from "vitest";
import { WorkerDecider } from "../../dist/run/decider/workers.js";
import { provision } from "../../src/decide/provision.js";
import { MINUTE } from "../../src/model/duration.js";
import { DEFAULT_PLAN_SETTINGS as settings } from "../../src/model/plan.js";
import { loadSolver } from "../../src/solve/solve.js";
import { generateCluster } from "../generate/cluster.js";

test("a thread that has rehearsed on another cluster gives the plan that the main thread would", async () => {
  const [solve, decider] = [await loadSolver(), new WorkerDecider()];
  for (const seed of [1, 2, 3, 4, 5]) {
    const snapshot = generateCluster(seed);
    const demand = { snapshot, settings, pods: snapshot.pods.filter(({ nodeName }) => !nodeName) };
    await decider.decide("rehearse", { snapshot: generateCluster(seed + 1), settings }, 0);
    decider.warmUp({ snapshot, settings });
    expect(await decider.decide("provision", demand, MINUTE)).toEqual(provision(solve, demand));
  }
  await decider.close();
});
