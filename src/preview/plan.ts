import { makePlan } from "../decide/plan.js";
import { resilienceOf } from "../decide/resilience.js";
import { Billing } from "../model/bill.js";
import { OS } from "../model/labels.js";
import { priceOfPools } from "../model/objective.js";
import type { Plan } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks } from "../model/solver.js";
import type { PlanReport } from "../report/plan-report.js";
import type { RunSettings } from "../run/settings.js";
import { loadSolver } from "../solve/solve.js";
import type { LoadedCluster } from "./load/cluster.js";
import { packingThreads } from "./packing-threads.js";

/** Plans the pending pods of a loaded cluster, and adds the notes and prices that a report shows. */
export async function planCluster(
  { snapshot, ...context }: LoadedCluster,
  { plan: settings, limits }: Pick<RunSettings, "plan" | "limits">,
  hooks?: SolveHooks,
): Promise<PlanReport> {
  const solve = await loadSolver(packingThreads);
  const start = performance.now();
  const plan = makePlan(solve, { ...snapshot, limits }, settings, hooks);
  const billing = new Billing(snapshot, settings);
  return {
    ...context,
    notes: [...context.notes, ...windowsNotes(plan, snapshot), ...fallbackNotes(plan)],
    plan,
    solveMs: Math.round(performance.now() - start),
    runningPricePerHour: priceOfPools(snapshot),
    bill: billing.billOfChange(plan),
    estimatedNodes: plan.nodes.filter((node) => billing.isEstimate(node)).length,
    resilience: resilienceOf(snapshot, plan),
  };
}

/** The scheduler would put them there too, where a Linux image fails to start. */
function windowsNotes({ nodes }: Plan, { pods }: Snapshot): string[] {
  const onWindows = new Set(nodes.flatMap(({ labels, pods }) => (labels[OS] === "windows" ? pods : [])));
  const unasked = pods.filter(
    ({ id, shape }) => onWindows.has(id) && shape.nodeSelector.length === 0 && !shape.nodeAffinity,
  );
  if (!unasked[0]) return [];
  return [
    `Pods that select no node are planned on Windows (${unasked.length}), such as ${unasked[0].id}. If they need Linux, select ${OS}: linux or taint the Windows pool.`,
  ];
}

function fallbackNotes({ refusedPods }: Plan): string[] {
  if (!refusedPods) return [];
  return [
    `The final check refused the places of some pods (${refusedPods}), which is a fault in Dovetail. They got a simple plan that may cost more.`,
  ];
}
