/** Solves the parts of a problem, which share nothing. Each has steps and chance of its own, so their order is of no account. */

import { memo } from "../model/memo.js";
import type { Effort } from "../model/plan.js";
import type { SolveHooks, SolveProgress } from "../model/solver.js";
import { lowerBound } from "./bound/bound.js";
import { type Bounded, measureOf, meetsPreferences } from "./bound/relaxation.js";
import { draftsOf } from "./drafts.js";
import { bestOf } from "./improve.js";
import { type Drafted, LargeParts } from "./large-parts.js";
import type { PackingHelpers } from "./pack/job.js";
import type { Assignment } from "./place/assignment.js";
import { type Problem, podCountOf } from "./problem/problem.js";
import { evenOutZones } from "./solution.js";
import type { Solved } from "./spread.js";
import { StepBudget } from "./step-budget.js";

export function solveParts(
  problems: readonly Problem[],
  effort: Effort,
  { shouldStop, onProgress }: SolveHooks,
  helpers?: PackingHelpers,
): Solved {
  const podsInPlan = problems.length > 1 ? problems.reduce((total, problem) => total + podCountOf(problem), 0) : 0;
  let priceOfOthers = 0;
  const drafted = problems.map((problem, at): Drafted => {
    const report = ({ pricePerHour, done }: SolveProgress): void =>
      onProgress?.({ pricePerHour: priceOfOthers + pricePerHour, done: (at + done) / problems.length });
    const hooks = { shouldStop, onProgress: report };
    const budget = new StepBudget(effort, podsInPlan, hooks);
    if (problem.devices) problem.devices.budget = budget;
    return { budget, hooks, drafts: draftsOf(problem, budget) };
  });
  for (const { drafts } of drafted) priceOfOthers += drafts[0]!.price;
  const large = new LargeParts(drafted, helpers);
  try {
    const parts = drafted.map((part) => {
      priceOfOthers -= part.drafts[0]!.price;
      const drafts = part.drafts.splice(0);
      const best = large.planOf(part) ?? bestOf(drafts, part.budget);
      priceOfOthers += best.price;
      // The bound polls too, when the others' price is no longer known.
      part.budget.reached(Infinity);
      return best;
    });
    evenOutZones(parts);
    const bounds = parts.map((part, at) => boundsOf(part, drafted[at]!.budget));
    return { parts, bound: (bounded) => bounds.reduce((total, boundOf) => total + boundOf(bounded), 0) };
  } finally {
    large.end();
  }
}

/** Proves each bound on first use. */
function boundsOf(part: Assignment, budget: StepBudget): (asked: Bounded) => number {
  const proven = new Map<Bounded, number>();
  const boundOf = (asked: Bounded): number => {
    const bounded = asked === "price" && part.problem.market.table.isAtListPrice ? "cost" : asked;
    const floor = bounded === "costWithPreferences" ? boundOf("cost") : undefined;
    if (floor !== undefined && (floor >= part.cost * (1 - budget.limits.boundGap / 3) || !meetsPreferences(part)))
      return floor;
    const prove = (): number => Math.max(lowerBound(part, bounded, budget), floor ?? 0);
    return memo(proven, bounded, () => Math.min(prove(), part[measureOf(bounded)]));
  };
  return boundOf;
}
