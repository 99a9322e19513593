/**
 * Vector bin packing with priced bins. It knows items and bins, and nothing of Kubernetes. A first solution is built from
 * the covering LP, a better one from the pattern LP where that is small enough, and local search improves the best.
 */
import { affords } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import { Aggregate } from "./aggregate.js";
import { construct, fillRunning, type PackingTools } from "./construct.js";
import { Cover, worthWhenFull } from "./cover.js";
import { Knapsack, NOISE } from "./knapsack.js";
import type { BinLoad } from "./load.js";
import { fixedLots, freeLots, type Lot } from "./lots.js";
import { merged } from "./merge.js";
import { type Bin, tollOn } from "./packing.js";
import { PatternLp } from "./patterns.js";
import { Ranking } from "./ranking.js";
import { ReducedPacking } from "./reduced.js";
import type { SearchGuide } from "./repack.js";
import { type Loads, search } from "./search.js";
import { PackingSolution } from "./solution.js";
import { keepsLimits, suitsTable, tabulated } from "./table.js";

/** The shares of each limit that successive constructions hold back, until one keeps within them. */
const MARGINS = [0, 0.05];
/** A problem that gets fewer steps is small, and the search alone finds its best plan sooner. */
const MIN_PATTERN_STEPS = 1.2e6;
/** On many nodes, the search may have this share of the steps that patterns had no use for. */
const OVERTIME = 0.7;
const MANY_NODES = 200;
/** A search that has had to start aims at this share of the gap, since its first gains are the cheapest. */
const OVERSHOOT = 0.8;

/** What some LP says of the items that need new nodes. */
interface Estimate {
  readonly values: Float64Array;
  /** No plan is expected to cost less. */
  readonly cost: number;
}

/** Loads for the same items that cost no more than the draft's. `share` is its part of the effort's steps. */
export function optimise(draft: PackingSolution, budget: StepBudget, share: number): Loads {
  const aggregate = Aggregate.of(draft.packing);
  return aggregate ? aggregate.dealt(packed(aggregate.joined(draft), budget, share)) : packed(draft, budget, share);
}

function packed(draft: PackingSolution, budget: StepBudget, share: number): Loads {
  const { packing } = draft;
  const pods = packing.items.reduce((total, { count }) => total + count, 0);
  const isSmall = suitsTable(packing, budget);
  const free = isSmall ? freeLots(packing) : undefined;
  const optimum = free && byTable(draft, free, budget, share);
  if (optimum) return { running: optimum.running, bought: merged(packing, optimum.bought) };
  // The optimum for the draft's domains is the search's start.
  const tabled = isSmall && !free ? byTable(draft, fixedLots(packing), budget, share) : undefined;
  const ranking = new Ranking(packing);
  const tools = { cover: new Cover(packing, budget), ranking, budget };
  const base = draft.keeping(() => false);
  if (packing.running.length > 0) fillRunning(base, tools, estimateOf(base, tools).values);
  const { bins, ...covered } = estimateOf(base, tools);
  const isWithin = ({ cost }: PackingSolution, gap: number): boolean => cost <= covered.cost * (1 + gap);
  const { closeEnough } = budget.limits;
  let best =
    tabled ?? (isWithin(draft, closeEnough) ? draft : (constructed(base, draft, tools) ?? tierByTier(draft, tools)));
  let estimate: Estimate = covered;
  const part = share * budget.shareFor(pods, best.bought.length);
  const steps = budget.patternSteps(pods) * part;
  const patterned =
    !tabled &&
    !isWithin(best, 2 * closeEnough) &&
    steps >= MIN_PATTERN_STEPS &&
    byPatterns(base.keeping(), best, tools, steps);
  if (patterned) {
    if (construct(patterned.solution, tools) && patterned.solution.cost < best.cost) best = patterned.solution;
    if (patterned.cost <= best.cost) estimate = patterned;
    budget.reached(best.price);
  }
  const usual = budget.searchSteps(pods);
  const guide: SearchGuide = { values: estimate.values, bins, ranking };
  const { running, bought } = search(best, guide, budget, {
    steps: Math.max(usual, Math.min(3 * usual, budget.limits.shortSearch)) * part,
    overtime: patterned || best.bought.length < MANY_NODES ? 0 : steps * OVERTIME,
    goal: estimate.cost * (1 + closeEnough * (best.cost > estimate.cost * (1 + closeEnough) ? OVERSHOOT : 1)),
  });
  return { running, bought: merged(packing, bought) };
}

function byTable(
  draft: PackingSolution,
  lots: readonly Lot[],
  budget: StepBudget,
  share: number,
): PackingSolution | undefined {
  const { packing, running, cost } = draft;
  const loads = tabulated(packing, lots, budget, share);
  if (!loads || !keepsLimits(packing, loads)) return undefined;
  const solution = new PackingSolution(packing, [...running], loads);
  // A draft may have a node over a cap that some of its pods gave up, which the table never does.
  return solution.cost <= cost * (1 + NOISE) ? solution : undefined;
}

/** Completes `start` with new nodes, and returns it or `rival`, whichever is cheaper. Undefined if the limits ran out. */
function constructed(
  start: PackingSolution,
  rival: PackingSolution,
  tools: PackingTools,
  margins = MARGINS,
): PackingSolution | undefined {
  for (const margin of margins) {
    const solution = start.keeping();
    if (!construct(solution, tools, margin)) continue;
    const best = solution.cost < rival.cost ? solution : rival;
    tools.budget.reached(best.price);
    return best;
  }
  return undefined;
}

/** Repacks one tier of pools at a time, for when a tier that is at its limit makes the whole construction fail. */
function tierByTier(draft: PackingSolution, tools: PackingTools): PackingSolution {
  const tiers = new Set(draft.bought.map(({ bin }) => bin.tier));
  let best = draft;
  for (const tier of tiers.size > 1 ? tiers : []) {
    const others = best.keeping(({ bin }) => bin.tier !== tier);
    best = constructed(others, best, tools, [0]) ?? best;
  }
  return best;
}

/** The covering LP's view, and the bins in the order of what it finds them worth for their cost. */
function estimateOf({ packing, left, headroom }: PackingSolution, { cover }: PackingTools): Estimate & { bins: Bin[] } {
  const bins = packing.binTypes.filter(({ charges }) => affords(headroom, charges));
  const covering = cover.solve({ left, bins, costs: bins.map(({ cost }) => cost), headroom });
  const merit = packing.binTypes.map(
    (bin) => worthWhenFull(bin, covering) / (bin.cost + tollOn(bin.charges, covering.tolls)),
  );
  return {
    values: cover.values(covering),
    cost: [...covering.amounts].reduce((total, [{ cost }, amount]) => total + cost * amount, 0),
    bins: bins.sort((a, b) => merit[b.id]! - merit[a.id]!),
  };
}

/** Buys what it can by the pattern LP, which starts from the fillings of the best plan so far. */
function byPatterns(
  solution: PackingSolution,
  best: PackingSolution,
  tools: PackingTools,
  steps: number,
): (Estimate & { solution: PackingSolution }) | undefined {
  const { budget } = tools;
  const reduced = new ReducedPacking(solution.packing, best.bought.length);
  const demand = reduced.amounts(solution.left);
  if (!budget.suitsPatterns(demand, best.bought.length)) return undefined;
  const start = budget.steps;
  const lp = new PatternLp(reduced.packing, demand, solution.headroom, budget);
  for (const load of new Set(best.bought)) lp.add(reduced.pattern(load));
  if (!lp.improve(start + steps * 0.6, budget.limits.closeEnough)) return undefined;
  roundPatterns(solution, lp, reduced, tools, start + steps);
  return { solution, values: reduced.originalValues(lp.prices.values), cost: lp.objective };
}

/** The share of the steps that are left which one of the smaller LPs may use. */
const SHARE_PER_LP = 0.08;
/** The share of a pattern's worth that its node may lose to the rules that the reduced packing dropped. */
const MAX_LOSS = 0.01;

/**
 * Buys the whole part of the pattern LP's answer, or else its largest fraction, and solves again for what is left. It
 * ends when a pattern can't be realised or the step count is `until`, so items may be left.
 */
function roundPatterns(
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
    if (!lp.improve(budget.steps + (until - budget.steps) * SHARE_PER_LP, tolerance / objective)) return;
  }
}
