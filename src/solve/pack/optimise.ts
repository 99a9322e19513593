/**
 * Vector bin packing with priced bins. It knows items and bins, and nothing of Kubernetes. A small packing is solved by a
 * table. For any other, `build.ts` makes a first solution from LPs, and local search improves it.
 */
import type { StepBudget } from "../step-budget.js";
import { Aggregate } from "./aggregate.js";
import { built } from "./build.js";
import { fillRunning } from "./construct.js";
import { Cover } from "./cover.js";
import { estimateOf } from "./estimate.js";
import { NOISE } from "./knapsack.js";
import { fixedLots, freeLots, type Lot } from "./lots.js";
import { merged } from "./merge.js";
import { podsIn } from "./packing.js";
import { Ranking } from "./ranking.js";
import { type Loads, search } from "./search.js";
import { PackingSolution } from "./solution.js";
import { keepsLimits, suitsTable, tabulated } from "./table.js";

/** On many nodes, the search may have this share of the steps that patterns had no use for. */
const OVERTIME = 0.7;
const MANY_NODES = 200;
/** A search that has had to start aims at this share of the gap, since its first gains are the cheapest. */
const OVERSHOOT = 0.8;

/** Loads for the same items that cost no more than the draft's. `share` is its part of the effort's steps. */
export function optimise(draft: PackingSolution, budget: StepBudget, share: number): Loads {
  const aggregate = Aggregate.of(draft.packing);
  return aggregate ? aggregate.dealt(packed(aggregate.joined(draft), budget, share)) : packed(draft, budget, share);
}

function packed(draft: PackingSolution, budget: StepBudget, share: number): Loads {
  const { packing } = draft;
  const isSmall = suitsTable(packing, budget);
  const free = isSmall ? freeLots(packing) : undefined;
  const optimum = free && byTable(draft, free, budget, share);
  if (optimum) return { running: optimum.running, bought: merged(packing, optimum.bought) };
  // The optimum for the draft's domains is the search's start.
  const tabled = isSmall && !free ? byTable(draft, fixedLots(packing), budget, share) : undefined;
  const [cover, ranking] = [new Cover(packing, budget), new Ranking(packing)];
  const tools = { cover, ranking, budget };
  const base = draft.keeping(() => false);
  if (packing.running.length > 0) fillRunning(base, tools, estimateOf(base, cover).values);
  const covered = estimateOf(base, cover);
  const { solution, estimate, isPatterned } = tabled
    ? { solution: tabled, estimate: covered, isPatterned: false }
    : built({ base, draft, covered, share }, tools);
  const { closeEnough, shortSearch } = budget.limits;
  const [pods, nodes] = [podsIn(packing), solution.bought.length];
  const [usual, part] = [budget.searchSteps(pods), share * budget.shareFor(pods, nodes)];
  const { running, bought } = search(solution, { ...estimate, ranking }, budget, {
    steps: Math.max(usual, Math.min(3 * usual, shortSearch)) * part,
    overtime: isPatterned || nodes < MANY_NODES ? 0 : budget.patternSteps(pods) * part * OVERTIME,
    goal: estimate.cost * (1 + closeEnough * (solution.cost > estimate.cost * (1 + closeEnough) ? OVERSHOOT : 1)),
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
