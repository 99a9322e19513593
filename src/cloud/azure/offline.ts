import { InputError } from "../../model/errors.js";
import type { Catalog } from "../../model/instance-type.js";
import type { OfflineRequest } from "../provider.js";
import { readNodeClass } from "./node-class.js";
import { readSizing } from "./settings.js";
import { builtInPrices, builtInSkus, regionName } from "./types/built-in.js";
import { catalogOf } from "./types/catalog.js";
import type { Sku } from "./types/sku.js";
import { readSkus } from "./types/sku.js";

/** A NodeClass's instance types with no subscription. What only one can tell is assumed, with a note. */
export async function offlineCatalog({ nodeClass, shapes, settings, ...request }: OfflineRequest): Promise<Catalog> {
  const region = regionName(request.region);
  const resolved = readNodeClass(nodeClass ?? { metadata: { name: "default" } }, readSizing(settings));
  const { skus, notes } = shapes ? readSavedSkus(shapes, region) : builtInSkus(region);
  return catalogOf(resolved, { region, skus, prices: builtInPrices(region) }, notes);
}

type SavedSkusPage = { readonly value?: unknown; readonly nextLink?: unknown; readonly resourceType?: unknown } | null;

/** Reads a saved reply of Resource SKUs, a list of its pages, or the list that `az vm list-skus` prints. */
function readSavedSkus(
  { file, reply }: NonNullable<OfflineRequest["shapes"]>,
  region: string,
): { skus: readonly Sku[]; notes: string[] } {
  const parts = [reply].flat() as SavedSkusPage[];
  const entries = parts.flatMap((part) => (Array.isArray(part?.value) ? (part.value as SavedSkusPage[]) : [part]));
  if (!entries.some((entry) => entry?.resourceType)) {
    throw new InputError(`${file}: has no SKUs, so it is not a reply of Azure's Resource SKUs or of az vm list-skus`);
  }
  const { skus, skipped } = readSkus(entries, region);
  const notes = skipped.map((sentence) => `${file}: ${sentence}`);
  if (parts.at(-1)?.nextLink) notes.push(`${file} has a nextLink, so it holds only some of the sizes.`);
  if (!skus.some(({ sites }) => sites.length > 0)) {
    notes.push(`${file} offers no size in ${region}. If it is of another region, name that with --region.`);
  }
  return { skus, notes };
}
