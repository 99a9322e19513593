import { addTo } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Bits, has } from "../problem/bits.js";
import type { StepBudget } from "../step-budget.js";
import { type Bin, type Item, isWithinRoom, type Packing } from "./packing.js";

/** The part of an item's value that is its bulk, so that nothing is worthless where the LP finds room to spare. */
const BULK_SHARE = 0.03;
/** The hardest item is worth this much more than the easiest, so that the easy ones are kept for the gaps. */
const HARDNESS_BONUS = 0.02;
/** A capped item is urgent if its group needs this share of all nodes. */
const URGENT = 0.3;
/** An item that no bin for sale holds must stay on its running node. */
const STRANDED_BONUS = 1e4;

/** How hard each item is to place. */
export class Ranking {
  /** Hardest first: capped items by the nodes that they need, then those that are large or have few bins. */
  readonly order: readonly Item[];
  /** By item id, its size at typical prices. */
  readonly bulk: Float64Array;
  /** By item id, the share of the bins for sale that it accepts. */
  readonly breadth: Float64Array;
  /** By dimension, a typical price for one unit. */
  readonly unitPrices: Float64Array;
  /** How many nodes the plan is expected to have. */
  nodes = Infinity;
  /** By item id, how many nodes its caps call for. */
  private readonly nodesNeeded: Float64Array;
  private readonly bonus: Float64Array;
  /** The distinct sets of bins that items accept, and by dimension the size of the largest item. */
  private readonly accepted: readonly Bits[];
  private readonly largest: Float64Array;
  private readonly suited = new Map<string, readonly Item[]>();

  constructor(packing: Packing) {
    const { items, binTypes } = packing;
    const prices = typicalUnitPrices(packing);
    const breadths = new Map<Bits, number>();
    this.unitPrices = prices;
    this.bulk = Float64Array.from(items, ({ size }) => size.reduce((sum, amount, at) => sum + amount * prices[at]!, 0));
    this.breadth = Float64Array.from(items, ({ bins }) =>
      memo(breadths, bins, () => binTypes.filter(({ id }) => has(bins, id)).length / binTypes.length),
    );
    this.accepted = [...breadths.keys()];
    this.largest = prices.map((_, at) => items.reduce((most, { size }) => Math.max(most, size[at]!), 0));
    this.nodesNeeded = nodesNeededBy(items);
    const hardness = this.bulk.map((bulk, id) => bulk / (this.breadth[id]! + 0.05));
    this.order = items.toSorted(
      (a, b) => this.nodesNeeded[b.id]! - this.nodesNeeded[a.id]! || hardness[b.id]! - hardness[a.id]! || a.id - b.id,
    );
    this.bonus = new Float64Array(items.length);
    for (const [rank, { id, size, bins }] of this.order.entries()) {
      const sold =
        packing.running.length === 0 || binTypes.some((bin) => has(bins, bin.id) && isWithinRoom(size, bin.room));
      this.bonus[id] = sold ? 1 + HARDNESS_BONUS * (1 - rank / items.length) : STRANDED_BONUS;
    }
  }

  /** The items that an empty bin could take, hardest first. Most large bins take the same ones, and share the list. */
  suiting({ id, room }: Bin): readonly Item[] {
    const key = `${this.accepted.map((bins) => +has(bins, id))} ${this.largest.map((most, at) => Math.min(most, room[at]!))}`;
    return memo(this.suited, key, () =>
      this.order.filter(({ bins, size }) => has(bins, id) && isWithinRoom(size, room)),
    );
  }

  /** One of the items at random, most often one that few bins accept. */
  anchorAmong(items: readonly Item[], budget: StepBudget): Item {
    let anchor = items[budget.below(items.length)]!;
    for (let tries = 0; tries < 3; tries++) {
      const other = items[budget.below(items.length)]!;
      if (this.breadth[other.id]! < this.breadth[anchor.id]!) anchor = other;
    }
    return anchor;
  }

  isUrgent({ id }: Item): boolean {
    return this.nodesNeeded[id]! > URGENT * this.nodes;
  }

  /** The values by which nodes are filled: the LP's value of each item, raised a little for bulk and hardness. */
  fillValues(values: Float64Array): Float64Array {
    return values.map((value, id) => (value + BULK_SHARE * this.bulk[id]!) * this.bonus[id]!);
  }
}

/** For each dimension, the lower quartile of what a unit costs in bins bought for it alone. */
function typicalUnitPrices({ dimensions, binTypes }: Packing): Float64Array {
  return Float64Array.from({ length: dimensions }, (_, at) => {
    const offers = binTypes.filter(({ room }) => room[at]! > 0);
    const prices = Float64Array.from(offers, ({ cost, room }) => cost / room[at]!).sort();
    return prices[prices.length >> 2] ?? 0;
  });
}

/** By item id, how many nodes the tightest of its caps calls for, or 0 if that is only one. */
export function nodesNeededBy(items: readonly Item[]): Float64Array {
  const totals = new Map<number, number>();
  for (const { count, counts } of items)
    for (const { counter, amount } of counts) addTo(totals, counter, count * amount);
  return Float64Array.from(items, ({ caps }) => {
    const needed = Math.max(0, ...caps.map(({ counter, limit }) => (totals.get(counter) ?? 0) / Math.max(limit, 0.5)));
    return needed > 1 ? needed : 0;
  });
}
