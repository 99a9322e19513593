/**
 * The solver finds the cheapest nodes for a snapshot's pending pods, and a price that no plan is under.
 *
 * `problem/` compiles the snapshot, with `rules/`. `place/` drafts a valid plan one pod at a time. `translate/` turns the
 * draft into plain bin packing, `pack/` makes that cheaper, and `bound/` proves the bound. `docs/solver.md` has the method.
 */

import type { PlanSettings, Solution } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks, Solver } from "../model/solver.js";
import type { PackingHelpers } from "./pack/job.js";
import { totalCost } from "./place/assignment.js";
import type { Problem } from "./problem/problem.js";
import { withOnDemandShares } from "./rules/on-demand-share.js";
import { placementsOf } from "./solution.js";
import { solveParts } from "./solve-parts.js";
import { spreadOverMarkets } from "./spot-markets.js";
import { type Solved, solveWithSpread } from "./spread.js";

/** Helpers make a plan of several large parts come sooner, and never change it. */
export async function loadSolver(helpers?: PackingHelpers): Promise<Solver> {
  return (snapshot, settings, hooks) => solve(snapshot, settings, hooks, helpers);
}

function solve(snapshot: Snapshot, settings: PlanSettings, hooks?: SolveHooks, helpers?: PackingHelpers): Solution {
  let stopped = false;
  const shouldStop = (): boolean => {
    stopped ||= hooks?.shouldStop?.() ?? false;
    return stopped;
  };
  const run = (problems: readonly Problem[]): Solved =>
    solveParts(problems, settings.effort, { ...hooks, shouldStop }, helpers);
  const solved = withOnDemandShares(snapshot, (input) => solveWithSpread(input, settings, run, shouldStop));
  const parts = spreadOverMarkets(solved.parts, (problems) => run(problems).parts, shouldStop);
  const placements = placementsOf(snapshot, parts);
  return {
    ...placements,
    // The bounds are lazy, since consolidation never reads them. Rounding could put one just over an optimal plan.
    get lowerBoundPerHour(): number {
      return Math.min(solved.bound("price"), placements.pricePerHour);
    },
    get cost(): Solution["cost"] {
      if (parts.every(({ problem }) => problem.market.table.isAtListPrice)) return undefined;
      const perHour = totalCost(parts);
      return { perHour, lowerBoundPerHour: Math.min(solved.bound("cost"), perHour) };
    },
    get boundWithPreferencesPerHour(): number {
      return Math.min(solved.bound("costWithPreferences"), totalCost(parts));
    },
  };
}
