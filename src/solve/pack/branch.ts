import { Simplex } from "../lp/simplex.js";
import { type Knapsack, NOISE } from "./knapsack.js";

/**
 * Looks by branch and bound, for up to `steps`, for a choice worth more than both the knapsack's and `atLeast`, and
 * leaves the best one in it. Gives a value that no choice is over, whether or not the search was finished.
 */
export function branchAndBound(knapsack: Knapsack, atLeast: number, steps: number): number {
  const { budget, values, taken, room } = knapsack;
  const count = knapsack.items.length;
  let best = taken.slice(0, count);
  let bestValue = Math.max(knapsack.value, atLeast);
  for (let index = 0; index < count; index++) knapsack.take(index, -best[index]!);
  // Any prices make one dimension of all, in which the best yield that is left bounds a subtree.
  const prices = unitPrices(knapsack) ?? room.map((amount) => 1 / (amount || 1));
  const weights = Float64Array.from(best, (_, index) => knapsack.weigh(index, prices));
  const yields = weights.map((weight, index) => values[index]! / weight);
  const order = Array.from(best, (_, index) => index)
    .filter((index) => values[index]! > 0)
    .sort((a, b) => yields[b]! - yields[a]! || values[b]! - values[a]! || a - b);
  const until = budget.steps + steps;
  /** Gives the most that the part of its subtree that it had no time for could be worth. */
  const visit = (from: number, weight: number): number => {
    if (knapsack.value > bestValue * (1 + NOISE)) [best, bestValue] = [taken.slice(0, count), knapsack.value];
    for (let position = from; position < order.length; position++) {
      const index = order[position]!;
      budget.steps++;
      const most = knapsack.most(index);
      if (most < 1) continue;
      const ceiling = knapsack.value + weight * yields[index]!;
      if (ceiling <= bestValue * (1 + NOISE)) break;
      for (let amount = most; amount > 0; amount--) {
        budget.steps += 3;
        if (budget.steps > until) return ceiling;
        knapsack.take(index, amount);
        const unseen = visit(position + 1, weight - amount * weights[index]!);
        knapsack.take(index, -amount);
        if (unseen > 0) return ceiling;
      }
    }
    return 0;
  };
  const capacity = room.reduce((total, amount, at) => total + amount * prices[at]!, 0);
  const unseen = visit(0, capacity);
  for (let index = 0; index < count; index++) knapsack.take(index, best[index]!);
  return Math.max(unseen, bestValue) * (1 + 2 * NOISE);
}

/** Prices of the dimensions at which no item is worth more than its room costs, and the whole room costs least. */
function unitPrices({ items, dimensions, room, sizes, values, budget }: Knapsack): Float64Array | undefined {
  const rows = Array.from(room, (_, at) => at);
  const lp = new Simplex(
    rows.map(() => -1),
    1e30,
  );
  for (let index = 0; index < items.length; index++) {
    const shares = rows.map((at) => -sizes[index * dimensions + at]! / (room[at]! || 1));
    lp.add({ cost: -values[index]!, rows, values: shares });
  }
  budget.steps += 300 + items.length * 40;
  if (!lp.solve()) return undefined;
  // A trace of every dimension keeps each item's weight, and so each yield, finite.
  const trace = NOISE * (Math.max(...lp.duals) || 1);
  return lp.duals.map((dual, at) => Math.max(dual, trace) / (room[at]! || 1));
}
