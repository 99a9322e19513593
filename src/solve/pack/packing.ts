import { memo } from "../../model/memo.js";
import { type Bits, has } from "../problem/bits.js";
import type { DeviceLoad, DeviceRoom } from "../problem/device-room.js";
import type { LimitCharge } from "../problem/limits.js";

/** A kind of node that can be bought any number of times, or one running node. */
export interface Bin {
  readonly id: number;
  readonly running: boolean;
  readonly price: number;
  /** What the packing minimises: the price, and whatever else is held against a node. */
  readonly cost: number;
  readonly room: Float64Array;
  readonly site: number;
  readonly tier: number;
  /** The value of each counter before any item is in the bin. */
  readonly counts: ReadonlyMap<number, number>;
  /** What the bin takes from those limits that a plan could reach. */
  readonly charges: readonly LimitCharge[];
  /** Says which of the loads that are within its `room` its devices hold. */
  readonly devices?: DeviceRoom;
}

/** With the item in it, a bin's count of `counter` is at most `limit`. */
export interface ItemCap {
  readonly counter: number;
  readonly limit: number;
  /** What the item itself adds. */
  readonly own: number;
  /** Unless it is -1, the cap holds only where this counter is not zero. */
  readonly guard: number;
}

/** The range within which each domain's count of one group of pods may move. */
export interface Quota {
  readonly least: number;
  readonly most: number;
  /** No pod moves to a domain that has this many, so the domains stay more even than the rule demands. At most `most`. */
  readonly ceiling: number;
  /** The group's count in each domain, as the draft has it. */
  readonly counts: readonly number[];
}

/** Pods that are packed alike. Each is held to the bins of one tier, and of one domain if its rules need that. */
export interface Item {
  readonly id: number;
  readonly size: Float64Array;
  readonly count: number;
  /** The bins that it accepts, whatever their size. Items that accept the same share the object. */
  readonly bins: Bits;
  readonly counts: readonly { readonly counter: number; readonly amount: number }[];
  readonly caps: readonly ItemCap[];
  readonly domainChoice?: DomainChoice;
  readonly devices?: DeviceLoad;
}

interface DomainChoice {
  readonly quota: Quota;
  readonly domain: number;
  /** What the item becomes in each domain of its quota, its own included. */
  readonly siblings: readonly Item[];
  /** The same pods where the quota leaves them free to go to any of its domains. */
  readonly anywhere?: Item;
}

/** Vector bin packing with priced bins: all that is left of a problem once its topology is settled. */
export interface Packing {
  readonly dimensions: number;
  readonly counters: number;
  readonly items: readonly Item[];
  /** The bins for sale, cheapest first. Their ids come before those of the running ones. */
  readonly binTypes: readonly Bin[];
  readonly running: readonly Bin[];
  readonly headroom: readonly number[];
  /** Whether an item may stand for the pods of many workloads. */
  readonly isAggregate?: boolean;
}

const sizeIds = new WeakMap<readonly Item[], Int32Array>();

/** By item id, a number under the count of items that is equal for those of one size. */
export function sizeIdsOf({ items }: Packing): Int32Array {
  return memo(sizeIds, items, () => {
    const ids = new Map<string, number>();
    const known = new Map<Float64Array, number>();
    return new Int32Array(items.map(({ size }) => memo(known, size, () => memo(ids, size.join(), () => ids.size))));
  });
}

export function podsIn({ items }: Packing): number {
  return items.reduce((total, { count }) => total + count, 0);
}

/** What the item is in the bin: itself, its sibling in the bin's domain, or undefined if neither accepts the bin. */
export function itemOn({ id }: Bin, item: Item): Item | undefined {
  if (has(item.bins, id)) return item;
  const siblings = item.domainChoice?.siblings;
  for (let at = 0; siblings && at < siblings.length; at++) if (has(siblings[at]!.bins, id)) return siblings[at];
  return undefined;
}

/** How many of the item an empty bin holds. */
export function mostOf({ size, bins, caps, devices }: Item, bin: Bin): number {
  if (!has(bins, bin.id)) return 0;
  let most = Infinity;
  for (let at = 0; at < size.length; at++) if (size[at]! > 0) most = Math.min(most, bin.room[at]! / size[at]!);
  for (const { counter, limit, own, guard } of caps) {
    if (guard < 0) most = Math.min(most, capRoom(limit - (bin.counts.get(counter) ?? 0), own));
  }
  return devices && bin.devices ? bin.devices.most(undefined, devices, Math.floor(most)) : Math.floor(most);
}

/** Whether the caps hold on a node whose counters, with all its items, have these values. */
export function keepsCaps(caps: readonly ItemCap[], countOf: (counter: number) => number): boolean {
  for (const { counter, limit, guard } of caps)
    if (countOf(counter) > limit && (guard < 0 || countOf(guard) > 0)) return false;
  return true;
}

/** How many items that each add `own` fit under a cap with `free` left. */
export function capRoom(free: number, own: number): number {
  if (free < 0) return 0;
  return own > 0 ? Math.floor(free / own) : Infinity;
}

export function isWithinRoom(size: Float64Array, room: Float64Array): boolean {
  for (let at = 0; at < size.length; at++) if (size[at]! > room[at]!) return false;
  return true;
}

/** What `amounts` of the items, by item id, need in all. */
export function totalSize(dimensions: number, items: readonly Item[], amounts: ArrayLike<number>): Float64Array {
  const total = new Float64Array(dimensions);
  for (const { id, size } of items) for (let at = 0; at < dimensions; at++) total[at]! += size[at]! * amounts[id]!;
  return total;
}

/** What all that is left of the limits is worth. */
export function tollOnHeadroom(headroom: ArrayLike<number>, tolls: Float64Array): number {
  return tolls.reduce((total, toll, limit) => total + toll * Math.max(headroom[limit]!, 0), 0);
}

/** What a node's share of the limits is worth, at `tolls` for a unit of each. */
export function tollOn(charges: readonly LimitCharge[], tolls: ArrayLike<number>): number {
  let toll = 0;
  for (const { limit, amount } of charges) toll += amount * tolls[limit]!;
  return toll;
}

/** A node's cost, with the tolls on what it takes of the limits. */
export function outlayOn({ cost, charges }: Bin, tolls: ArrayLike<number>): number {
  return cost + tollOn(charges, tolls);
}
