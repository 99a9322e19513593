/** Makes a packing's first solution: by the pattern LP, by construction from the covering LP, or the better of the two. */
import { memo } from "../../model/memo.js";
import { construct, type PackingTools } from "./construct.js";
import type { Estimate } from "./estimate.js";
import { type Bin, type Packing, podsIn } from "./packing.js";
import { PatternLp } from "./patterns.js";
import { ReducedPacking } from "./reduced.js";
import { roundPatterns } from "./rounding.js";
import type { PackingSolution } from "./solution.js";

/** The shares of each limit that successive constructions hold back, until one keeps within them. */
const MARGINS = [0, 0.05];
/** A problem that gets fewer steps is small, and the search alone finds its best plan sooner. */
const MIN_PATTERN_STEPS = 1.2e6;
/** The share of its steps that the pattern LP may use before its answer is rounded. */
const LP_SHARE = 0.6;
/** The LP is so cheap for what it saves that even the least effort takes it to within this gap. */
const MAX_LP_GAP = 0.01;
/** With so many nodes for each row of the LP, its rounding is so good that a construction seldom adds anything. */
const AMPLE_NODES_PER_ROW = 5;

interface Start {
  /** The running nodes, as they are to be filled. */
  readonly base: PackingSolution;
  readonly draft: PackingSolution;
  /** The covering LP's estimate for what `base` leaves. */
  readonly covered: Estimate;
  /** This packing's part of the effort's steps. */
  readonly share: number;
}

interface Built {
  readonly solution: PackingSolution;
  readonly estimate: Estimate;
  /** Whether the pattern LP has had its steps. */
  readonly isPatterned: boolean;
  /** Whether they ran out while it was still gaining. */
  readonly isCutShort?: boolean;
}

/** A solution that costs no more than the draft. */
export function built(start: Start, tools: PackingTools): Built {
  const { base, draft, covered } = start;
  const { closeEnough, nodesPerRow } = tools.budget.limits;
  if (draft.cost <= covered.cost * (1 + closeEnough)) return { solution: draft, estimate: covered, isPatterned: false };
  const isClose = ({ solution, estimate }: Built): boolean => solution.cost <= estimate.cost * (1 + 2 * closeEnough);
  const first = byPatterns(start, { known: draft, nodes: covered.nodes, nodesPerRow: AMPLE_NODES_PER_ROW }, tools);
  if (first && isClose(first)) return first;
  const rival = first?.solution ?? draft;
  const solution = constructed(base, rival, tools);
  // The draft's fillings are a poor start. An LP that ran out of steps starts again from those of the best solution so far.
  if (first && !first.isCutShort) return { ...first, solution };
  const plain = { solution, estimate: covered, isPatterned: first !== undefined };
  const shape = { known: solution, nodes: solution.bought.length, nodesPerRow };
  return (isClose(plain) ? undefined : byPatterns(start, shape, tools)) ?? plain;
}

/**
 * Rounds the pattern LP, which starts from the loads of `known`, and keeps the cheaper of the two. Undefined if the LP does
 * not suit a plan of so many nodes.
 */
function byPatterns(
  { base, covered, share }: Start,
  { known, nodes, nodesPerRow }: { known: PackingSolution; nodes: number; nodesPerRow: number },
  tools: PackingTools,
): Built | undefined {
  const { budget } = tools;
  const pods = podsIn(base.packing);
  const steps = budget.patternSteps(pods) * share * budget.shareFor(pods, nodes);
  if (steps < MIN_PATTERN_STEPS) return undefined;
  const reduced = new ReducedPacking(base.packing, nodes);
  const demand = reduced.amounts(base.left);
  if (!budget.suitsPatterns(demand, nodes, nodesPerRow)) return undefined;
  const [rounded, solved, until] = [base.keeping(), budget.steps + steps * LP_SHARE, budget.steps + steps];
  const lp = new PatternLp(reduced.packing, demand, rounded.headroom, budget);
  for (const load of new Set(known.bought)) lp.add(reduced.pattern(load));
  const failed = { solution: known, estimate: covered, isPatterned: true };
  if (!lp.lowerCost(solved, Math.min(budget.limits.closeEnough, MAX_LP_GAP))) return failed;
  const isSettled = budget.steps < solved;
  roundPatterns(rounded, lp, reduced, tools, until);
  if (!construct(rounded, tools)) return failed;
  const solution = rounded.cost < known.cost ? rounded : known;
  budget.reached(solution.price);
  const { objective: cost, prices } = lp;
  const estimate =
    isSettled && cost <= solution.cost
      ? { ...covered, cost, values: reduced.originalValues(prices.values), tolls: prices.tolls }
      : covered;
  return { solution, estimate, isPatterned: true, isCutShort: !isSettled };
}

/** The cheapest of `rival` and some constructions: of all tiers of pools together, and of each by itself. */
function constructed(base: PackingSolution, rival: PackingSolution, tools: PackingTools): PackingSolution {
  let best = rival;
  const complete = (start: PackingSolution): void => {
    const solution = completed(start, tools);
    if (solution && solution.cost < best.cost) best = solution;
    tools.budget.reached(best.price);
  };
  const tiers = new Set(rival.bought.map(({ bin }) => bin.tier));
  if (tiers.size < 2 || tiersCompete(base.packing)) complete(base);
  // Together they are slower, and a tier that is at its limit can make all of them fail.
  for (const tier of tiers.size < 2 ? [] : tiers) complete(best.keeping(({ bin }) => bin.tier !== tier));
  return best;
}

/** Whether the pods of several tiers may want the same running node, or their nodes the same limit or reservation. */
function tiersCompete({ binTypes, running }: Packing): boolean {
  const tierOf = new Map<number, number>();
  const sharesLimit = ({ tier, charges }: Bin): boolean =>
    charges.some(({ limit }) => memo(tierOf, limit, () => tier) !== tier);
  return running.length > 0 || binTypes.some(sharesLimit);
}

/** `start` with new nodes for its other items. Undefined if the limits ran out. */
function completed(start: PackingSolution, tools: PackingTools): PackingSolution | undefined {
  for (const margin of MARGINS) {
    const solution = start.keeping();
    if (construct(solution, tools, margin)) return solution;
  }
  return undefined;
}
