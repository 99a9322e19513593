import type { Budget } from "../budget.js";
import { Branching } from "../pack/branch.js";
import { Cover, worthWhenFull } from "../pack/cover.js";
import { Digest } from "../pack/digest.js";
import { Knapsack } from "../pack/knapsack.js";
import { Load } from "../pack/load.js";
import { type Bin, type Packing, tollOn } from "../pack/packing.js";
import { PatternLp } from "../pack/patterns.js";
import type { Layout } from "../place/layout.js";
import { certify } from "./certificate.js";
import { type Relaxation, relax } from "./relaxation.js";

/** The shares of the pattern steps that one round gives to finding prices, and to proving each bin's ceiling at them. */
const PRICING_SHARE = 0.4;
const PROVING_SHARE = 0.15;

/** A price that no valid plan for the layout's placed pods is under. */
export function lowerBound(layout: Layout, budget: Budget): number {
  const { price } = layout;
  if (price === 0) return 0;
  const relaxation = relax(layout);
  const covered = coveringBound(relaxation.packing, budget);
  if (covered >= price * (1 - budget.zeal.boundGap) || budget.stopped) return covered;
  return Math.max(covered, patternBound(relaxation, layout, budget));
}

/** From the pods' total needs, less all that running nodes could take. */
function coveringBound(packing: Packing, budget: Budget): number {
  const { items, shop, running, headroom } = packing;
  const covering = new Cover(packing, budget).solve({
    left: items.map(({ count }) => count),
    bins: shop,
    costs: shop.map(({ cost }) => cost),
    headroom,
    free: running,
  });
  const worth = [...covering.prices].reduce((total, [{ demand }, price]) => total + demand * price, 0);
  return certify(packing, worth, (bin) => worthWhenFull(bin, covering), covering.tolls);
}

/** From the pattern LP's value for each pod, and a proven ceiling on what each bin can hold of that value. */
function patternBound({ packing, launched }: Relaxation, layout: Layout, budget: Budget): number {
  const nodes = layout.launched.length;
  const steps = budget.patternSteps(packing.items.reduce((total, { count }) => total + count, 0));
  if (steps === 0) return 0;
  const digest = new Digest(packing, nodes);
  const demand = digest.amounts(launched);
  if (!budget.suitsPatterns(demand, nodes)) return 0;
  const lp = new PatternLp(digest.packing, demand, packing.headroom, budget);
  const { boundGap, branchSteps } = budget.zeal;
  let best = 0;
  for (let round = 1, until = budget.steps + steps; budget.allows(until); round *= 4) {
    if (!lp.improve(budget.steps + steps * PRICING_SHARE, boundGap / 10, branchSteps * round)) break;
    const bound = proven(packing, digest, lp, steps * PROVING_SHARE, budget);
    if (bound === best) break;
    best = Math.max(best, bound);
    if (best >= Math.min(lp.objective, layout.price) * (1 - boundGap / 2)) break;
  }
  return best;
}

/** What the LP's steady prices prove. It is given the fillings that the proof comes upon. */
function proven(packing: Packing, digest: Digest, lp: PatternLp, steps: number, budget: Budget): number {
  const { values, tolls } = lp.prices;
  const originalValues = digest.originalValues(values);
  const onRunning = ceilings(packing, packing.running, originalValues, () => 0, steps, budget);
  const worth =
    packing.items.reduce((total, { id, count }) => total + count * originalValues[id]!, 0) -
    onRunning.reduce((total, { ceiling }) => total + ceiling, 0);
  const outlay = ({ cost, charges }: Bin): number => cost + tollOn(charges, tolls);
  const forSale = ceilings(digest.packing, digest.packing.shop, values, outlay, steps, budget);
  const bound = certify(packing, worth, (bin) => forSale[digest.shapeOf(bin).id]!.ceiling, tolls);
  for (const { best } of forSale.filter(({ best }) => best.worth(values) > outlay(best.bin)))
    if (lp.add(best)) lp.heed(best);
  return bound;
}

interface Proof {
  /** No filling of the bin is worth more. */
  ceiling: number;
  /** The best that was found. */
  best: Load;
  effort: number;
}

/**
 * A proof for each of `bins`. No ceiling need be proven lower than `enough`. The steps go to the bin
 * whose ceiling is furthest over that.
 */
function ceilings(
  packing: Packing,
  bins: readonly Bin[],
  values: Float64Array,
  enough: (bin: Bin) => number,
  steps: number,
  budget: Budget,
): Proof[] {
  const knapsack = new Knapsack(packing, budget);
  const branching = new Branching(knapsack);
  const stock = Int32Array.from(packing.items, ({ count }) => count);
  const valued = packing.items.filter(({ id }) => values[id]! > 0);
  const until = budget.steps + steps;
  const prove = ({ best, effort, ceiling }: Proof): Proof => {
    best.countInto(stock, -1);
    knapsack.offer(best, valued, values, stock).fill();
    best.countInto(stock, 1);
    const found = branching.search(enough(best.bin), effort);
    return { ceiling: Math.min(found, ceiling), best: knapsack.load(), effort };
  };
  const proofs = bins.map((bin) => prove({ best: new Load(bin), effort: steps / 4 / bins.length, ceiling: Infinity }));
  const excess = ({ best, ceiling }: Proof): number => ceiling / (enough(best.bin) || Infinity);
  while (proofs.length > 0 && budget.allows(until)) {
    const worst = proofs.reduce((a, b) => (excess(a) >= excess(b) ? a : b));
    // More steps would not lower a ceiling that is a real filling's value.
    if (excess(worst) < 1 + 1e-6 || worst.best.worth(values) >= worst.ceiling * (1 - 1e-6)) break;
    Object.assign(worst, prove({ ...worst, effort: Math.min(worst.effort * 4 + 1000, until - budget.steps) }));
  }
  return proofs;
}
