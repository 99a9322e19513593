import { addTo } from "../memo.js";
import { type Bits, has } from "../problem/bits.js";
import type { Charge } from "../problem/limits.js";

/** A kind of node that can be bought any number of times, or one running node. */
export interface Bin {
  readonly id: number;
  readonly running: boolean;
  readonly price: number;
  /** The price and the operator's cost for a node. */
  readonly cost: number;
  readonly room: Float64Array;
  readonly site: number;
  readonly tier: number;
  /** By tally, before any item is in it. */
  readonly counts: ReadonlyMap<number, number>;
  readonly charges: readonly Charge[];
}

/** With the item in it, a bin's count of `tally` is at most `limit`. */
export interface ItemCap {
  readonly tally: number;
  readonly limit: number;
  /** What the item itself adds. */
  readonly own: number;
  /** Unless it is -1, the cap holds only where this tally is not zero. */
  readonly guard: number;
}

/** How far the pods of one spread may be moved between its domains. */
export interface Quota {
  /** By site. */
  readonly domainOf: readonly number[];
  /** By domain: how many pods it may lose, and how many it may gain. */
  readonly spare: number[];
  readonly vacant: number[];
}

/** Pods that are packed alike. Each is held to the bins of one tier, and of one domain if its rules need that. */
export interface Item {
  readonly id: number;
  readonly size: Float64Array;
  readonly count: number;
  /** The bins that it accepts, whatever their size. Items that accept the same share the object. */
  readonly bins: Bits;
  readonly tier: number;
  readonly priority: number;
  /** Equal for the items of one class, which must be left out evenly. */
  readonly family: number;
  readonly counts: readonly { readonly tally: number; readonly amount: number }[];
  readonly caps: readonly ItemCap[];
  /** What it becomes in each domain of its quota. */
  readonly roaming?: {
    readonly quota: Quota;
    readonly domain: number;
    readonly siblings: readonly (Item | undefined)[];
  };
  /** What it becomes if its tier's limits leave it out. */
  readonly fallback?: Item;
}

/** Vector bin packing with priced bins: all that is left of a problem once its topology is settled. */
export interface Packing {
  readonly dimensions: number;
  readonly tallies: number;
  readonly items: readonly Item[];
  /** The bins for sale, cheapest first. */
  readonly shop: readonly Bin[];
  readonly running: readonly Bin[];
  readonly headroom: readonly number[];
}

/** How many of the item an empty bin holds. */
export function mostOf({ size, bins, caps }: Item, bin: Bin): number {
  if (!has(bins, bin.id)) return 0;
  let most = Infinity;
  for (let at = 0; at < size.length; at++) if (size[at]! > 0) most = Math.min(most, bin.room[at]! / size[at]!);
  for (const { tally, limit, own, guard } of caps) {
    if (guard < 0) most = Math.min(most, capRoom(limit - (bin.counts.get(tally) ?? 0), own));
  }
  return Math.floor(most);
}

/** How many items that each add `own` fit under a cap with `free` left. */
export function capRoom(free: number, own: number): number {
  if (free < 0) return 0;
  return own > 0 ? free / own : Infinity;
}

/** One node and what is in it. */
export class Load {
  readonly items: Item[] = [];
  /** Beside `items`. */
  readonly amounts: number[] = [];
  readonly used: Float64Array;
  private counts?: Map<number, number>;

  constructor(readonly bin: Bin) {
    this.used = new Float64Array(bin.room.length);
  }

  /** A negative amount takes items out. */
  add(item: Item, amount: number): void {
    const { items, amounts, used } = this;
    let index = items.indexOf(item);
    if (index < 0) {
      index = items.push(item) - 1;
      amounts.push(0);
    }
    amounts[index]! += amount;
    if (amounts[index] === 0) {
      items[index] = items.at(-1)!;
      amounts[index] = amounts.at(-1)!;
      items.pop();
      amounts.pop();
    }
    for (let at = 0; at < used.length; at++) used[at]! += amount * item.size[at]!;
    for (const count of item.counts) {
      this.counts ??= new Map();
      addTo(this.counts, count.tally, amount * count.amount);
    }
  }

  /** The same items in another bin, or a copy. */
  movedTo(bin: Bin): Load {
    const load = new Load(bin);
    for (let index = 0; index < this.items.length; index++) {
      load.items.push(this.items[index]!);
      load.amounts.push(this.amounts[index]!);
    }
    load.used.set(this.used);
    if (this.counts) load.counts = new Map(this.counts);
    return load;
  }

  /** Whether the item may come in, room aside, as `leaving` goes out. */
  admits(item: Item, leaving?: Item): boolean {
    if (!has(item.bins, this.bin.id)) return false;
    for (const { tally, limit, own, guard } of item.caps) {
      if (this.count(tally, leaving) + own > limit && (guard < 0 || this.count(guard, leaving) > 0)) return false;
    }
    return true;
  }

  hasRoomFor({ size }: Item): boolean {
    for (let at = 0; at < size.length; at++) if (this.used[at]! + size[at]! > this.bin.room[at]!) return false;
    return true;
  }

  /** Whether another bin of its site would do. */
  fitsIn(bin: Bin): boolean {
    if (bin.site !== this.bin.site) return false;
    for (let at = 0; at < this.used.length; at++) if (this.used[at]! > bin.room[at]!) return false;
    return this.items.every(({ bins }) => has(bins, bin.id));
  }

  count(tally: number, leaving?: Item): number {
    let count = (this.counts?.get(tally) ?? 0) + (this.bin.counts.get(tally) ?? 0);
    if (leaving) for (const own of leaving.counts) if (own.tally === tally) count -= own.amount;
    return count;
  }
}
