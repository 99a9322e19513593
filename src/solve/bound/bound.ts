import type { Budget } from "../budget.js";
import { Branching } from "../pack/branch.js";
import { Cover, worthWhenFull } from "../pack/cover.js";
import { Digest } from "../pack/digest.js";
import { Knapsack } from "../pack/knapsack.js";
import { Load } from "../pack/load.js";
import { type Bin, type Packing, tollOn } from "../pack/packing.js";
import { PatternLp, type Prices } from "../pack/patterns.js";
import type { Layout } from "../place/layout.js";
import { certify } from "./certificate.js";
import { type Relaxation, relax } from "./relaxation.js";

/** The shares of the pattern steps that go to finding prices, and to proving each bin's ceiling at those prices. */
const PRICING_SHARE = 0.5;
const PROVING_SHARE = 0.25;

/** A price that no valid plan for the layout's placed pods is under. */
export function lowerBound(layout: Layout, budget: Budget): number {
  const { price } = layout;
  if (price === 0) return 0;
  const relaxation = relax(layout);
  const { bound: covered, prices } = coveringBound(relaxation.packing, budget);
  if (covered * (1 + 5 * budget.zeal.closeEnough) >= price || budget.stopped) return covered;
  return Math.max(covered, patternBound(relaxation, prices, layout.launched.length, budget));
}

/** From the pods' total needs, less all that running nodes could take. */
function coveringBound(packing: Packing, budget: Budget): { bound: number; prices: Prices } {
  const { items, shop, running, headroom } = packing;
  const cover = new Cover(packing, items, budget);
  const covering = cover.solve({
    left: items.map(({ count }) => count),
    bins: shop,
    costs: shop.map(({ cost }) => cost),
    headroom,
    free: running,
  });
  const worth = [...covering.prices].reduce((total, [{ demand }, price]) => total + demand * price, 0);
  return {
    bound: certify(packing, worth, (bin) => worthWhenFull(bin, covering), covering.tolls),
    prices: { values: cover.values(covering), tolls: covering.tolls },
  };
}

/** From the pattern LP's value for each pod, and a proven ceiling on what each bin can hold of that value. */
function patternBound({ packing, launched }: Relaxation, guess: Prices, nodes: number, budget: Budget): number {
  const steps = budget.patternSteps(packing.items.reduce((total, { count }) => total + count, 0));
  if (steps === 0) return 0;
  const digest = new Digest(packing, nodes);
  const demand = digest.amounts(launched);
  if (!budget.suitsPatterns(demand, nodes)) return 0;
  const lp = new PatternLp(
    digest.packing,
    demand,
    packing.headroom,
    { ...guess, values: digest.values(guess.values) },
    budget,
  );
  if (!lp.improve(budget.steps + steps * PRICING_SHARE, 2 * budget.zeal.closeEnough)) return 0;
  const { values, tolls } = lp.prices;
  const originalValues = digest.originalValues(values);
  const onRunning = ceilings(packing, packing.running, originalValues, () => 0, steps * PROVING_SHARE, budget);
  const worth =
    packing.items.reduce((total, { id, count }) => total + count * originalValues[id]!, 0) -
    onRunning.reduce((total, ceiling) => total + ceiling, 0);
  const outlay = ({ cost, charges }: Bin): number => cost + tollOn(charges, tolls);
  const forSale = ceilings(digest.packing, digest.packing.shop, values, outlay, steps * PROVING_SHARE, budget);
  return certify(packing, worth, (bin) => forSale[digest.shapeOf(bin).id]!, tolls);
}

/**
 * Beside `bins`, a value that no filling is over. None need be proven lower than `enough`. The steps go to the bin
 * whose ceiling is furthest over that.
 */
function ceilings(
  packing: Packing,
  bins: readonly Bin[],
  values: Float64Array,
  enough: (bin: Bin) => number,
  steps: number,
  budget: Budget,
): number[] {
  const knapsack = new Knapsack(packing, budget);
  const branching = new Branching(knapsack);
  const stock = Int32Array.from(packing.items, ({ count }) => count);
  const valued = packing.items.filter(({ id }) => values[id]! > 0);
  const until = budget.steps + steps;
  const prove = (bin: Bin, effort: number): number => {
    knapsack.offer(new Load(bin), valued, values, stock).fill();
    return branching.search(enough(bin), effort);
  };
  const first = steps / 4 / bins.length;
  const proofs = bins.map((bin) => ({ bin, effort: first, ceiling: prove(bin, first) }));
  const excess = ({ bin, ceiling }: (typeof proofs)[number]): number => ceiling / (enough(bin) || Infinity);
  while (proofs.length > 0 && budget.allows(until)) {
    const worst = proofs.reduce((a, b) => (excess(a) >= excess(b) ? a : b));
    if (excess(worst) < 1 + 1e-6) break;
    worst.effort = Math.min(worst.effort * 4 + 1000, until - budget.steps);
    worst.ceiling = Math.min(worst.ceiling, prove(worst.bin, worst.effort));
    // The ceiling is a real filling's value, so more steps would not lower it.
    if (knapsack.value >= worst.ceiling * (1 - 1e-6)) break;
  }
  return proofs.map(({ ceiling }) => ceiling);
}
