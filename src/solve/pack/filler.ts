import { memo } from "../../model/memo.js";
import type { StepBudget } from "../step-budget.js";
import { Knapsack } from "./knapsack.js";
import type { BinLoad } from "./load.js";
import type { Bin, Item, Packing } from "./packing.js";
import type { Ranking } from "./ranking.js";

/** A node is filled from a window of this many items, or this many for each pod that it holds, so the work stays linear. */
const WINDOW = 96;
const CHOICES_PER_PLACE = 5;
const MAX_WINDOW = 4096;
/** How far the shares that are left of two dimensions may differ, against the larger. */
const MAX_SKEW = 0.4;
const SEEDING_PASSES = 4;
/** In one pass, a node takes at most this many times its even share of an aggregate item. */
const MAX_SHARES = 3;

/** The items that suit a bin, hardest first. Those before `start` are used up. */
interface ItemQueue {
  items: readonly Item[];
  start: number;
  /** How many used-up items the windows have passed over. */
  wasted: number;
}

/** Fills nodes from the items that are left: the hard ones first, then whatever adds most value. */
export class Filler {
  /** What each item is worth in a node, by item id. */
  values: Float64Array;
  /** By dimension, the share of a node's room to use up, or 0 where there is plenty. */
  aims: Float64Array;
  /** The mean size of the items that are left, by dimension. */
  meanSize: Float64Array;
  private readonly knapsack: Knapsack;
  private readonly queues = new Map<Bin | undefined, ItemQueue>();

  constructor(
    private readonly packing: Packing,
    private readonly ranking: Ranking,
    private readonly left: Int32Array,
    private readonly budget: StepBudget,
  ) {
    this.knapsack = new Knapsack(packing, budget);
    this.values = ranking.bulk;
    this.aims = new Float64Array(packing.dimensions);
    this.meanSize = new Float64Array(packing.dimensions);
  }

  /** A fuller load in the same bin. `left` is as before when it returns. */
  fill(start: BinLoad): BinLoad {
    const { knapsack, left } = this;
    const queue = this.tidied(this.queueFor(start.bin));
    const width = this.widthFor(start.bin);
    let load = start;
    for (let more = true; more; ) {
      const window = this.windowOf(queue, width);
      knapsack.offer(load, window, this.values, left);
      const before = knapsack.value;
      if (!start.bin.running) this.seed();
      const fuller = knapsack.fill().load();
      load.countInto(left, 1);
      fuller.countInto(left, -1);
      load = fuller;
      // A large node can swallow most of a window, and has then had little choice.
      more = knapsack.value > before && window.filter(({ id }) => left[id] === 0).length > width / 2;
    }
    load.countInto(left, 1);
    start.countInto(left, -1);
    return load;
  }

  private widthFor({ room, running }: Bin): number {
    let places = Infinity;
    for (let at = 0; at < room.length; at++)
      if (this.meanSize[at]! > 0 && room[at]! > 0) places = Math.min(places, room[at]! / this.meanSize[at]!);
    return running ? WINDOW : Math.min(Math.max(Math.ceil(places) * CHOICES_PER_PLACE, WINDOW), MAX_WINDOW);
  }

  private queueFor(bin: Bin): ItemQueue {
    return memo(this.queues, bin.running ? undefined : bin, () => {
      this.budget.steps += this.ranking.order.length;
      return { items: bin.running ? this.ranking.order : this.ranking.suiting(bin), start: 0, wasted: 0 };
    });
  }

  /** Drops the items that are used up, once passing over them has cost as much as that does. */
  private tidied(queue: ItemQueue): ItemQueue {
    const isLeft = ({ id }: Item): boolean => this.left[id]! > 0;
    const { items } = queue;
    while (queue.start < items.length && !isLeft(items[queue.start]!)) queue.start++;
    if (queue.wasted > items.length) Object.assign(queue, { items: items.filter(isLeft), start: 0, wasted: 0 });
    return queue;
  }

  /** The hardest items, and an even sample of the rest. */
  private windowOf(queue: ItemQueue, width: number): Item[] {
    const { items } = queue;
    const window: Item[] = [];
    let at = queue.start;
    const whole = items.length - at <= width;
    for (; at < items.length && (whole || window.length < width / 2); at++)
      if (this.left[items[at]!.id]! > 0) window.push(items[at]!);
    const stride = Math.max((items.length - at) / (width / 2), 1);
    for (let next = at + this.budget.random() * stride; next < items.length; next += stride) {
      const item = items[Math.floor(next)]!;
      if (this.left[item.id]! > 0) window.push(item);
    }
    queue.wasted += 4 * (at - queue.start + width / 2 - window.length);
    this.budget.steps += at - queue.start + width;
    return window;
  }

  /**
   * Takes items in their order for as long as the room that is left keeps its proportions. Of aggregate ones it takes a
   * mix, or the first nodes would use up whole sizes, and the last have nothing to fill their gaps with.
   */
  private seed(): void {
    const { knapsack, ranking } = this;
    const share = this.packing.isAggregate ? MAX_SHARES * knapsack.shareThatFits() : undefined;
    let skew = 0;
    for (let pass = 0, added = true; added && pass < SEEDING_PASSES; pass++) {
      added = false;
      for (let index = 0; index < knapsack.count; index++) {
        const urgent = ranking.isUrgent(knapsack.items[index]!);
        let most = knapsack.most(index);
        if (share !== undefined && most > 1 && !urgent)
          most = Math.min(most, Math.ceil(share * knapsack.stock[index]! * this.likeness(index)));
        for (; most > 0; most--) {
          const after = this.skewWith(index);
          if (after > Math.max(skew, MAX_SKEW) && !urgent) break;
          knapsack.take(index, 1);
          skew = after;
          added = true;
        }
      }
      this.budget.steps += knapsack.count * 4;
    }
  }

  /** How near the item's proportions are to those of the room that is to be used up, from 0 to 1. */
  private likeness(index: number): number {
    const { sizes, dimensions, bin } = this.knapsack;
    let least = Infinity;
    let most = 0;
    for (let at = 0; at < dimensions; at++) {
      if (this.aims[at] === 0 || bin.room[at] === 0) continue;
      const share = sizes[index * dimensions + at]! / bin.room[at]! / this.aims[at]!;
      least = Math.min(least, share);
      most = Math.max(most, share);
    }
    return least > 0 && most > 0 ? least / most : 1;
  }

  /** With one more of the item, how far the scarcest dimension lags the one with most still to fill, from 0 to 1. */
  private skewWith(index: number): number {
    const { room, sizes, dimensions, bin } = this.knapsack;
    let least = 1;
    let most = 0;
    for (let at = 0; at < dimensions; at++) {
      if (bin.room[at] === 0) continue;
      const used = 1 - (room[at]! - sizes[index * dimensions + at]!) / bin.room[at]!;
      const toFill = 1 - used / (this.aims[at]! || 1);
      least = Math.min(least, toFill);
      if (this.aims[at]! > 0) most = Math.max(most, toFill);
    }
    return most > 0 ? (most - least) / most : 0;
  }
}
