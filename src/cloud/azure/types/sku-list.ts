import { groupBy } from "../../../model/group-by.js";
import { type Sku, skuOf, UnreadableSku } from "./sku.js";

interface SkuList {
  readonly skus: readonly Sku[];
  /** A sentence for each entry that could not be read. */
  readonly skipped: readonly string[];
}

type Entry = { readonly resourceType?: unknown; readonly name?: unknown; readonly locations?: unknown } | null;

/** The usable sizes among the entries of Resource SKUs. One bad entry never costs the others. */
export function readSkus(entries: readonly unknown[], region: string): SkuList {
  const machines = (entries as Entry[]).filter((entry) => /^virtualMachines$/i.test(String(entry?.resourceType)));
  const isLocal = (entry: Entry): boolean => String(entry?.locations).toLowerCase().split(",").includes(region);
  const skus: Sku[] = [];
  const skipped: string[] = [];
  // A list that was not filtered by location has each size once for each region.
  for (const [name, copies] of groupBy(machines, (entry) => String(entry?.name ?? ""))) {
    try {
      const sku = skuOf(copies.find(isLocal) ?? copies[0], region);
      if (sku) skus.push(sku);
    } catch (error) {
      if (!(error instanceof UnreadableSku)) throw error;
      skipped.push(`The size ${JSON.stringify(name)} is skipped: ${error.message}.`);
    }
  }
  return { skus: skus.sort((a, b) => (a.name < b.name ? -1 : 1)), skipped };
}
