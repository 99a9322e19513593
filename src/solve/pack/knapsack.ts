import type { Budget } from "../budget.js";
import { has } from "../problem/bits.js";
import { Load } from "./load.js";
import { type Bin, capRoom, type Item, isWithinRoom, type Packing } from "./packing.js";

const MAX_SWAPS = 12;
/** A gain smaller than this share of a value is rounding. */
export const NOISE = 1e-9;

/**
 * Chooses the items of most value for one node. Its arrays are by an item's index in `items`, and are kept from one
 * node to the next.
 */
export class Knapsack {
  readonly items: Item[] = [];
  readonly dimensions: number;
  /** Of what is chosen. */
  value = 0;
  /** What the choice leaves. */
  readonly room: Float64Array;
  bin!: Bin;
  sizes = new Float64Array(0);
  values = new Float64Array(0);
  taken = new Int32Array(0);
  private stock = new Int32Array(0);
  private open = new Int32Array(0);
  private readonly scarcity: Float64Array;
  private readonly counts: Int32Array;
  /** By item id, the number of the last offer that began with it in the node. */
  private readonly aboard: Int32Array;
  private offers = 0;

  constructor(
    packing: Packing,
    readonly budget: Budget,
  ) {
    this.dimensions = packing.dimensions;
    this.room = new Float64Array(packing.dimensions);
    this.scarcity = new Float64Array(packing.dimensions);
    this.counts = new Int32Array(packing.tallies);
    this.aboard = new Int32Array(packing.items.length);
  }

  /** Starts from `load`, whose items may be exchanged for the candidates. `values` and `left` are by item id. */
  offer(load: Load, candidates: readonly Item[], values: Float64Array, left: Int32Array): this {
    const { bin } = load;
    const most = load.items.length + candidates.length;
    if (most > this.values.length) this.grow(most * 2);
    this.bin = bin;
    this.items.length = 0;
    this.value = 0;
    this.room.set(bin.room);
    this.offers++;
    for (const [index, item] of load.items.entries()) {
      this.aboard[item.id] = this.offers;
      this.list(item, values[item.id]!, left[item.id]! + load.amounts[index]!);
    }
    for (const item of candidates) {
      if (left[item.id]! <= 0 || this.aboard[item.id] === this.offers) continue;
      if (has(item.bins, bin.id) && isWithinRoom(item.size, bin.room))
        this.list(item, values[item.id]!, left[item.id]!);
    }
    for (let index = 0; index < load.items.length; index++) this.take(index, load.amounts[index]!);
    this.budget.steps += 20 + most * 3;
    return this;
  }

  /** What is chosen. */
  load(): Load {
    const items: Item[] = [];
    const amounts: number[] = [];
    for (let index = 0; index < this.items.length; index++) {
      if (this.taken[index] === 0) continue;
      items.push(this.items[index]!);
      amounts.push(this.taken[index]!);
    }
    this.budget.steps += 30 + this.items.length;
    return new Load(this.bin, items, amounts);
  }

  /** A good choice, quickly. */
  fill(): this {
    this.topUp();
    for (let swaps = 0; swaps < MAX_SWAPS && this.swap(); swaps++) this.topUp();
    return this;
  }

  /** Takes out up to `outs` items and puts in up to `ins`, at random, so that `fill` ends somewhere else. */
  shake(outs: number, ins: number): this {
    const count = this.items.length;
    for (let tries = 0, done = 0; done < outs && tries < 3 * outs && count > 0; tries++) {
      const index = this.budget.below(count);
      if (this.taken[index] === 0) continue;
      this.take(index, -1);
      done++;
    }
    for (let tries = 0; tries < ins && count > 0; tries++) {
      const index = this.budget.below(count);
      if (this.most(index) > 0) this.take(index, 1);
    }
    return this;
  }

  /** How many more of an item can come in. */
  most(index: number): number {
    const { dimensions, sizes, room, counts } = this;
    let most = this.stock[index]! - this.taken[index]!;
    for (let at = 0; at < dimensions; at++) {
      const size = sizes[index * dimensions + at]!;
      if (size > room[at]!) return 0;
      if (size * most > room[at]!) most = Math.floor(room[at]! / size);
    }
    const { caps } = this.items[index]!;
    for (let at = 0; at < caps.length; at++) {
      const { tally, limit, own, guard } = caps[at]!;
      if (guard < 0 || counts[guard]! > 0) most = Math.min(most, capRoom(limit - counts[tally]!, own));
    }
    return most;
  }

  /** A negative amount takes items out. */
  take(index: number, amount: number): void {
    const { dimensions, sizes, room } = this;
    for (let at = 0; at < dimensions; at++) room[at]! -= amount * sizes[index * dimensions + at]!;
    const { counts } = this.items[index]!;
    for (let at = 0; at < counts.length; at++) this.counts[counts[at]!.tally]! += amount * counts[at]!.amount;
    this.taken[index]! += amount;
    this.value += amount * this.values[index]!;
  }

  /** The item's size at a price for each dimension. Never zero. */
  weigh(index: number, prices: Float64Array): number {
    let weight = 0;
    for (let at = 0; at < this.dimensions; at++) weight += this.sizes[index * this.dimensions + at]! * prices[at]!;
    return weight || Number.MIN_VALUE;
  }

  private list(item: Item, value: number, stock: number): void {
    const index = this.items.push(item) - 1;
    for (let at = 0; at < this.dimensions; at++) this.sizes[index * this.dimensions + at] = item.size[at]!;
    this.values[index] = value;
    this.stock[index] = stock;
    this.taken[index] = 0;
    for (const { tally, guard } of item.caps) {
      this.counts[tally] = this.bin.counts.get(tally) ?? 0;
      if (guard >= 0) this.counts[guard] = this.bin.counts.get(guard) ?? 0;
    }
  }

  /** Lists in `open` the items of which some are not chosen, and gives their number. */
  private listOpen(): number {
    let count = 0;
    for (let index = 0; index < this.items.length; index++)
      if (this.taken[index]! < this.stock[index]!) this.open[count++] = index;
    return count;
  }

  /** Adds the item with the most value for its share of what is left, so that all dimensions run out together. */
  private topUp(): void {
    const { open, values, room, scarcity } = this;
    for (let count = this.listOpen(); count > 0; ) {
      for (let at = 0; at < room.length; at++) scarcity[at] = 1 / (room[at]! || 1);
      let best = -1;
      let bestYield = -1;
      this.budget.steps += count + 4;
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
      if (most > 0) this.take(open[best]!, Math.ceil(most / 4));
      if (most <= 1) open[best] = open[--count]!;
    }
  }

  /** Makes the best exchange of one or two of a chosen item for as many of another as then fit. */
  private swap(): boolean {
    const count = this.listOpen();
    if (count === 0) return false;
    const best = { gain: this.value * NOISE, out: -1, outs: 0, into: -1, intos: 0 };
    for (let out = 0; out < this.items.length; out++) {
      const most = Math.min(this.taken[out]!, 2);
      for (let outs = 1; outs <= most; outs++) {
        this.take(out, -1);
        this.findExchange(best, out, outs, count);
      }
      if (most > 0) this.take(out, most);
    }
    if (best.out < 0) return false;
    this.take(best.out, -best.outs);
    this.take(best.into, best.intos);
    return true;
  }

  private findExchange(best: Exchange, out: number, outs: number, count: number): void {
    const { open, values } = this;
    const lost = outs * values[out]!;
    for (let position = 0; position < count; position++) {
      const into = open[position]!;
      if (into === out || !this.fits(into)) continue;
      const intos = this.most(into);
      if (intos * values[into]! - lost <= best.gain) continue;
      best.gain = intos * values[into]! - lost;
      best.out = out;
      best.outs = outs;
      best.into = into;
      best.intos = intos;
    }
    this.budget.steps += count + 3;
  }

  /** By size alone. */
  private fits(index: number): boolean {
    const { dimensions, sizes, room } = this;
    for (let at = 0; at < dimensions; at++) if (sizes[index * dimensions + at]! > room[at]!) return false;
    return true;
  }

  private grow(length: number): void {
    this.sizes = new Float64Array(length * this.dimensions);
    this.values = new Float64Array(length);
    this.stock = new Int32Array(length);
    this.taken = new Int32Array(length);
    this.open = new Int32Array(length);
  }
}

interface Exchange {
  gain: number;
  out: number;
  outs: number;
  into: number;
  intos: number;
}
