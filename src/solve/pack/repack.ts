import { has } from "../problem/bits.js";
import { affords, spend } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import type { Estimate } from "./estimate.js";
import { Knapsack, NOISE } from "./knapsack.js";
import { BinLoad } from "./load.js";
import { type Bin, type Item, isWithinRoom, outlayOn, type Packing, tollOnHeadroom } from "./packing.js";
import type { QuotaCounts } from "./quota-counts.js";
import type { Ranking } from "./ranking.js";

/** The most items that one filling chooses from. */
const WINDOW = 64;
const BINS_TRIED = 3;
/** One new node may take this share of all that an attempt can afford to waste. */
const MOST_WASTE = 0.7;
/** A filling that wastes less than this share of its part of that is good enough. */
const LITTLE_WASTE = 0.5;

/** What the search knows of the items and bins. */
export type SearchGuide = Estimate & { readonly ranking: Ranking };

/** A few nodes whose items are to be placed for less (victims), and some others that may take or exchange items (helpers). */
export interface Neighbourhood {
  readonly victims: readonly BinLoad[];
  readonly helpers: readonly BinLoad[];
  /** What is left of the limits without the victims. */
  readonly headroom: Float64Array;
  /** The most that the nodes which replace the victims may cost. */
  readonly allowance: number;
}

/** Empties the victims, and then fills one node at a time as well as it can. */
export class Repacking {
  /** What the helpers have become, in their order, and then the new nodes. */
  private loads: BinLoad[] = [];
  private readonly headroom: Float64Array;
  /** What may still be spent. */
  private allowance = 0;
  /** The items with no place. Some may be used up. */
  private pool: Item[] = [];
  private readonly left: Int32Array;
  private readonly fillValues: Float64Array;
  private readonly values: Float64Array;
  private readonly knapsack: Knapsack;

  constructor(
    private readonly packing: Packing,
    private readonly guide: SearchGuide,
    private readonly domains: QuotaCounts,
    private readonly budget: StepBudget,
  ) {
    this.left = new Int32Array(packing.items.length);
    this.values = new Float64Array(packing.items.length);
    this.fillValues = guide.ranking.fillValues(guide.values);
    this.headroom = new Float64Array(packing.headroom.length);
    this.knapsack = new Knapsack(packing, budget);
  }

  /** The loads that take the place of both victims and helpers. */
  attempt({ victims, helpers, headroom, allowance }: Neighbourhood): BinLoad[] | undefined {
    for (const { id } of this.pool) this.left[id] = 0;
    this.pool = [];
    this.loads = [...helpers];
    this.headroom.set(headroom);
    this.allowance = allowance;
    for (const victim of victims) this.release(victim);
    this.budget.steps += 200;
    this.changeDomains();
    return this.housesAll() ? this.loads : undefined;
  }

  /** Moves a few waiting items towards one domain, where their quotas allow. */
  private changeDomains(): void {
    const { budget, domains } = this;
    const towards = budget.random();
    for (let tries = budget.below(2) * budget.below(6); tries > 0; tries--) {
      const item = this.pool[budget.below(this.pool.length)]!;
      const siblings = item.domainChoice?.siblings;
      const sibling = siblings?.[Math.floor(towards * siblings.length)];
      if (!sibling || !domains.allows(item, sibling)) continue;
      domains.move(item, sibling);
      this.left[item.id]!--;
      if (this.left[sibling.id]!++ === 0) this.pool.push(sibling);
      this.tidy();
    }
  }

  /** Lets the helpers take what they can, then buys the best filling again and again. Whether all found a place. */
  private housesAll(): boolean {
    this.exchange();
    for (let closing = this.closing(); this.pool.length > 0; closing = this.closing()) {
      if (closing && (closing.bin.cost < this.allowance * 0.999 || this.budget.random() < 0.3))
        return this.buy(closing);
      const spare = this.spare();
      const load = spare >= 0 ? this.bestFilling(spare) : undefined;
      if (!load) return closing !== undefined && this.buy(closing);
      this.buy(load);
    }
    return true;
  }

  /** Each node in turn exchanges items with the waiting ones, if that raises its value. */
  private exchange(): void {
    const { loads, knapsack, budget } = this;
    this.revalue();
    for (let index = 0; index < loads.length && this.pool.length > 0; index++) {
      const load = loads[index]!;
      const before = knapsack.offer(load, this.window(), this.values, this.left).value;
      if (knapsack.shake(budget.below(4), budget.below(2)).fill().value < before * (1 - NOISE)) continue;
      loads[index] = knapsack.load();
      this.release(load);
      loads[index]!.countInto(this.left, -1);
      this.tidy();
    }
  }

  /** Draws new values near the guide's, so that attempts differ and equal fillings can take each other's place. */
  private revalue(): void {
    const { random } = this.budget;
    const strength = random() ** 2;
    const tilt = this.guide.ranking.unitPrices.map((price) => price * strength * random() ** 2);
    const jitter = 0.2 * random() ** 3;
    const draw = ({ id, size }: Item): void => {
      let value = this.fillValues[id]!;
      for (let at = 0; at < size.length; at++) value += tilt[at]! * size[at]!;
      this.values[id] = value * (1 + jitter * random());
    };
    for (const { items } of [{ items: this.pool }, ...this.loads]) {
      for (const item of items) draw(item);
      this.budget.steps += items.length * 3;
    }
  }

  private bestFilling(spare: number): BinLoad | undefined {
    const anchor = this.guide.ranking.anchorAmong(this.pool, this.budget);
    let best: { load?: BinLoad; rate: number } = { rate: 0 };
    for (let tries = 0; tries < BINS_TRIED; tries++) {
      const bin = this.pickBin(anchor, this.allowance, spare * MOST_WASTE);
      if (!bin) continue;
      const load = this.filled(new BinLoad(bin));
      const rate = load.worth(this.values) / bin.cost;
      if (rate > best.rate) best = { load, rate };
      const waste = outlayOn(bin, this.guide.tolls) - load.worth(this.guide.values);
      if (waste < (LITTLE_WASTE * spare * bin.cost) / this.allowance) break;
    }
    this.budget.steps += this.packing.binTypes.length;
    return best.load?.inCheapestBin(this.packing.binTypes, this.headroom, best.load.bin.cost) ?? best.load;
  }

  /** A random bin for the item, most often a good one. */
  private pickBin(anchor: Item, maxCost: number, maxWaste: number): Bin | undefined {
    const { bins, leastWaste } = this.guide;
    let skips = Math.floor(this.budget.random() ** 3 * Math.min(bins.length, 40));
    let found: Bin | undefined;
    for (const bin of bins) {
      this.budget.steps++;
      if (bin.cost > maxCost || leastWaste[bin.id]! > maxWaste || !this.suits(bin, anchor)) continue;
      found = bin;
      if (skips-- === 0) break;
    }
    return found;
  }

  private suits(bin: Bin, { bins, size }: Item): boolean {
    return has(bins, bin.id) && isWithinRoom(size, bin.room) && affords(this.headroom, bin.charges);
  }

  /** The cheapest single node that holds all the waiting items. */
  private closing(): BinLoad | undefined {
    const { binTypes } = this.packing;
    if (this.pool.length === 0) return undefined;
    const amounts = this.pool.map(({ id }) => this.left[id]!);
    this.budget.steps += 30 + binTypes.length / 2 + amounts.length * 3;
    return new BinLoad(binTypes[0]!, [...this.pool], amounts).inCheapestBin(binTypes, this.headroom, this.allowance);
  }

  private filled(empty: BinLoad): BinLoad {
    const { knapsack, budget } = this;
    return knapsack.offer(empty, this.window(), this.values, this.left).shake(0, budget.below(3)).fill().load();
  }

  private window(): readonly Item[] {
    if (this.pool.length <= 4 * WINDOW) return this.pool;
    const start = this.budget.below(this.pool.length - 4 * WINDOW);
    return this.pool.slice(start, start + 4 * WINDOW);
  }

  /** What the attempt can afford to waste, since no node holds items that are worth more than its cost and tolls. */
  private spare(): number {
    const { values, tolls } = this.guide;
    const worth = this.pool.reduce((total, { id }) => total + values[id]! * this.left[id]!, 0);
    return this.allowance * (1 + NOISE) + tollOnHeadroom(this.headroom, tolls) - worth;
  }

  private buy(load: BinLoad): true {
    this.loads.push(load);
    load.countInto(this.left, -1);
    spend(this.headroom, load.bin.charges, 1);
    this.allowance -= load.bin.cost;
    this.tidy();
    return true;
  }

  private release(load: BinLoad): void {
    for (const item of load.items) if (this.left[item.id] === 0) this.pool.push(item);
    load.countInto(this.left, 1);
  }

  private tidy(): void {
    this.budget.steps += this.pool.length;
    this.pool = this.pool.filter(({ id }) => this.left[id]! > 0);
  }
}
