import { Simplex } from "../lp/simplex.js";
import { affords } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import { Branching } from "./branch.js";
import { Cover } from "./cover.js";
import { Knapsack } from "./knapsack.js";
import { BinLoad } from "./load.js";
import { type Bin, type Item, mostOf, outlayOn, type Packing, tollOnHeadroom } from "./packing.js";

/** An LP's dual values: what it finds each item and each limit worth. */
interface DualPrices {
  /** By item id. */
  readonly values: Float64Array;
  /** By limit, for one unit of headroom. */
  readonly tolls: Float64Array;
}

/** Leaving an item out, or going a node over a limit, costs this many of the dearest bin. */
const DETERRENT = 100;
/** A pattern joins the LP if it is worth this share more than it costs. */
const MIN_GAIN = 2e-5;
/** The LP's prices swing from round to round, and a bound needs steady ones. */
const BOUND_STRIDE = 0.5;
/** When the quick fillings find fewer patterns than this, short searches look for more. */
const FEW_FINDS = 8;
/** The steps of a short search, as shares of a full one's: around a pattern in use, and from an empty bin. */
const SHORT = { around: 0.15, afresh: 1 / 16 };
/** Nearly all new patterns are of bins in use. Each other bin has a turn once in so many rounds. */
const TURNS = 8;
/** The LP has stalled when so many rounds save only this share of the gap that is asked for. */
const STALL = { rounds: 5, share: 0.1 };

/** How patterns are sought. */
interface Pricing {
  /** How far from the stabilised prices towards the LP's. */
  readonly stride: number;
  /** The steps for a search from an empty bin, and for one around a pattern in use. */
  readonly branchSteps: number;
  readonly wanderSteps: number;
}

const PARTS = ["values", "tolls"] as const;

/** What a pattern must be worth to be of use. */
function costAt({ tolls }: DualPrices, bin: Bin): number {
  return outlayOn(bin, tolls) * (1 + MIN_GAIN);
}

/** Column generation: an LP that buys fractions of whole node fillings, or patterns, and finds new patterns as it goes. */
export class PatternLp {
  readonly patterns: BinLoad[] = [];
  /** The stabilised prices: the last at which no pattern was found that is worth more than it costs. */
  readonly prices: DualPrices;
  private readonly duals: DualPrices;
  /** The prices at which patterns are being sought. */
  private readonly probe: DualPrices;
  private readonly branching: Branching;
  private valued: readonly Item[] = [];
  private rounds = 0;
  private readonly lp: Simplex;
  private readonly items: readonly Item[];
  private readonly bins: readonly Bin[];
  /** The LP's row for each item id, and for each limit. */
  private readonly rowOf: Int32Array;
  private readonly limitRows = new Map<number, { readonly row: number; unit: number }>();
  private readonly seen = new Set<string>();
  private readonly knapsack: Knapsack;

  /** At `guess` no pattern should be worth more than it costs. By default it is the covering LP's prices. */
  constructor(
    packing: Packing,
    private readonly demand: Int32Array,
    private readonly headroom: ArrayLike<number>,
    private readonly budget: StepBudget,
    guess?: DualPrices,
  ) {
    this.items = packing.items.filter(({ id }) => demand[id]! > 0);
    this.bins = packing.binTypes.filter(({ charges }) => affords(headroom, charges));
    this.rowOf = new Int32Array(packing.items.length);
    for (const [row, { id }] of this.items.entries()) this.rowOf[id] = row;
    for (const { limit, amount } of this.bins.flatMap(({ charges }) => charges)) {
      const { row = this.items.length + this.limitRows.size, unit = 1 } = this.limitRows.get(limit) ?? {};
      this.limitRows.set(limit, { row, unit: Math.max(unit, amount) });
    }
    const limits = [...this.limitRows].map(([limit, { unit }]) => -headroom[limit]! / unit);
    const dearest = this.bins.at(-1)?.cost || 1;
    this.lp = new Simplex([...this.items.map(({ id }) => demand[id]!), ...limits], DETERRENT * dearest);
    this.knapsack = new Knapsack(packing, budget);
    this.branching = new Branching(this.knapsack);
    const { values, tolls } = guess ?? this.coveringPrices(packing);
    const copy = (): DualPrices => ({ values: values.slice(), tolls: tolls.slice() });
    [this.prices, this.duals, this.probe] = [copy(), copy(), copy()];
    for (const item of this.items) this.addAlone(item);
  }

  get objective(): number {
    return this.lp.objective;
  }

  /** Adds a pattern, less what it has beyond the demand. False if that is nothing new. */
  add({ bin, items, amounts }: BinLoad): boolean {
    const { demand } = this;
    const order = [...items.keys()].filter((at) => demand[items[at]!.id]! > 0);
    order.sort((a, b) => items[a]!.id - items[b]!.id);
    const wanted = order.map((at) => items[at]!);
    const values = order.map((at) => Math.min(amounts[at]!, demand[items[at]!.id]!));
    const rows = wanted.map(({ id }) => this.rowOf[id]!);
    const key = `${bin.id} ${rows} ${values}`;
    this.budget.steps += 60 + items.length * 20;
    if (wanted.length === 0 || this.seen.has(key) || !affords(this.headroom, bin.charges)) return false;
    this.seen.add(key);
    this.patterns.push(new BinLoad(bin, wanted, values));
    this.lp.add(bin.cost);
    for (let at = 0; at < rows.length; at++) this.lp.set(rows[at]!, values[at]!);
    for (const { limit, amount } of bin.charges) {
      const { row, unit } = this.limitRows.get(limit)!;
      this.lp.set(row, -amount / unit);
    }
    return true;
  }

  /** For a plan: adds patterns until the LP's cost is within `gap` of the least, or stalls. False if the LP failed. */
  lowerCost(until: number, gap: number): boolean {
    const past: number[] = [];
    const hasStalled = (): boolean => {
      past.push(this.objective);
      return (past.at(-1 - STALL.rounds) ?? Infinity) < this.objective * (1 + gap * STALL.share);
    };
    const { branchSteps } = this.budget.limits;
    return this.generate(gap, () => this.budget.allows(until) && !hasStalled(), {
      stride: 1,
      branchSteps,
      wanderSteps: branchSteps * SHORT.around,
    });
  }

  /** For a bound: adds patterns until the stabilised prices are within `gap` of the best. False if the LP failed. */
  raisePrices(until: number, gap: number, branchSteps: number): boolean {
    return this.generate(gap, () => this.budget.allows(until), { stride: BOUND_STRIDE, branchSteps, wanderSteps: 0 });
  }

  /**
   * Mends the stabilised prices if the pattern is worth more than it costs at them, as when a search was cut short. It lowers
   * all values or raises one toll, whichever loses less.
   */
  correctPrices(pattern: BinLoad): void {
    const { values, tolls } = this.prices;
    const worth = pattern.worth(values);
    const excess = worth - costAt(this.prices, pattern.bin);
    if (excess <= 0) return;
    const loss = (this.worthAt(this.prices) * excess) / worth;
    const scarce = pattern.bin.charges.find(({ limit, amount }) => (excess * this.headroom[limit]!) / amount < loss);
    if (scarce) tolls[scarce.limit]! += excess / scarce.amount;
    else for (const { id } of this.items) values[id]! *= 1 - excess / worth;
  }

  /** The patterns in use, each with its amount. */
  solution(): { pattern: BinLoad; amount: number }[] {
    return [...this.lp.amounts()].map(([column, amount]) => ({ pattern: this.patterns[column]!, amount }));
  }

  private coveringPrices(packing: Packing): DualPrices {
    const { demand: left, bins, headroom, budget } = this;
    const cover = new Cover(packing, budget);
    const covering = cover.solve({ left, bins, costs: bins.map(({ cost }) => cost), headroom });
    return { values: cover.values(covering), tolls: covering.tolls };
  }

  private solve(): boolean {
    const { lp, duals } = this;
    const before = lp.work;
    const solved = lp.solve();
    this.budget.steps += (lp.work - before) / 10;
    for (const [row, { id }] of this.items.entries()) duals.values[id] = Math.max(lp.duals[row]!, 0);
    duals.tolls.fill(0);
    for (const [limit, { row, unit }] of this.limitRows) duals.tolls[limit] = Math.max(lp.duals[row]!, 0) / unit;
    return solved;
  }

  private worthAt({ values, tolls }: DualPrices): number {
    const worth = this.items.reduce((total, { id }) => total + values[id]! * this.demand[id]!, 0);
    return worth - tollOnHeadroom(this.headroom, tolls);
  }

  /** Solves and seeks in turn, until the LP's cost is within `gap`, as a share, of the items' worth at the stabilised prices. */
  private generate(gap: number, goesOn: () => boolean, pricing: Pricing): boolean {
    const { prices, duals, probe } = this;
    for (let solved = this.solve(); solved; ) {
      if (!goesOn() || this.objective <= this.worthAt(prices) * (1 + gap)) return true;
      for (const part of PARTS)
        probe[part].set(prices[part].map((it, at) => it + pricing.stride * (duals[part][at]! - it)));
      const known = this.patterns.length;
      this.seek(pricing);
      if (this.patterns.length > known) solved = this.solve();
      else if (this.worthAt(probe) <= this.worthAt(prices)) return true;
      else for (const part of PARTS) prices[part].set(probe[part]);
    }
    return false;
  }

  /** Looks for patterns at the probe prices, with cheap methods first and branch and bound last. */
  private seek({ branchSteps, wanderSteps }: Pricing): void {
    const { probe, patterns, bins } = this;
    this.valued = this.items.filter(({ id }) => probe.values[id]! > 0);
    const known = patterns.length;
    const inUse = this.solution().map(({ pattern }) => pattern);
    const [usedBins, turn] = [new Set(inUse.map(({ bin }) => bin)), this.rounds++ % TURNS];
    const isDue = (bin: Bin, at: number): boolean => usedBins.has(bin) || at % TURNS === turn;
    const [due, others] = [bins.filter(isDue), bins.filter((bin, at) => !isDue(bin, at))];
    this.vary(inUse, 0);
    this.sweep(due, 0);
    if (wanderSteps > 0 && patterns.length < known + FEW_FINDS) this.vary(inUse, wanderSteps);
    if (branchSteps > 0) {
      if (patterns.length < known + FEW_FINDS) this.sweep(due, branchSteps * SHORT.afresh);
      if (patterns.length === known) this.sweep(due, branchSteps);
    }
    if (patterns.length === known) this.sweep(others, branchSteps);
  }

  /** Makes exchanges in the patterns in use, which are all worth about their cost. */
  private vary(inUse: readonly BinLoad[], wanderSteps: number): void {
    const { knapsack, probe } = this;
    for (const pattern of inUse) {
      // The knapsack counts the pattern's own items as available, so take them out of the demand meanwhile.
      pattern.countInto(this.demand, -1);
      knapsack.offer(pattern, this.valued, probe.values, this.demand);
      pattern.countInto(this.demand, 1);
      knapsack.fill();
      if (wanderSteps > 0) knapsack.wander(costAt(probe, pattern.bin), wanderSteps);
      this.keepChoice();
    }
  }

  /** Looks in each bin for a pattern that is worth more than it costs. */
  private sweep(bins: readonly Bin[], branchSteps: number): void {
    const { knapsack, branching, probe } = this;
    for (const bin of bins) {
      const cost = costAt(probe, bin);
      knapsack.offer(new BinLoad(bin), this.valued, probe.values, this.demand);
      if (branching.rulesOut(cost)) continue;
      if (branchSteps === 0) knapsack.shake(0, this.budget.below(3)).fill();
      else if (branching.search(cost, branchSteps) > cost * (1 + MIN_GAIN)) knapsack.wander(cost, branchSteps);
      this.keepChoice();
    }
  }

  /** Adds the knapsack's choice if it would lower the LP's cost. */
  private keepChoice(): void {
    const { knapsack, probe, duals } = this;
    if (knapsack.value <= costAt(probe, knapsack.bin)) return;
    const load = knapsack.load();
    this.correctPrices(load);
    if (load.worth(duals.values) > costAt(duals, load.bin)) this.add(load);
  }

  /** The pattern that holds the item, and no other, most cheaply. */
  private addAlone(item: Item): void {
    const most = (bin: Bin): number => Math.min(mostOf(item, bin), this.demand[item.id]!);
    const costOf = (bin: Bin): number => costAt(this.prices, bin) / most(bin);
    let best: Bin | undefined;
    for (const bin of this.bins) if (most(bin) > 0 && (!best || costOf(bin) < costOf(best))) best = bin;
    this.budget.steps += this.bins.length * 4;
    if (best) this.add(new BinLoad(best, [item], [most(best)]));
  }
}
