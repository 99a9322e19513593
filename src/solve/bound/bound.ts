/**
 * Proves a lower bound on the cost or the price of any plan, from a relaxation of the problem. LPs suggest a value for each pod, and
 * `certify` works the bound out from those values alone. A toll is the dual price of a limit.
 */
import { Aggregate } from "../pack/aggregate.js";
import { Branching } from "../pack/branch.js";
import { Cover, worthWhenFull } from "../pack/cover.js";
import { Knapsack } from "../pack/knapsack.js";
import { BinLoad } from "../pack/load.js";
import { type Bin, outlayOn, type Packing, podsIn, tollOn, tollOnHeadroom } from "../pack/packing.js";
import { PatternLp } from "../pack/patterns.js";
import { ReducedPacking } from "../pack/reduced.js";
import { keepsLimits, suitsTable, tabulated } from "../pack/table.js";
import type { Assignment } from "../place/assignment.js";
import type { StepBudget } from "../step-budget.js";
import { type Bounded, measureOf, type Relaxation, relax } from "./relaxation.js";

/** The shares of the pattern steps that one round gives to finding prices, and to proving each bin's ceiling at them. */
const PRICING_SHARE = 0.4;
const PROVING_SHARE = 0.15;

/** A cost or a price that no valid plan for the assignment's placed pods is under. */
export function lowerBound(assignment: Assignment, bounded: Bounded, budget: StepBudget): number {
  const known = assignment[measureOf(bounded)];
  if (known === 0) return 0;
  const relaxation = relax(assignment, bounded);
  const { packing } = relaxation;
  const optimum = suitsTable(packing, budget) ? tabulated(packing, relaxation.lots(), budget) : undefined;
  const counted = (optimum ?? []).reduce((total, { bin }) => total + bin.cost * SAFETY, 0);
  // The table knows nothing of limits, so the LPs may prove more where its plan breaks one.
  if (optimum && keepsLimits(packing, optimum)) return counted;
  const covered = Math.max(counted, coveringBound(Aggregate.of(packing)?.packing ?? packing, budget));
  if (covered >= known * (1 - budget.limits.boundGap) || budget.stopped) return covered;
  return Math.max(covered, patternBound(relaxation, assignment.launched.length, known, budget));
}

/** A bound from the pods' total requests, less all that running nodes could take. */
function coveringBound(packing: Packing, budget: StepBudget): number {
  const { items, binTypes, running, headroom } = packing;
  const covering = new Cover(packing, budget).solve({
    left: items.map(({ count }) => count),
    bins: binTypes,
    costs: binTypes.map(({ cost }) => cost),
    headroom,
    free: running,
  });
  const worth = [...covering.prices].reduce((total, [{ demand }, price]) => total + demand * price, 0);
  return certify(packing, worth, (bin) => worthWhenFull(bin, covering), covering.tolls);
}

/** A bound from the pattern LP's value for each pod, and a proven ceiling on how much of that value each bin can hold. */
function patternBound({ packing, launched }: Relaxation, nodes: number, known: number, budget: StepBudget): number {
  const steps = budget.patternSteps(podsIn(packing));
  if (steps === 0) return 0;
  const reduced = new ReducedPacking(packing, nodes);
  const demand = reduced.amounts(launched);
  if (!budget.suitsPatterns(demand, nodes)) return 0;
  const lp = new PatternLp(reduced.packing, demand, packing.headroom, budget);
  const { boundGap, branchSteps } = budget.limits;
  const aim = known * (1 - boundGap);
  let best = 0;
  for (let round = 1, until = budget.steps + steps; budget.allows(until); round *= 4) {
    if (!lp.raisePrices(budget.steps + steps * PRICING_SHARE, boundGap / 10, branchSteps * round)) break;
    // An LP that has not even come down to the plan's cost is too far from its end to prove anything. With running
    // nodes, its demand is only a guess and its cost says nothing.
    if (packing.running.length === 0 && lp.objective > known) break;
    const bound = proven(packing, reduced, lp, steps * PROVING_SHARE, budget);
    if (bound === best) break;
    best = Math.max(best, bound);
    const isAimInReach = best < aim && aim < lp.objective;
    if (best >= Math.min(lp.objective, known) * (1 - boundGap / 2) && !isAimInReach) break;
  }
  return best;
}

/** The bound that the LP's stabilised prices prove. Good patterns that the proof finds are added to the LP. */
function proven(packing: Packing, reduced: ReducedPacking, lp: PatternLp, steps: number, budget: StepBudget): number {
  const { values, tolls } = lp.prices;
  const originalValues = reduced.originalValues(values);
  const onRunning = ceilings(packing, packing.running, originalValues, () => 0, steps, budget);
  const worth =
    packing.items.reduce((total, { id, count }) => total + count * originalValues[id]!, 0) -
    onRunning.reduce((total, { ceiling }) => total + ceiling, 0);
  const outlay = (bin: Bin): number => outlayOn(bin, tolls);
  const forSale = ceilings(reduced.packing, reduced.packing.binTypes, values, outlay, steps, budget);
  const bound = certify(packing, worth, (bin) => forSale[reduced.shapeOf(bin).id]!.ceiling, tolls);
  for (const { best } of forSale.filter(({ best }) => best.worth(values) > outlay(best.bin)))
    if (lp.add(best)) lp.correctPrices(best);
  return bound;
}

interface Proof {
  /** No filling of the bin is worth more. */
  ceiling: number;
  /** The best filling that was found. */
  best: BinLoad;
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
  budget: StepBudget,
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
  const proofs = bins.map((bin) =>
    prove({ best: new BinLoad(bin), effort: steps / 4 / bins.length, ceiling: Infinity }),
  );
  const excess = ({ best, ceiling }: Proof): number => ceiling / (enough(best.bin) || Infinity);
  while (proofs.length > 0 && budget.allows(until)) {
    const worst = proofs.reduce((a, b) => (excess(a) >= excess(b) ? a : b));
    // More steps would not lower a ceiling that is a real filling's value.
    if (excess(worst) < 1 + 1e-6 || worst.best.worth(values) >= worst.ceiling * (1 - 1e-6)) break;
    Object.assign(worst, prove({ ...worst, effort: Math.min(worst.effort * 4 + 1000, until - budget.steps) }));
  }
  return proofs;
}

/** Covers the rounding of the sums below. */
const SAFETY = 1 - 1e-10;

/**
 * The lower bound that some prices prove. The pods on new nodes are worth at least `worth`, and no filling of a bin is
 * worth more than its ceiling. Scale the prices until no ceiling is over its bin's cost and tolls: then every plan costs
 * at least the scaled worth, less the tolls on all the headroom. That holds for any prices, so nothing here rests on
 * the LP that suggested them.
 */
function certify(packing: Packing, worth: number, ceilingOf: (bin: Bin) => number, tolls: Float64Array): number {
  const ceilings = packing.binTypes.map(ceilingOf);
  const boundAt = (rates: Float64Array): number => {
    let scale = Infinity;
    for (const { id, cost, charges } of packing.binTypes) {
      const net = ceilings[id]! - tollOn(charges, rates);
      if (net > 0) scale = Math.min(scale, cost / net);
    }
    const bound = scale * (worth - tollOnHeadroom(packing.headroom, rates)) * SAFETY;
    return Number.isFinite(bound) ? bound : 0;
  };
  const given = tolls.map((toll) => Math.max(toll, 0));
  return Math.max(0, boundAt(given), boundAt(raisedTolls(packing, ceilings, given)));
}

/** A bin that is nearly free would bring the scale down to nothing, so its scarcest limit takes up its excess. */
function raisedTolls({ binTypes, headroom }: Packing, ceilings: readonly number[], tolls: Float64Array): Float64Array {
  const raised = tolls.slice();
  for (const { id, cost, charges } of binTypes) {
    const excess = ceilings[id]! * (1 + 1e-9) - cost - tollOn(charges, raised);
    if (excess <= 0 || charges.length === 0 || cost > ceilings[id]! / 2) continue;
    const scarcest = charges.reduce((a, b) => (headroom[a.limit]! / a.amount <= headroom[b.limit]! / b.amount ? a : b));
    raised[scarcest.limit]! += excess / scarcest.amount;
  }
  return raised;
}
