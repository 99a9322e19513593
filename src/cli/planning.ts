import { makePlan } from "../decide/plan.js";
import type { PlanSettings } from "../model/plan.js";
import type { Resources } from "../model/resources.js";
import { priceOfPools } from "../model/snapshot.js";
import type { SolveHooks } from "../model/solver.js";
import type { PlanReport } from "../report/plan-report.js";
import { loadSolver } from "../solve/solve.js";
import type { Cluster } from "./load/cluster.js";

export async function planCluster(
  { snapshot, ...context }: Cluster,
  { settings, limits }: { readonly settings: PlanSettings; readonly limits: Resources },
  hooks?: SolveHooks,
): Promise<PlanReport> {
  const solve = await loadSolver();
  const start = performance.now();
  const plan = makePlan(solve, { ...snapshot, limits }, settings, hooks);
  return {
    ...context,
    plan,
    solveMs: Math.round(performance.now() - start),
    runningPricePerHour: priceOfPools(snapshot),
  };
}
