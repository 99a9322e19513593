/**
 * The solver finds the cheapest nodes for a snapshot's pending pods, and a price that no plan is under.
 *
 * `problem/` compiles the snapshot, with `rules/`. `place/` drafts a valid plan one pod at a time. `translate/` turns the
 * draft into plain bin packing, `pack/` makes that cheaper, and `bound/` proves the bound. `docs/solver.md` has the method.
 */

import { memo } from "../model/memo.js";
import type { PlanSettings, Solution } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks, SolveProgress, Solver } from "../model/solver.js";
import { lowerBound } from "./bound/bound.js";
import { type Bounded, measureOf, meetsPreferences } from "./bound/relaxation.js";
import { draftsOf } from "./drafts.js";
import { exactlyBetter, hasFewPods } from "./exact/exact.js";
import { optimise } from "./pack/optimise.js";
import type { Assignment } from "./place/assignment.js";
import { compareUnplaced, totalCost } from "./place/assignment.js";
import { placeGreedily } from "./place/greedy.js";
import type { Problem } from "./problem/problem.js";
import { withOnDemandShares } from "./rules/on-demand-share.js";
import { evenOutZones, placementsOf } from "./solution.js";
import { spreadOverMarkets } from "./spot-markets.js";
import { type Solved, solveWithSpread } from "./spread.js";
import { squeezed } from "./squeeze.js";
import { StepBudget } from "./step-budget.js";
import { restore } from "./translate/restore.js";
import { Translation } from "./translate/translation.js";

export async function loadSolver(): Promise<Solver> {
  return solve;
}

function solve(snapshot: Snapshot, settings: PlanSettings, hooks?: SolveHooks): Solution {
  let stopped = false;
  const shouldStop = (): boolean => {
    stopped ||= hooks?.shouldStop?.() ?? false;
    return stopped;
  };
  const run = (problems: readonly Problem[]): Solved => solveParts(problems, settings, { ...hooks, shouldStop });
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

/** Each part has steps and chance of its own, so its plan doesn't depend on the others. */
function solveParts(problems: readonly Problem[], { effort }: PlanSettings, hooks: SolveHooks): Solved {
  let priceOfOthers = 0;
  const drafted = problems.map((problem, at) => {
    const onProgress = ({ pricePerHour, done }: SolveProgress): void =>
      hooks.onProgress?.({ pricePerHour: priceOfOthers + pricePerHour, done: (at + done) / problems.length });
    const budget = new StepBudget(effort, { ...hooks, onProgress });
    if (problem.devices) problem.devices.budget = budget;
    return { budget, drafts: draftsOf(problem, budget), proven: new Map<Bounded, number>() };
  });
  for (const { drafts } of drafted) priceOfOthers += drafts[0]!.price;
  const parts = drafted.map(({ drafts, budget }) => {
    priceOfOthers -= drafts[0]!.price;
    const best = bestOf(drafts.splice(0), budget);
    priceOfOthers += best.price;
    // The bound polls too, when the others' price is no longer known.
    budget.reached(Infinity);
    return best;
  });
  evenOutZones(parts);
  const boundOf = (at: number, asked: Bounded): number => {
    const [part, { budget, proven }] = [parts[at]!, drafted[at]!];
    const bounded = asked === "price" && part.problem.market.table.isAtListPrice ? "cost" : asked;
    const floor = bounded === "costWithPreferences" ? boundOf(at, "cost") : undefined;
    if (floor !== undefined && (floor >= part.cost * (1 - budget.limits.boundGap / 3) || !meetsPreferences(part)))
      return floor;
    const prove = (): number => Math.max(lowerBound(part, bounded, budget), floor ?? 0);
    return memo(proven, bounded, () => Math.min(prove(), part[measureOf(bounded)]));
  };
  return { parts, bound: (bounded) => parts.reduce((total, _, at) => total + boundOf(at, bounded), 0) };
}

function bestOf(drafts: readonly Assignment[], budget: StepBudget): Assignment {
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
  const assignment = placeGreedily(restore(translation, optimise(translation.solution, budget, share)));
  // The draft's zones are the more even, so it stays unless something is gained.
  return isBetter(assignment, draft) ? assignment : draft;
}

/** A plan within 0.1% of another's cost is the better one if it has fewer nodes. */
function isBetter(a: Assignment, b: Assignment): boolean {
  const [one, other] = [a.cost, b.cost];
  const isClose = Math.abs(one - other) <= 0.001 * Math.min(one, other);
  return (compareUnplaced([a], [b]) || (isClose && a.launched.length - b.launched.length) || one - other) < 0;
}
