import { affords } from "../problem/limits.js";
import type { PackingTools } from "./construct.js";
import { Knapsack, NOISE } from "./knapsack.js";
import type { BinLoad } from "./load.js";
import { PatternLp } from "./patterns.js";
import type { ReducedPacking } from "./reduced.js";
import type { PackingSolution } from "./solution.js";

/** The share of the steps that are left which one of the smaller LPs may use. */
const SHARE_PER_LP = 0.02;
/** The share of a pattern's worth that its node may lose to the rules that the reduced packing dropped. */
const MAX_LOSS = 0.01;

/**
 * Buys the whole part of the pattern LP's answer, or else its largest fraction, and solves again for what is left. It
 * ends when a pattern can't be realised or the step count is `until`, so items may be left.
 */
export function roundPatterns(
  solution: PackingSolution,
  first: PatternLp,
  reduced: ReducedPacking,
  { ranking, budget }: PackingTools,
  until: number,
): void {
  const { left, packing } = solution;
  const difficulty = ranking.breadth.map((breadth, id) => 1 - breadth + packing.items[id]!.caps.length);
  const values = reduced.originalValues(first.prices.values);
  const fillValues = ranking.fillValues(values);
  const knapsack = new Knapsack(packing, budget);
  const mended = (load: BinLoad): BinLoad => {
    load.countInto(left, -1);
    knapsack.offer(load, packing.items, fillValues, left);
    load.countInto(left, 1);
    return knapsack.fill().load();
  };
  const buy = (pattern: BinLoad, copies: number): void => {
    const wanted = pattern.worth(first.prices.values);
    for (let copy = 0; copy < copies && affords(solution.headroom, pattern.bin.charges); copy++) {
      let load = reduced.realise(pattern, left, values, difficulty);
      budget.steps += 100 * pattern.items.length;
      if (load.worth(values) < wanted * (1 - NOISE)) load = reduced.borrow(pattern, load, solution);
      if (load.worth(values) < wanted * (1 - NOISE) && budget.allows(until)) load = mended(load);
      if (load.items.length === 0 || load.worth(values) < wanted * (1 - MAX_LOSS)) return;
      solution.buy(load);
    }
  };
  const tolerance = (first.objective * budget.limits.closeEnough) / 4;
  for (let lp = first; ; ) {
    const before = solution.bought.length;
    const inUse = lp.solution().sort((a, b) => b.amount - a.amount);
    for (const { pattern, amount } of inUse) buy(pattern, Math.floor(amount + 1e-6));
    for (const { pattern } of inUse) if (solution.bought.length === before) buy(pattern, 1);
    const demand = reduced.amounts(solution.left);
    if (solution.bought.length === before || !demand.some((count) => count > 0) || !budget.allows(until)) return;
    const { patterns, prices } = lp;
    const objective = demand.reduce((total, count, id) => total + count * prices.values[id]!, 0);
    lp = new PatternLp(reduced.packing, demand, solution.headroom, budget, prices);
    for (const pattern of patterns) if (pattern.worth(prices.values) > 0.97 * pattern.bin.cost) lp.add(pattern);
    for (const { pattern } of inUse) lp.add(pattern);
    if (!lp.lowerCost(budget.steps + (until - budget.steps) * SHARE_PER_LP, tolerance / objective)) return;
  }
}
