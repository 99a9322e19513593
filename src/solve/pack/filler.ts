import type { Budget } from "../budget.js";
import { memo } from "../memo.js";
import { has } from "../problem/bits.js";
import { Knapsack } from "./knapsack.js";
import type { Bin, Item, Load, Packing } from "./packing.js";

/** A node is filled from at most this many items at a time, which keeps the work linear in the pods. */
const WINDOW = 128;

/** Fills nodes from the items that are left, the most valuable first. */
export class Filler {
  private readonly knapsack: Knapsack;
  private ranked: readonly Item[] = [];
  private values: Float64Array = new Float64Array(0);
  private readonly suited = new Map<Bin, Item[]>();

  constructor(
    packing: Packing,
    private readonly budget: Budget,
  ) {
    this.knapsack = new Knapsack(packing, budget);
  }

  /** `values` are by item id. */
  rank(items: readonly Item[], values: Float64Array): this {
    this.values = values;
    this.ranked = items.toSorted((a, b) => values[b.id]! - values[a.id]! || a.id - b.id);
    this.suited.clear();
    this.budget.steps += items.length * 20;
    return this;
  }

  /** Adds to the load, and takes what it adds from `left`. */
  fill(load: Load, left: Int32Array): Load {
    const suit = (): Item[] =>
      this.ranked.filter((item) => left[item.id]! > 0 && has(item.bins, load.bin.id) && load.hasRoomFor(item));
    let items = load.bin.running || load.items.length > 0 ? suit() : memo(this.suited, load.bin, suit);
    for (;;) {
      const window = this.windowOf(items, left);
      const before = new Map(load.items.map((item, index) => [item, load.amounts[index]!]));
      const added = this.knapsack.offer(load, window, this.values, left).fill().value > 0;
      this.knapsack.pour(load);
      for (const [index, item] of load.items.entries())
        left[item.id]! -= load.amounts[index]! - (before.get(item) ?? 0);
      if (!added || items.length <= WINDOW || !window.every((item) => left[item.id] === 0 || !load.admits(item)))
        return load;
      items = items.filter((item) => left[item.id]! > 0 && load.admits(item));
    }
  }

  /** The most valuable items, and an even sample of the rest. */
  private windowOf(items: Item[], left: Int32Array): Item[] {
    if (items.length <= WINDOW) return items.filter(({ id }) => left[id]! > 0);
    const window: Item[] = [];
    let at = 0;
    for (; at < items.length && window.length < WINDOW / 3; at++) if (left[items[at]!.id]! > 0) window.push(items[at]!);
    const stride = Math.max((items.length - at) / (WINDOW - window.length), 1);
    for (let next = at + this.budget.random() * stride; next < items.length; next += stride) {
      const item = items[Math.floor(next)]!;
      if (left[item.id]! > 0) window.push(item);
    }
    return window;
  }
}
