/** Takes one part from its drafts to its best plan. */

import { exactlyBetter, hasFewPods } from "./exact/exact.js";
import type { LoadContents } from "./pack/load.js";
import { optimise } from "./pack/optimise.js";
import type { Loads } from "./pack/search.js";
import { type Assignment, compareUnplaced } from "./place/assignment.js";
import { placeGreedily } from "./place/greedy.js";
import { squeezed } from "./squeeze.js";
import type { StepBudget } from "./step-budget.js";
import { restore } from "./translate/restore.js";
import { Translation } from "./translate/translation.js";

export function bestOf(drafts: readonly Assignment[], budget: StepBudget): Assignment {
  const best = drafts
    .map((draft) => cheapened(squeezed(draft, budget), budget, 1 / drafts.length))
    .reduce((best, other) => (isBetter(other, best) ? other : best));
  const exact = hasFewPods(best.problem) && exactlyBetter(best, budget);
  return exact && isBetter(exact, best) ? exact : best;
}

/** Repacks the draft's pods on cheaper nodes, and places any other pods that then find room. */
function cheapened(draft: Assignment, budget: StepBudget, share: number): Assignment {
  budget.reached(draft.price);
  if (draft.launched.length === 0 || budget.stopped) return draft;
  const translation = new Translation(draft);
  return repacked(draft, translation, optimise(translation.solution, budget, share));
}

/** The plan that the loads of the draft's packing stand for. */
export function repacked(draft: Assignment, translation: Translation, loads: Loads<LoadContents>): Assignment {
  const assignment = placeGreedily(restore(translation, loads));
  // The draft's zones are the more even, so it stays unless something is gained.
  return isBetter(assignment, draft) ? assignment : draft;
}

/** A plan within 0.1% of another's cost is the better one if it has fewer nodes. */
function isBetter(a: Assignment, b: Assignment): boolean {
  const [one, other] = [a.cost, b.cost];
  const isClose = Math.abs(one - other) <= 0.001 * Math.min(one, other);
  return (compareUnplaced([a], [b]) || (isClose && a.launched.length - b.launched.length) || one - other) < 0;
}
