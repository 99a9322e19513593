import type { PlanSettings, Solution } from "../../model/plan.js";
import { pendingPods } from "../../model/pods-by-node.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Solver } from "../../model/solver.js";
import { vacate } from "../disruption/apply.js";
import type { Candidate } from "../disruption/candidate.js";
import { movableOf, namesOf } from "../disruption/proposal.js";

/** Past this many pods, an estimate isn't worth more than the least effort. */
const MAX_PODS_WITH_EFFORT = 200;

/** The cluster as if the nodes had never been bought, with their pods pending. */
export function unbought(snapshot: Snapshot, candidates: readonly Candidate[]): Snapshot {
  const names = namesOf(candidates);
  const nodes = snapshot.nodes.filter(({ name }) => !names.has(name));
  return { ...vacate(snapshot, names, movableOf(candidates)), nodes };
}

/** Only the price matters, so preferences and the spreads over nodes and markets are left out. */
export function estimate(solve: Solver, problem: Snapshot, settings: PlanSettings): Solution {
  const isSmall = pendingPods(problem).length <= MAX_PODS_WITH_EFFORT;
  return solve(problem, {
    ...settings,
    preferencePolicy: "Ignore",
    spreadCostPercent: 0,
    spotSpreadPercent: 0,
    effort: isSmall ? settings.effort : "fast",
  });
}
