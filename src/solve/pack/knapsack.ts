import type { Budget } from "../budget.js";
import { Simplex } from "../lp/simplex.js";
import { capRoom, type Item, type Load, type Packing } from "./packing.js";

const MAX_SWAPS = 12;
/** A gain smaller than this share of a value is rounding. */
const NOISE = 1e-9;

/** Chooses the items that add the most value to one node. It keeps its arrays from one node to the next. */
export class Knapsack {
  /** Of what is chosen. */
  value = 0;
  private readonly dimensions: number;
  private items: readonly Item[] = [];
  private sizes = new Float64Array(0);
  private values = new Float64Array(0);
  private stock = new Int32Array(0);
  private taken = new Int32Array(0);
  private open = new Int32Array(0);
  private readonly room: Float64Array;
  private readonly scarcity: Float64Array;
  private readonly counts: Int32Array;

  constructor(
    packing: Packing,
    private readonly budget: Budget,
  ) {
    this.dimensions = packing.dimensions;
    this.room = new Float64Array(packing.dimensions);
    this.scarcity = new Float64Array(packing.dimensions);
    this.counts = new Int32Array(packing.tallies);
  }

  /** Starts on the room that is left in `load`. `values` and `stock` are by item id. */
  offer(load: Load, items: readonly Item[], values: ArrayLike<number>, stock: ArrayLike<number>): this {
    const { dimensions } = this;
    if (items.length > this.values.length) this.grow(items.length * 2);
    this.items = items;
    this.value = 0;
    for (let at = 0; at < dimensions; at++) this.room[at] = load.bin.room[at]! - load.used[at]!;
    for (let index = 0; index < items.length; index++) {
      const { id, size, caps } = items[index]!;
      for (let at = 0; at < dimensions; at++) this.sizes[index * dimensions + at] = size[at]!;
      this.values[index] = values[id]!;
      this.stock[index] = stock[id]!;
      this.taken[index] = 0;
      for (const { tally, guard } of caps) {
        this.counts[tally] = load.count(tally);
        if (guard >= 0) this.counts[guard] = load.count(guard);
      }
    }
    this.budget.steps += items.length * 2;
    return this;
  }

  /** Puts what is chosen in the load. */
  pour(load: Load): Load {
    for (let index = 0; index < this.items.length; index++)
      if (this.taken[index]! > 0) load.add(this.items[index]!, this.taken[index]!);
    return load;
  }

  /** A good choice, quickly. */
  fill(): this {
    this.topUp();
    for (let swaps = 0; swaps < MAX_SWAPS && this.swap(); swaps++) this.topUp();
    return this;
  }

  /** Unit prices of the dimensions at which no item is worth more than its room costs, and that cost least. */
  unitPrices(): Float64Array | undefined {
    const { dimensions, room, sizes, values } = this;
    const rows = Array.from(room, (_, at) => at);
    const lp = new Simplex(
      rows.map(() => -1),
      1e30,
    );
    for (let index = 0; index < this.items.length; index++) {
      lp.add({
        cost: -values[index]!,
        rows,
        values: rows.map((at) => -sizes[index * dimensions + at]! / (room[at]! || 1)),
      });
    }
    this.budget.steps += this.items.length * 20;
    return lp.solve() ? lp.duals.map((dual, at) => Math.max(dual, 0) / (room[at]! || 1)) : undefined;
  }

  /**
   * Looks by branch and bound, for up to `steps`, for a choice worth more than both the present one and `atLeast`.
   * Gives a value that no choice is over.
   */
  search(atLeast: number, steps: number): number {
    const count = this.items.length;
    let best = this.taken.slice(0, count);
    let bestValue = Math.max(this.value, atLeast);
    for (let index = 0; index < count; index++) this.take(index, -best[index]!);
    const prices = this.unitPrices() ?? this.room.map((amount) => 1 / (amount || 1));
    const weights = Float64Array.from(best, (_, index) => this.weigh(index, prices));
    const order = Array.from(best, (_, index) => index).sort(
      (a, b) =>
        this.values[b]! / weights[b]! - this.values[a]! / weights[a]! || this.values[b]! - this.values[a]! || a - b,
    );
    const until = this.budget.steps + steps;
    // Each call gives the most that the part of its subtree that it had no time for could be worth.
    const visit = (from: number, weight: number): number => {
      if (this.value > bestValue * (1 + NOISE)) [best, bestValue] = [this.taken.slice(0, count), this.value];
      for (let position = from; position < count; position++) {
        const index = order[position]!;
        this.budget.steps++;
        if (this.most(index) < 1) continue;
        const ceiling = this.value + (weight * this.values[index]!) / weights[index]!;
        if (ceiling <= bestValue * (1 + NOISE)) break;
        if (this.budget.steps > until) return ceiling;
        this.take(index, 1);
        const unseen = visit(position, weight - weights[index]!);
        this.take(index, -1);
        if (unseen > 0) return ceiling;
      }
      return 0;
    };
    const unseen = visit(
      0,
      this.room.reduce((total, amount, at) => total + amount * prices[at]!, 0),
    );
    for (let index = 0; index < count; index++) this.take(index, best[index]!);
    return Math.max(unseen, bestValue) * (1 + 2 * NOISE);
  }

  private weigh(index: number, prices: Float64Array): number {
    let weight = 0;
    for (let at = 0; at < this.dimensions; at++) weight += this.sizes[index * this.dimensions + at]! * prices[at]!;
    return weight || Number.MIN_VALUE;
  }

  /** Adds the item with the most value for its share of what is left, so that all dimensions run out together. */
  private topUp(): void {
    const { open, values, room, scarcity } = this;
    let count = this.items.length;
    for (let index = 0; index < count; index++) open[index] = index;
    while (count > 0) {
      for (let at = 0; at < room.length; at++) scarcity[at] = 1 / (room[at]! || 1);
      let best = -1;
      let bestYield = -1;
      this.budget.steps += count;
      for (let position = 0; position < count; position++) {
        const index = open[position]!;
        if (!this.fits(index)) {
          open[position--] = open[--count]!;
          continue;
        }
        const gain = values[index]! / this.weigh(index, scarcity);
        if (gain > bestYield) {
          bestYield = gain;
          best = position;
        }
      }
      if (best < 0) return;
      const most = this.most(open[best]!);
      if (most < 1) open[best] = open[--count]!;
      else this.take(open[best]!, Math.ceil(most / 4));
    }
  }

  /** Makes the best exchange of one or two of a chosen item for as many of another as then fit. */
  private swap(): boolean {
    const count = this.items.length;
    const best = { gain: this.value * NOISE, out: -1, outs: 0, into: -1, intos: 0 };
    for (let out = 0; out < count; out++) {
      const most = Math.min(this.taken[out]!, 2);
      for (let outs = 1; outs <= most; outs++) {
        this.take(out, -1);
        for (let into = 0; into < count; into++) {
          if (into === out || !this.fits(into)) continue;
          const intos = this.most(into);
          const gain = intos * this.values[into]! - outs * this.values[out]!;
          if (gain > best.gain) Object.assign(best, { gain, out, outs, into, intos });
        }
        this.budget.steps += count;
      }
      if (most > 0) this.take(out, most);
    }
    if (best.out < 0) return false;
    this.take(best.out, -best.outs);
    this.take(best.into, best.intos);
    return true;
  }

  /** Caps aside. */
  private fits(index: number): boolean {
    const { dimensions, sizes, room } = this;
    for (let at = 0; at < dimensions; at++) if (sizes[index * dimensions + at]! > room[at]!) return false;
    return this.taken[index]! < this.stock[index]!;
  }

  /** How many more of an item can come in. */
  private most(index: number): number {
    const { dimensions, sizes, room, counts } = this;
    let most = this.stock[index]! - this.taken[index]!;
    for (let at = 0; at < dimensions; at++) {
      const size = sizes[index * dimensions + at]!;
      if (size > room[at]!) return 0;
      if (size * most > room[at]!) most = Math.floor(room[at]! / size);
    }
    for (const { tally, limit, own, guard } of this.items[index]!.caps) {
      if (guard < 0 || counts[guard]! > 0) most = Math.min(most, Math.floor(capRoom(limit - counts[tally]!, own)));
    }
    return most;
  }

  private take(index: number, amount: number): void {
    const { dimensions, sizes, room } = this;
    for (let at = 0; at < dimensions; at++) room[at]! -= amount * sizes[index * dimensions + at]!;
    for (const count of this.items[index]!.counts) this.counts[count.tally]! += amount * count.amount;
    this.taken[index]! += amount;
    this.value += amount * this.values[index]!;
  }

  private grow(length: number): void {
    this.sizes = new Float64Array(length * this.dimensions);
    this.values = new Float64Array(length);
    this.stock = new Int32Array(length);
    this.taken = new Int32Array(length);
    this.open = new Int32Array(length);
  }
}
