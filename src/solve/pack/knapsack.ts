import { has } from "../problem/bits.js";
import { type DeviceLoad, plusLoad } from "../problem/device-room.js";
import type { StepBudget } from "../step-budget.js";
import { BinLoad } from "./load.js";
import { type Bin, capRoom, type Item, isWithinRoom, type Packing, sizeIdsOf } from "./packing.js";

/** An exchange is sought for about this many of the chosen items. */
const MAX_OUTS = 32;
/** The share of its value that a choice may lose in one step of a wander. */
const WANDER_LOSS = 0.003;
/** These keep a quotient of room and size a finite number where either is 0. */
const TINY = 1e-9;
const MAX_AMOUNT = 2 ** 31;
/** A gain smaller than this share of a value is rounding. */
export const NOISE = 1e-9;

/**
 * Chooses the items of most value for one node. Its arrays are by an item's index in `items`, and are kept from one
 * node to the next.
 */
export class Knapsack {
  /** Only the first `count` are on offer. */
  readonly items: Item[] = [];
  count = 0;
  readonly dimensions: number;
  /** The total value of the chosen items. */
  value = 0;
  /** The room that the chosen items leave, by dimension. */
  readonly room: Float64Array;
  bin!: Bin;
  sizes = new Float64Array(0);
  values = new Float64Array(0);
  taken = new Int32Array(0);
  stock = new Int32Array(0);
  private open = new Int32Array(0);
  /** For each size among the open items: its amounts in the two scarcest dimensions, and the most that one is worth. */
  private scarce = new Float64Array(0);
  /** The open items of each of those sizes, as linked lists of indices that end in -1. */
  private heads = new Int32Array(0);
  private links = new Int32Array(0);
  private kinds = 0;
  private sizeIds = new Int32Array(0);
  private readonly sizeIdOf: Int32Array;
  /** By size id, its place in `heads` while those are being listed, and else -1. */
  private readonly kindOf: Int32Array;
  private first = 0;
  private second = 0;
  private readonly scarcity: Float64Array;
  private readonly counts: Int32Array;
  /** By item id, the number of the last offer that began with it in the node. */
  private readonly aboard: Int32Array;
  private offers = 0;
  /** The chosen items' claims. */
  private devices: DeviceLoad | undefined = undefined;

  constructor(
    packing: Packing,
    readonly budget: StepBudget,
  ) {
    this.dimensions = packing.dimensions;
    this.room = new Float64Array(packing.dimensions);
    this.scarcity = new Float64Array(packing.dimensions);
    this.counts = new Int32Array(packing.counters);
    this.aboard = new Int32Array(packing.items.length);
    this.sizeIdOf = sizeIdsOf(packing);
    this.kindOf = new Int32Array(packing.items.length).fill(-1);
  }

  /** Starts from `load`, whose items may be exchanged for the candidates. `values` and `left` are by item id. */
  offer(load: BinLoad, candidates: readonly Item[], values: Float64Array, left: Int32Array): this {
    const { bin } = load;
    const most = load.items.length + candidates.length;
    if (most > this.values.length) this.grow(most * 2);
    this.bin = bin;
    this.count = 0;
    this.value = 0;
    this.room.set(bin.room);
    this.devices = undefined;
    this.offers++;
    for (let index = 0; index < load.items.length; index++) {
      const item = load.items[index]!;
      this.aboard[item.id] = this.offers;
      this.list(item, values[item.id]!, left[item.id]! + load.amounts[index]!);
    }
    for (let index = 0; index < candidates.length; index++) {
      const item = candidates[index]!;
      if (left[item.id]! <= 0 || this.aboard[item.id] === this.offers) continue;
      if (has(item.bins, bin.id) && isWithinRoom(item.size, bin.room))
        this.list(item, values[item.id]!, left[item.id]!);
    }
    for (let index = 0; index < load.items.length; index++) this.take(index, load.amounts[index]!);
    this.budget.steps += 20 + most * 3;
    return this;
  }

  /** The chosen items, as a load of the bin. */
  load(): BinLoad {
    const items: Item[] = [];
    const amounts: number[] = [];
    for (let index = 0; index < this.count; index++) {
      if (this.taken[index] === 0) continue;
      items.push(this.items[index]!);
      amounts.push(this.taken[index]!);
    }
    this.budget.steps += 30 + this.count;
    return new BinLoad(this.bin, items, amounts);
  }

  /** Finds a good choice quickly, by greedy additions and exchanges. */
  fill(): this {
    this.topUp();
    for (let swaps = 0; swaps < this.budget.limits.swaps && this.swap(); swaps++) this.topUp();
    return this;
  }

  /** Shakes and fills again for up to `steps`, and goes back whenever that loses, until the choice is worth over `goal`. */
  wander(goal: number, steps: number): void {
    const { budget, taken, count } = this;
    const kept = taken.slice(0, count);
    for (const until = budget.steps + steps; this.value <= goal && budget.steps < until; budget.steps += count) {
      const before = this.value;
      for (let index = 0; index < count; index++)
        if (taken[index]! > 0 && budget.random() < 0.4) this.take(index, -1 - budget.below(taken[index]!));
      const keeps = this.shake(0, 1 + budget.below(3)).fill().value >= before * (1 - WANDER_LOSS);
      for (let index = 0; index < count; index++) {
        if (keeps) kept[index] = taken[index]!;
        else if (kept[index] !== taken[index]) this.take(index, kept[index]! - taken[index]!);
      }
    }
  }

  /** Takes out up to `outs` items and puts in up to `ins`, at random, so that `fill` ends somewhere else. */
  shake(outs: number, ins: number): this {
    const count = this.count;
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
    const { caps, devices } = this.items[index]!;
    for (let at = 0; at < caps.length; at++) {
      const { counter, limit, own, guard } = caps[at]!;
      if (guard < 0 || counts[guard]! > 0) most = Math.min(most, capRoom(limit - counts[counter]!, own));
    }
    return devices && this.bin.devices ? this.bin.devices.most(this.devices, devices, most) : most;
  }

  /** The share of all that is on offer which the room that is left would hold. */
  shareThatFits(): number {
    const { dimensions, sizes, stock, room, count } = this;
    let share = 1;
    for (let at = 0; at < dimensions; at++) {
      let total = 0;
      for (let index = 0; index < count; index++) total += stock[index]! * sizes[index * dimensions + at]!;
      if (total > 0) share = Math.min(share, room[at]! / total);
    }
    return share;
  }

  /** Adds an item to the choice. A negative amount takes it out. */
  take(index: number, amount: number): void {
    const { dimensions, sizes, room } = this;
    for (let at = 0; at < dimensions; at++) room[at]! -= amount * sizes[index * dimensions + at]!;
    const { counts, devices } = this.items[index]!;
    if (devices && this.bin.devices) this.devices = plusLoad(this.devices, devices, amount);
    for (let at = 0; at < counts.length; at++) this.counts[counts[at]!.counter]! += amount * counts[at]!.amount;
    this.taken[index]! += amount;
    this.value += amount * this.values[index]!;
  }

  /** The item's size at a price for each dimension. Never zero. */
  weigh(index: number, prices: Float64Array): number {
    let weight = 0;
    for (let at = 0; at < this.dimensions; at++) weight += this.sizes[index * this.dimensions + at]! * prices[at]!;
    return weight || Number.MIN_VALUE;
  }

  /** Whether an empty node runs out of room for the item before anything else stops it. */
  isPlentiful(index: number): boolean {
    const { caps, counts, devices } = this.items[index]!;
    return !(devices && this.bin.devices) && caps.length + counts.length === 0 && this.most(index) < this.stock[index]!;
  }

  /** Whether an item is no larger than another, and worth no less. */
  beats(index: number, other: number): boolean {
    const { dimensions, sizes, values } = this;
    if (values[index]! < values[other]!) return false;
    for (let at = 0; at < dimensions; at++)
      if (sizes[index * dimensions + at]! > sizes[other * dimensions + at]!) return false;
    return true;
  }

  private list(item: Item, value: number, stock: number): void {
    const index = this.count++;
    this.items[index] = item;
    for (let at = 0; at < this.dimensions; at++) this.sizes[index * this.dimensions + at] = item.size[at]!;
    this.values[index] = value;
    this.sizeIds[index] = this.sizeIdOf[item.id]!;
    this.stock[index] = stock;
    this.taken[index] = 0;
    for (let at = 0; at < item.caps.length; at++) {
      const { counter, guard } = item.caps[at]!;
      this.counts[counter] = this.bin.counts.get(counter) ?? 0;
      if (guard >= 0) this.counts[guard] = this.bin.counts.get(guard) ?? 0;
    }
  }

  /** Lists in `open` the items of which some are not chosen, and gives their number. */
  private listOpen(): number {
    let count = 0;
    for (let index = 0; index < this.count; index++)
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

  /** Exchanges one or two of a chosen item for as many of another as then fit, wherever that gains. Whether it did. */
  private swap(): boolean {
    const { taken, count } = this;
    const open = this.listOpen();
    if (open === 0) return false;
    this.listScarce(open);
    let chosen = 0;
    for (let index = 0; index < count; index++) if (taken[index]! > 0) chosen++;
    const stride = Math.ceil(chosen / MAX_OUTS);
    const before = this.value;
    for (let out = 0, skips = stride > 1 ? this.budget.below(stride) : 0; out < count; out++) {
      if (taken[out] === 0 || skips-- > 0) continue;
      skips = stride - 1;
      if (!this.exchange(out, 1, open) && taken[out]! > 1) this.exchange(out, 2, open);
    }
    this.budget.steps += count;
    return this.value > before * (1 + NOISE);
  }

  /** Finds the two dimensions with least left, and lists the open items by size. */
  private listScarce(open: number): void {
    const { room, dimensions, bin } = this;
    let first = 0;
    let second = 0;
    let least = Infinity;
    let next = Infinity;
    for (let at = 0; at < dimensions; at++) {
      const left = bin.room[at]! > 0 ? room[at]! / bin.room[at]! : Infinity;
      if (left < least) {
        second = first;
        next = least;
        first = at;
        least = left;
      } else if (left < next) {
        second = at;
        next = left;
      }
    }
    this.first = first;
    this.second = second;
    this.listKinds(open);
  }

  private listKinds(open: number): void {
    const { dimensions, sizes, scarce, heads, links, kindOf, sizeIds } = this;
    let kinds = 0;
    for (let position = 0; position < open; position++) {
      const index = this.open[position]!;
      let kind = kindOf[sizeIds[index]!]!;
      if (kind < 0) {
        kind = kinds++;
        kindOf[sizeIds[index]!] = kind;
        heads[kind] = -1;
        scarce[kind * 3] = sizes[index * dimensions + this.first]!;
        scarce[kind * 3 + 1] = sizes[index * dimensions + this.second]!;
        scarce[kind * 3 + 2] = 0;
      }
      scarce[kind * 3 + 2] = Math.max(scarce[kind * 3 + 2]!, this.values[index]!);
      links[index] = heads[kind]!;
      heads[kind] = index;
    }
    for (let kind = 0; kind < kinds; kind++) kindOf[sizeIds[heads[kind]!]!] = -1;
    this.kinds = kinds;
  }

  /** Of equal gains, the item that was listed first wins. */
  private exchange(out: number, outs: number, open: number): boolean {
    const { scarce, values, links, kinds } = this;
    let bar = outs * values[out]! + this.value * NOISE;
    this.take(out, -outs);
    const one = this.room[this.first]!;
    const other = this.room[this.second]!;
    let best = -1;
    let amount = outs;
    for (let kind = 0; kind < kinds; kind++) {
      const size = scarce[kind * 3]!;
      const otherSize = scarce[kind * 3 + 1]!;
      const top = scarce[kind * 3 + 2]!;
      if (size > one || otherSize > other || top * one < bar * size || top * other < bar * otherSize) continue;
      const fitting = Math.floor(Math.min((one + TINY) / size, (other + TINY) / otherSize, MAX_AMOUNT));
      if (fitting * top < bar) continue;
      for (let index = this.heads[kind]!; index >= 0; index = links[index]!) {
        const most = fitting * values[index]! < bar ? 0 : this.most(index);
        const gain = most * values[index]!;
        if (gain < bar || (gain === bar && index > best)) continue;
        bar = gain;
        best = index;
        amount = most;
      }
    }
    if (best < 0) best = out;
    this.take(best, amount);
    this.budget.steps += open / 2 + 6;
    return best !== out;
  }

  /** How many of the item would fit by size alone, whatever its caps. */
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
    this.scarce = new Float64Array(length * 3);
    this.heads = new Int32Array(length);
    this.links = new Int32Array(length);
    this.sizeIds = new Int32Array(length);
  }
}
