import { groupBy } from "../../model/group-by.js";
import { has } from "../problem/bits.js";
import type { Item, Packing } from "./packing.js";

/** What the pods of a lot are at one site, and how many of them may go there. */
export interface Allotment {
  readonly item: Item;
  readonly least: number;
  readonly most: number;
}

/** Alike pods, to be shared out among the sites. */
export interface Lot {
  readonly count: number;
  readonly bySite: ReadonlyMap<number, Allotment>;
}

/** The sites that have a bin for sale which the item accepts. */
export function sitesOf({ binTypes }: Pick<Packing, "binTypes">, { bins }: Item): number[] {
  return [...new Set(binTypes.filter(({ id }) => has(bins, id)).map(({ site }) => site))];
}

/** A lot for each item, so that no pod changes domain. */
export function fixedLots(packing: Packing): Lot[] {
  return packing.items.filter(({ count }) => count > 0).map((item) => lotOf(packing, item));
}

/** Lots that allow every change of domain. Undefined if a quota is for unlike pods, or a domain has several sites. */
export function freeLots(packing: Packing): Lot[] | undefined {
  const lots: Lot[] = [];
  const loose = new Set(packing.items.map(({ domainChoice }) => domainChoice?.anywhere));
  const held = packing.items.filter((item) => !loose.has(item));
  for (const [quota, items] of groupBy(held, ({ domainChoice }) => domainChoice?.quota)) {
    if (!quota) {
      lots.push(...fixedLots({ ...packing, items }));
      continue;
    }
    if (items.length > quota.counts.length) return undefined;
    const bySite = new Map<number, Allotment>();
    const freed = items[0]!.domainChoice!.anywhere?.count ?? 0;
    for (const item of items) {
      const [site, other] = sitesOf(packing, item);
      if (other !== undefined) return undefined;
      const others = quota.counts[item.domainChoice!.domain]! - item.count;
      const [least, most] = [Math.max(quota.least - others, 0), Math.max(quota.most - others, item.count)];
      if (site !== undefined) bySite.set(site, { item, least, most: most + freed });
    }
    lots.push({ count: items.reduce((total, { count }) => total + count, freed), bySite });
  }
  return lots;
}

function lotOf(packing: Packing, item: Item): Lot {
  const { count } = item;
  const sites = sitesOf(packing, item);
  const allotment = { item, least: sites.length === 1 ? count : 0, most: count };
  return { count, bySite: new Map(sites.map((site) => [site, allotment])) };
}
