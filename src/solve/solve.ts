import type { PlanSettings, Solution } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks, Solver } from "../model/solver.js";
import { lowerBound } from "./bound/bound.js";
import { Budget } from "./budget.js";
import { draftsOf } from "./drafts.js";
import { optimise } from "./pack/optimise.js";
import { placeGreedily } from "./place/greedy.js";
import type { Layout } from "./place/layout.js";
import { compareUnplaced } from "./place/merit.js";
import { compile } from "./problem/problem.js";
import { placementsOf } from "./solution.js";
import { squeezed } from "./squeeze.js";
import { restore } from "./translate/restore.js";
import { Translation } from "./translate/translation.js";

export async function loadSolver(): Promise<Solver> {
  return solve;
}

function solve(snapshot: Snapshot, settings: PlanSettings, hooks?: SolveHooks): Solution {
  const budget = new Budget(settings.effort, hooks);
  const problem = compile(snapshot, settings);
  const drafts = draftsOf(problem, budget);
  const layout = drafts
    .map((draft) => cheapened(squeezed(draft, budget), budget, 1 / drafts.length))
    .reduce((best, other) => (isBetter(other, best) ? other : best));
  const placements = placementsOf(layout);
  let bound: number | undefined;
  return {
    ...placements,
    // Most calls weigh a move and never read it. The two sums are rounded differently where they are equal.
    get lowerBoundPerHour(): number {
      bound ??= Math.min(lowerBound(layout, budget), placements.pricePerHour);
      return bound;
    },
  };
}

/** The draft's pods on cheaper nodes, and any more that then find room. */
function cheapened(draft: Layout, budget: Budget, share: number): Layout {
  budget.reached(draft.price);
  if (draft.launched.length === 0 || budget.stopped) return draft;
  const translation = new Translation(draft);
  const layout = placeGreedily(restore(translation, optimise(translation.stowage, budget, share)));
  return isBetter(draft, layout) ? draft : layout;
}

/** A plan within 0.1% of another's cost is the better one if it has fewer nodes. */
function isBetter(a: Layout, b: Layout): boolean {
  const [one, other] = [a, b].map((it) => it.price + it.launched.length * it.problem.settings.nodeCostPerHour);
  const isClose = Math.abs(one! - other!) <= 0.001 * Math.min(one!, other!);
  return (compareUnplaced(a, b) || (isClose && a.launched.length - b.launched.length) || one! - other!) < 0;
}
