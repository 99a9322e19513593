/**
 * Finds the cheapest plan for a few pods by branch and bound, over every way to share them out among running and new
 * nodes. Each pod keeps the preferences that it has in the known plan, and a pool of no less weight.
 */

import { hasPlaceAlone } from "../drafts.js";
import { Assignment } from "../place/assignment.js";
import { firstTier } from "../place/launch-choice.js";
import type { ClassVariant } from "../problem/classes.js";
import { affords, spend } from "../problem/limits.js";
import { type Problem, podCountOf } from "../problem/problem.js";
import type { StepBudget } from "../step-budget.js";
import { bound, mayHold, type Stay } from "./binding.js";
import { type Guest, type Home, homesOf, membersOf } from "./homes.js";

/** The work grows faster than 3 to the power of this. */
const MAX_PODS = 6;
const STEPS_PER_VISIT = 60;
/** Of two plans at one cost, the one with more pods on running nodes wins. This is a share of that cost for each pod. */
const TIE_BREAK = 1e-9;

export function hasFewPods(problem: Problem): boolean {
  return podCountOf(problem) <= MAX_PODS;
}

/** A plan that places more pods than the known one, or else the same pods for less. Undefined if none is found. */
export function exactlyBetter(known: Assignment, budget: StepBudget): Assignment | undefined {
  const { problem } = known;
  const until = budget.steps + budget.limits.exactSteps;
  let guests = guestsOf(known);
  let best = known.cost > 0 ? cheapest(problem, guests, known.cost * (1 - 1e-7), budget, until) : undefined;
  for (const podClass of problem.classes.toSorted((a, b) => b.priority - a.priority)) {
    for (let left = known.unplaced[podClass.id]!; left > 0 && hasPlaceAlone(problem, podClass); left--) {
      const more = [...guests, { variant: problem.variants.of(podClass), tier: Infinity }];
      const found = cheapest(problem, more, Infinity, budget, until);
      if (!found) break;
      [best, guests] = [found, more];
    }
  }
  return best;
}

function guestsOf({ problem, running, launched }: Assignment): Guest[] {
  // A pod leaves a running node only for the first tier that has a type for it.
  const tierFor = ({ of, eligible, unmetWeight }: ClassVariant): number =>
    unmetWeight > 0 ? -1 : (firstTier(problem, { size: of.size, eligibleSets: [eligible] }) ?? -1);
  return [...running, ...launched].flatMap((host) =>
    [...host.pods].flatMap(([variant, pods]) =>
      Array.from({ length: pods }, () => ({ variant, tier: host.existing ? tierFor(variant) : host.optionGroup.tier })),
    ),
  );
}

function cheapest(
  problem: Problem,
  guests: readonly Guest[],
  maxCost: number,
  budget: StepBudget,
  until: number,
): Assignment | undefined {
  if (!budget.allows(until)) return undefined;
  const homes = homesOf(new Assignment(problem), guests, maxCost, budget);
  const variants = guests.map(({ variant }) => variant);
  const scoreOf = ({ cost, set }: Home): number => cost * (1 + TIE_BREAK * membersOf(guests, set).length);
  const floors = floorsOf(homes.map(([first]) => (first ? scoreOf(first) : Infinity)));
  const headroom = Float64Array.from(problem.limits.headroom);
  let best: { assignment?: Assignment; score: number } = { score: maxCost };

  const visit = (left: number, stays: readonly Stay[], score: number): void => {
    budget.steps += STEPS_PER_VISIT;
    if (!mayHold(problem, stays, membersOf(variants, left))) return;
    if (left === 0) {
      const assignment = bound(problem, stays, budget);
      if (assignment) best = { assignment, score };
      return;
    }
    const outlook = (home: Home): number => score + scoreOf(home) + floors[left - home.set]!;
    const next = setsFor(left, guests).flatMap((set) => homes[set]!);
    budget.steps += next.length;
    for (const home of next.filter((it) => outlook(it) < best.score).sort((a, b) => outlook(a) - outlook(b))) {
      if (outlook(home) >= best.score * (1 - TIE_BREAK / 100) || !budget.allows(until)) return;
      const charges = home.launch?.charges ?? [];
      if (!affords(headroom, charges) || (home.existing && stays.some((it) => it.home.existing === home.existing)))
        continue;
      spend(headroom, charges, 1);
      const added = membersOf(variants, home.set).map((variant) => ({ variant, home }));
      visit(left - home.set, [...stays, ...added], score + scoreOf(home));
      spend(headroom, charges, -1);
    }
  };
  visit(homes.length - 1, [], 0);
  return best.assignment;
}

/** The sets that the next node may take: each has the first pod that is left, and of alike pods the first few. */
function setsFor(left: number, guests: readonly Guest[]): number[] {
  const isAlike = (a: Guest, b: Guest): boolean => a.variant === b.variant && a.tier === b.tier;
  const skipsOne = (set: number): boolean =>
    guests.some(
      (guest, at) => at > 0 && set & (1 << at) && (left - set) & (1 << (at - 1)) && isAlike(guest, guests[at - 1]!),
    );
  const sets: number[] = [];
  for (let set = left; set > 0; set = (set - 1) & left) if (set & left & -left && !skipsOne(set)) sets.push(set);
  return sets;
}

/** From what each set of pods costs on one node, to the least that it costs on any number, with no rules between nodes. */
function floorsOf(alone: readonly number[]): number[] {
  const floors = alone.map((_, set) => (set === 0 ? 0 : Infinity));
  for (let set = 1; set < alone.length; set++)
    for (let part = set; part > 0; part = (part - 1) & set)
      floors[set] = Math.min(floors[set]!, alone[part]! + floors[set - part]!);
  return floors;
}
