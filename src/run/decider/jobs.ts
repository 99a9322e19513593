import { decideDisruption } from "../../decide/disruption/pass.js";
import { findUnneeded, type Surveyed, type SurveyInput } from "../../decide/groups/unneeded.js";
import { type Demand, provision, recheck } from "../../decide/provision.js";
import { lowerBoundOf } from "../../decide/savings/bound.js";
import type { PlanSettings } from "../../model/plan.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Solver } from "../../model/solver.js";

/**
 * The decisions that are too slow for the main thread. Each is a pure function of a solver, an input and the hooks
 * that say when time is up. Its input and output must survive a structured clone.
 */
export const JOBS = {
  provision,
  recheck,
  /** A plan for no pods, which leaves the pools' offerings worked out for the next. */
  rehearse: (solve: Solver, input: Omit<Demand, "pods">): void => void provision(solve, { ...input, pods: [] }),
  bound: (solve: Solver, { snapshot, settings }: { snapshot: Snapshot; settings: PlanSettings }): number =>
    lowerBoundOf(solve, snapshot, settings),
  disrupt: decideDisruption,
  unneeded: (_solve: Solver, input: SurveyInput): Surveyed => findUnneeded(input),
};
