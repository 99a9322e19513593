import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Bits, bitsWhere, both, either, has, isSubset } from "../problem/bits.js";
import { CapacityIndex } from "../problem/capacity-index.js";
import { gcd } from "../problem/gcd.js";
import { type Bin, type Item, type ItemCap, mostOf, type Packing, podsIn, totalSize } from "./packing.js";

/** Items that some rows of the covering LP always count together. */
export interface Cohort {
  readonly items: readonly Item[];
  readonly ids: Int32Array;
  /** By dimension, the size of each. */
  readonly sizes: readonly (readonly number[])[];
  /** By dimension, what those that are left need. */
  readonly demand: Float64Array;
}

/**
 * A weight for each of some items, and for each bin a weight that none of its loads is over. Any plan's nodes must
 * add up to the weight of all the items, which makes a row of the covering LP.
 */
export type Measure = { most(bin: Bin): number } & (
  | { readonly cohorts: readonly Cohort[]; readonly dimension: number }
  | { readonly cohorts?: undefined; readonly ids: Int32Array; readonly weights: readonly number[] }
);

/** Items that fit the same bins. */
interface ItemKind {
  readonly bins: Bits;
  readonly items: Item[];
}

/** Each set of bins makes a row for each dimension. More sets would cost more time than they tighten the LP. */
const MAX_BIN_SETS = 48;
/** Ratio rows are made for only this many sets of bins, and only for a problem with enough pods. */
const BLENDED_SETS = 5;
const MIN_PODS_TO_BLEND = 16;

interface Measures {
  /** One for each dimension of each set of bins, and one for each cap. */
  readonly measures: Measure[];
  readonly ratioMeasures: Measure[][];
  readonly cohorts: Cohort[];
}

/** The rows of the covering LP. */
export function measuresOf(packing: Packing): Measures {
  const { items } = packing;
  const kinds = kindsOf(packing, items);
  const sets = binSets(packing, kinds);
  const byMembership = groupBy(kinds, ({ bins }) => sets.map((set) => (isSubset(bins, set) ? 1 : 0)).join(""));
  const cohorts = [...byMembership].map(([membership, members]) => {
    const own = members.flatMap((kind) => kind.items);
    const demand = new Float64Array(packing.dimensions);
    const sizes = Array.from(demand, (_, at) => own.map(({ size }) => size[at]!));
    return { membership, items: own, ids: idsOf(own), sizes, demand };
  });
  const extents = new Map(
    cohorts.map((cohort) => [cohort, extentOf(cohort.items.map(({ size }) => pointExtent(size)))]),
  );
  const served = sets.map((set, index) => {
    const members = cohorts.filter(({ membership }) => membership[index] === "1");
    const visited = new Map<Bin, boolean>();
    const accepting = packing.running.length > 0 ? distinctBins(members.flatMap((cohort) => cohort.items)) : [];
    const isOpen = (bin: Bin): boolean =>
      bin.running ? memo(visited, bin, () => accepting.some((bins) => has(bins, bin.id))) : has(set, bin.id);
    return { members, isOpen };
  });
  const byDimension = served.flatMap(({ members, isOpen }) => {
    const extent = extentOf(members.map((cohort) => extents.get(cohort)!));
    return Array.from({ length: packing.dimensions }, (_, dimension): Measure => {
      return { cohorts: members, dimension, most: (bin) => (isOpen(bin) ? usable(bin.room, extent, dimension) : 0) };
    }).filter((_, dimension) => extent.largest[dimension]! > 0);
  });
  const subsets = served.slice(0, BLENDED_SETS).map(({ members, isOpen }) => {
    const own = ([] as Item[]).concat(...members.map((it) => it.items));
    return { items: own, ids: idsOf(own), isOpen };
  });
  const isBlended = podsIn(packing) >= MIN_PODS_TO_BLEND;
  const ratioMeasures = isBlended ? ratioMeasuresOf(packing, subsets) : [];
  return { measures: [...byDimension, ...capMeasures(kinds)], ratioMeasures, cohorts };
}

function idsOf(items: readonly Item[]): Int32Array {
  return new Int32Array(items.map(({ id }) => id));
}

function distinctBins(items: readonly Item[]): Bits[] {
  return [...new Set(items.map(({ bins }) => bins))];
}

function kindsOf({ binTypes, dimensions }: Packing, items: readonly Item[]): ItemKind[] {
  const capacities = Array.from(
    { length: dimensions },
    (_, at) => new CapacityIndex(new Float64Array(binTypes.map(({ room }) => room[at]!))),
  );
  const all = bitsWhere(binTypes.length, () => true);
  const kinds = new Map<string, ItemKind>();
  const known = new Map<Bits, Map<string, ItemKind>>();
  const kindOf = ({ size, bins: accepted }: Item): ItemKind => {
    const bins = capacities.reduce((bits, indexBy, at) => both(bits, indexBy.holding(size[at]!)), both(all, accepted));
    return memo(kinds, bins.join(), () => ({ bins, items: [] }));
  };
  for (const item of items) {
    let levels = "";
    for (let at = 0; at < dimensions; at++) levels += ` ${capacities[at]!.levelOf(item.size[at]!)}`;
    const alike = memo(known, item.bins, () => new Map());
    memo(alike, levels, () => kindOf(item)).items.push(item);
  }
  return [...kinds.values()];
}

/** All bins, then those that each selector and need of a device leaves, then those that the bulkiest kinds fit. */
function binSets({ binTypes, dimensions }: Packing, kinds: readonly ItemKind[]): Bits[] {
  const totals = new Float64Array(dimensions);
  for (const { items } of kinds)
    for (const { size, count } of items) for (let at = 0; at < dimensions; at++) totals[at]! += size[at]! * count;
  const bulkOf = ({ size, count }: Item): number =>
    count * size.reduce((bulk, amount, at) => (amount > 0 ? bulk + amount / totals[at]! : bulk), 0);
  const none = bitsWhere(binTypes.length, () => false);
  const coarse = new Map<Bits, Map<number, { bins: Bits; bulk: number; last?: ItemKind }>>();
  const fine = kinds.map((kind) => {
    let bulk = 0;
    for (const item of kind.items) {
      const needs = item.size.reduce((mask, amount, at) => (amount > 0 ? mask | (1 << at) : mask), 0);
      const set = memo(
        memo(coarse, item.bins, () => new Map()),
        needs,
        () => ({ bins: none, bulk: 0 }),
      );
      if (set.last !== kind) set.bins = either(set.bins, kind.bins);
      set.last = kind;
      const own = bulkOf(item);
      set.bulk += own;
      bulk += own;
    }
    return { bins: kind.bins, bulk };
  });
  const ranked = [[...coarse.values()].flatMap((sets) => [...sets.values()]), fine].flatMap((sets) =>
    sets.sort((a, b) => b.bulk - a.bulk).map(({ bins }) => bins),
  );
  const all = kinds.map(({ bins }) => bins).reduce(either, none);
  return [...new Map([all, ...ranked].map((bins) => [bins.join(), bins])).values()].slice(0, MAX_BIN_SETS);
}

/** By dimension, over some items: the least and largest size, and a number that divides every size. */
interface SizeRange {
  readonly least: Float64Array;
  readonly largest: Float64Array;
  readonly grain: Float64Array;
}

function pointExtent(size: Float64Array): SizeRange {
  return { least: size, largest: size, grain: size };
}

function extentOf(parts: readonly SizeRange[]): SizeRange {
  const [least, largest, grain] = [parts[0]!.least.slice(), parts[0]!.largest.slice(), parts[0]!.grain.slice()];
  for (const part of parts) {
    for (let at = 0; at < least.length; at++) {
      least[at] = Math.min(least[at]!, part.least[at]!);
      largest[at] = Math.max(largest[at]!, part.largest[at]!);
      grain[at] = gcd(part.grain[at]!, grain[at]!);
    }
  }
  return { least, largest, grain };
}

/** The most of one dimension that whole items can use. */
function usable(room: Float64Array, { least, largest, grain }: SizeRange, dimension: number): number {
  let most = Infinity;
  for (let at = 0; at < room.length; at++)
    if (least[at]! > 0) most = Math.min(most, Math.floor(room[at]! / least[at]!));
  const amount = room[dimension]!;
  return Math.min(amount - (amount % grain[dimension]!), most * largest[dimension]!);
}

/** For each cap, the items that carry it and count towards it: all together, and apart by the bins that they accept. */
function capMeasures(kinds: readonly ItemKind[]): Measure[] {
  const carried: (ItemCap & { item: Item; bins: Bits })[] = [];
  for (const { items, bins } of kinds)
    for (const item of items)
      for (const cap of item.caps) if (cap.own > 0 && cap.guard < 0) carried.push({ item, bins, ...cap });
  return [...groupBy(carried, ({ counter, limit }) => `${counter} ${limit}`).values()].flatMap((all) => {
    // Any one node meets such a row.
    if (all.reduce((total, { item, own }) => total + item.count * own, 0) <= all[0]!.limit) return [];
    const parts = [...groupBy(all, ({ item }) => item.bins).values()];
    return (parts.length > 1 ? [all, ...parts] : parts).map((members): Measure => {
      const { counter, limit } = members[0]!;
      const carriers = members.map(({ item }) => item);
      const forSale = [...new Set(members.map(({ bins }) => bins))].reduce(either);
      const most = (bin: Bin): number => {
        const isOpen = bin.running ? carriers.some((item) => mostOf(item, bin) > 0) : has(forSale, bin.id);
        return isOpen ? Math.max(limit - (bin.counts.get(counter) ?? 0), 0) : 0;
      };
      return { ids: idsOf(carriers), weights: members.map(({ own }) => own), most };
    });
  });
}

/** The items that only some bins take. */
interface ItemSubset {
  readonly items: readonly Item[];
  readonly ids: Int32Array;
  isOpen(bin: Bin): boolean;
}

const RATIOS = 6;
const MAX_DIMENSIONS = 3;
/** A dimension counts if it alone would cost this share of what the dearest one would. */
const DEAR = 0.25;
const SAMPLE = 64;

/**
 * Rows that keep the LP from taking all its CPU from one type and all its memory from another. For a ratio of two
 * dimensions, an item weighs the lesser of its two sizes at that ratio. The items of one node can't weigh more than its
 * room does. There is a list for each pair of dimensions.
 */
function ratioMeasuresOf(packing: Packing, subsets: readonly ItemSubset[]): Measure[][] {
  const dear = dearDimensions(packing);
  const pairs = dear.flatMap((one, at) => dear.slice(at + 1).map((other) => [one, other] as const));
  return pairs.map(([one, other]) =>
    ratiosOf(packing.items, one, other).flatMap((ratio) => {
      const weigh = (size: Float64Array): number => Math.min(size[one]!, size[other]! * ratio);
      return subsets.map(({ items, ids, isOpen }) => ({
        ids,
        weights: items.map(({ size }) => weigh(size)),
        most: (bin: Bin) => (isOpen(bin) ? weigh(bin.room) : 0),
      }));
    }),
  );
}

function dearDimensions({ dimensions, items, binTypes }: Packing): number[] {
  const counts = items.map(({ count }) => count);
  const costs = totalSize(dimensions, items, counts).map((demand, at) =>
    binTypes.reduce(
      (least, { cost, room }) => (cost > 0 ? Math.min(least, (cost * demand) / room[at]!) : least),
      Infinity,
    ),
  );
  const dear = [...costs.keys()].filter((at) => costs[at]! < Infinity).sort((a, b) => costs[b]! - costs[a]!);
  return dear.filter((at) => costs[at]! >= DEAR * costs[dear[0]!]!).slice(0, MAX_DIMENSIONS);
}

/** Some of the ratios that the items have between two dimensions, evenly spaced by rank. */
function ratiosOf(items: readonly Item[], one: number, other: number): number[] {
  const stride = Math.ceil(items.length / SAMPLE);
  const ratios = items
    .filter(({ size }, at) => at % stride === 0 && size[one]! > 0 && size[other]! > 0)
    .map(({ size }) => size[one]! / size[other]!)
    .sort((a, b) => a - b);
  const ranks = Array.from({ length: RATIOS }, (_, at) => Math.floor(((at + 0.5) * ratios.length) / RATIOS));
  return [...new Set(ranks.flatMap((rank) => ratios[rank] ?? []))];
}
