import type { Budget } from "../budget.js";
import { Simplex } from "../lp/simplex.js";
import { affords } from "../problem/limits.js";
import { branchAndBound } from "./branch.js";
import { Knapsack } from "./knapsack.js";
import { Load } from "./load.js";
import { type Bin, type Item, mostOf, type Packing, tollOn } from "./packing.js";

/** What an LP finds things worth. */
export interface Prices {
  /** By item id. */
  readonly values: Float64Array;
  /** By limit, for one unit of headroom. */
  readonly tolls: Float64Array;
}

/** Leaving an item out, or going a node over a limit, costs this many of the dearest bin. */
const DETERRENT = 100;
/** A pattern joins the LP if it is worth this share more than it costs. */
const MIN_GAIN = 2e-5;
/** For each bin, when the quick fillings have found nothing. */
const BRANCH_STEPS = 2e4;

/** The LP that buys fractions of whole fillings, or patterns. It finds the patterns that it needs as it goes. */
export class PatternLp {
  readonly patterns: Load[] = [];
  readonly prices: Prices;
  private readonly lp: Simplex;
  private readonly items: readonly Item[];
  private readonly bins: readonly Bin[];
  /** By item id and by limit. */
  private readonly rowOf: Int32Array;
  private readonly limitRows = new Map<number, { readonly row: number; unit: number }>();
  private readonly seen = new Set<string>();
  private readonly knapsack: Knapsack;
  /** The bins that gave a pattern in the last round. */
  private promising: readonly Bin[] = [];

  constructor(
    packing: Packing,
    private readonly demand: Int32Array,
    headroom: ArrayLike<number>,
    private readonly budget: Budget,
  ) {
    this.items = packing.items.filter(({ id }) => demand[id]! > 0);
    this.bins = packing.shop.filter(({ charges }) => affords(headroom, charges));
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
    this.prices = { values: new Float64Array(packing.items.length), tolls: new Float64Array(headroom.length) };
    for (const item of this.items) this.addAlone(item);
  }

  get objective(): number {
    return this.lp.objective;
  }

  /** Adds a pattern, less what it has beyond the demand. False if that is nothing new. */
  add({ bin, items, amounts }: Load): boolean {
    const wanted = items
      .map((item, at) => ({ item, amount: Math.min(amounts[at]!, this.demand[item.id]!) }))
      .filter(({ amount }) => amount > 0)
      .sort((a, b) => a.item.id - b.item.id);
    const key = `${bin.id} ${wanted.map(({ item, amount }) => `${item.id}:${amount}`)}`;
    this.budget.steps += 40 + items.length * 20;
    if (wanted.length === 0 || this.seen.has(key) || !this.bins.includes(bin)) return false;
    this.seen.add(key);
    const pattern = Load.of(bin, new Map(wanted.map(({ item, amount }) => [item, amount])));
    const charged = bin.charges.map(({ limit, amount }) => ({ amount, ...this.limitRows.get(limit)! }));
    this.patterns.push(pattern);
    this.lp.add({
      cost: bin.cost,
      rows: [...pattern.items.map(({ id }) => this.rowOf[id]!), ...charged.map(({ row }) => row)],
      values: [...pattern.amounts, ...charged.map(({ amount, unit }) => -amount / unit)],
    });
    return true;
  }

  /** Solves, and adds patterns until no better one is found or the step count is `until`. False if the LP failed. */
  improve(until: number): boolean {
    while (this.solve()) {
      if (!this.budget.allows(until)) return true;
      const found = this.sweep(this.promising, 0) || this.sweep(this.bins, 0) || this.sweep(this.bins, BRANCH_STEPS);
      if (!found) return true;
    }
    return false;
  }

  /** The patterns in use, each with its amount. */
  solution(): { pattern: Load; amount: number }[] {
    return [...this.lp.amounts()].map(([column, amount]) => ({ pattern: this.patterns[column]!, amount }));
  }

  private solve(): boolean {
    const { lp, prices } = this;
    const before = lp.work;
    const solved = lp.solve();
    this.budget.steps += (lp.work - before) / 5;
    for (const [row, { id }] of this.items.entries()) prices.values[id] = Math.max(lp.duals[row]!, 0);
    for (const [limit, { row, unit }] of this.limitRows) prices.tolls[limit] = Math.max(lp.duals[row]!, 0) / unit;
    return solved;
  }

  /** Looks in each bin for a pattern that is worth more than it costs. Whether it found any. */
  private sweep(bins: readonly Bin[], branchSteps: number): boolean {
    const { knapsack, prices } = this;
    const valued = this.items.filter(({ id }) => prices.values[id]! > 0);
    this.promising = bins.filter((bin) => {
      const cost = (bin.cost + tollOn(bin.charges, prices.tolls)) * (1 + MIN_GAIN);
      knapsack.offer(new Load(bin), valued, prices.values, this.demand);
      if (branchSteps > 0) branchAndBound(knapsack, cost, branchSteps);
      else knapsack.shake(0, this.budget.below(3)).fill();
      return knapsack.value > cost && this.add(knapsack.load());
    });
    return this.promising.length > 0;
  }

  /** The pattern that holds the item, and no other, most cheaply. */
  private addAlone(item: Item): void {
    const most = (bin: Bin): number => Math.min(mostOf(item, bin), this.demand[item.id]!);
    let best: Bin | undefined;
    for (const bin of this.bins)
      if (most(bin) > 0 && (!best || bin.cost / most(bin) < best.cost / most(best))) best = bin;
    this.budget.steps += this.bins.length * 4;
    if (best) this.add(new Load(best, [item], [most(best)]));
  }
}
