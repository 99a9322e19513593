import { has } from "../problem/bits.js";
import { affords } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import { type Cover, type Covering, worthWhenFull } from "./cover.js";
import { Filler } from "./filler.js";
import { BinLoad } from "./load.js";
import { type Bin, mostOf, totalSize } from "./packing.js";
import type { Ranking } from "./ranking.js";
import type { PackingSolution } from "./solution.js";

/** What the phases that work on one packing share. */
export interface PackingTools {
  readonly cover: Cover;
  readonly ranking: Ranking;
  readonly budget: StepBudget;
}

/** Filling tries to use up a dimension if the LP would use at least this share of it. */
const TIGHT = 0.75;
const MIN_FILL_RATE = 0.02;
/** The share of the covering LP's answer that is bought before it is asked again. */
const PACE = 0.5;
/** A bin that fills this much worse than it was thought to sends the question back to the LP. */
const FILL_TOLERANCE = 0.02;

/**
 * Buys nodes for the items that are left. The covering LP says which bins to buy, trial fillings tell it how full each
 * can really be made, and a part of its answer is bought before it is asked again. False if some item is still left.
 * `margin` is the share of each limit that the LP holds back for the last, poorly filled nodes.
 */
export function construct(solution: PackingSolution, tools: PackingTools, margin = 0): boolean {
  return new Construction(solution, tools, margin).run();
}

/** Exchanges pods between the running nodes and the waiting ones, so that those nodes take as much value as they can. */
export function fillRunning(solution: PackingSolution, { ranking, budget }: PackingTools, values: Float64Array): void {
  const { running, left } = solution;
  const filler = new Filler(solution.packing, ranking, left, budget);
  filler.values = ranking.fillValues(values);
  for (const [index, load] of running.entries()) {
    if (budget.stopped) return;
    running[index] = filler.fill(load);
    load.countInto(left, 1);
    running[index].countInto(left, -1);
  }
}

class Construction {
  private readonly filler: Filler;
  /** By bin, the share of its worth that its last filling reached. */
  private readonly fillRates: Float64Array;
  /** Those that some item accepts which was left at the start. */
  private readonly bins: readonly Bin[];
  private values: Float64Array = new Float64Array(0);

  constructor(
    private readonly solution: PackingSolution,
    private readonly tools: PackingTools,
    private readonly margin: number,
  ) {
    this.filler = new Filler(solution.packing, tools.ranking, solution.left, tools.budget);
    this.fillRates = new Float64Array(solution.packing.binTypes.length).fill(1);
    const accepted = [...new Set(solution.waiting().map(({ bins }) => bins))];
    this.bins = solution.packing.binTypes.filter(({ id }) => accepted.some((bins) => has(bins, id)));
  }

  run(): boolean {
    const { solution, tools } = this;
    for (let lpRetries = 0; solution.left.some((count) => count > 0); ) {
      if (tools.budget.stopped) return false;
      const covering = this.solveCover();
      const trials = [...covering.amounts].map(([bin, amount]) => ({ amount, ...this.tryOut(bin, covering) }));
      // A bin that fills worse than the LP assumed may not be its choice once it knows.
      if (trials.some(({ underfilled }) => underfilled) && lpRetries++ < tools.budget.limits.lpRetries) continue;
      lpRetries = 0;
      const usable = trials.filter(({ load }) => load.items.length > 0).sort((a, b) => b.rate - a.rate);
      const whole = usable.filter(({ amount }) => amount >= 1);
      const before = solution.bought.length;
      for (const { load, amount } of whole.length > 0 ? whole : usable.slice(0, 1))
        this.buy(load.bin, Math.ceil(amount * PACE), covering);
      if (solution.bought.length === before && !this.buyForHardest()) return false;
    }
    return true;
  }

  private solveCover(): Covering {
    const { packing, left, headroom } = this.solution;
    const { cover, ranking, budget } = this.tools;
    const bins = this.bins.filter(({ charges }) => affords(headroom, charges));
    const costs = bins.map(({ id, cost }) => cost / this.fillRates[id]!);
    const covering = cover.solve({ left, bins, costs, headroom: headroom.map((it) => it * (1 - this.margin)) });
    const amounts = [...covering.amounts];
    this.values = cover.values(covering);
    this.filler.values = ranking.fillValues(this.values);
    const total = totalSize(packing.dimensions, packing.items, left);
    const pods = left.reduce((sum, count) => sum + count, 0);
    this.filler.meanSize = total.map((demand) => demand / pods);
    this.filler.aims = total.map((demand, at) => {
      const share = demand / amounts.reduce((total, [bin, amount]) => total + amount * bin.room[at]!, 0);
      return share > TIGHT ? Math.min(share, 1) : 0;
    });
    ranking.nodes = amounts.reduce((total, [, amount]) => total + amount, this.solution.bought.length);
    budget.steps += packing.items.length * 6;
    return covering;
  }

  private tryOut(bin: Bin, covering: Covering): { load: BinLoad; rate: number; underfilled: boolean } {
    const load = this.filler.fill(new BinLoad(bin));
    const full = worthWhenFull(bin, covering);
    const reached = full > 0 ? load.worth(this.values) / full : Math.sign(load.items.length);
    const rate = Math.min(Math.max(reached, MIN_FILL_RATE), 1);
    const underfilled = rate < this.fillRates[bin.id]! * (1 - FILL_TOLERANCE);
    this.fillRates[bin.id] = rate;
    return { load, rate, underfilled };
  }

  /** Buys up to `nodes` of the bin, and stops early once it fills worse than it did. */
  private buy(bin: Bin, nodes: number, covering: Covering): void {
    const { left, headroom } = this.solution;
    for (let bought = 0; bought < nodes && affords(headroom, bin.charges); ) {
      const { load, underfilled } = this.tryOut(bin, covering);
      if (load.items.length === 0 || (underfilled && bought > 0)) return;
      const copies = load.items.reduce((most, { id }, at) => Math.min(most, left[id]! / load.amounts[at]!), Infinity);
      const until = Math.min(bought + Math.ceil(Math.floor(copies) / 2), nodes);
      const trimmed = this.trimmed(load);
      for (; bought < until && affords(headroom, trimmed.bin.charges); bought++) this.solution.buy(trimmed);
    }
  }

  /** Moves the load to a cheaper bin, unless that takes more of some limit and so could starve later nodes. */
  private trimmed(load: BinLoad): BinLoad {
    const { binTypes } = this.solution.packing;
    const cheaper = load.inCheapestBin(binTypes, this.solution.headroom, load.bin.cost * (1 - 1e-9));
    const none = this.solution.headroom.map(() => 0);
    this.tools.budget.steps += binTypes.length;
    return cheaper && affords(none, cheaper.bin.charges, load.bin.charges) ? cheaper : load;
  }

  /** For when the LP fails, or misses some item: fills the cheapest bin that holds the hardest one. */
  private buyForHardest(): boolean {
    const { packing, left, headroom } = this.solution;
    const { ranking } = this.tools;
    const hardest = ranking.order.find(({ id }) => left[id]! > 0)!;
    const bin = packing.binTypes.find((it) => mostOf(hardest, it) > 0 && affords(headroom, it.charges));
    if (!bin) return false;
    const start = new BinLoad(bin, [hardest], [1]);
    start.countInto(left, -1);
    const load = this.filler.fill(start);
    start.countInto(left, 1);
    this.solution.buy(load);
    return true;
  }
}
