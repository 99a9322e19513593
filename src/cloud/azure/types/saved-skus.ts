import { InputError } from "../../../model/errors.js";
import type { OfflineRequest } from "../../provider.js";
import type { Sku } from "./sku.js";
import { readSkus } from "./sku-list.js";

type Part = { readonly value?: unknown; readonly nextLink?: unknown; readonly resourceType?: unknown } | null;

/** Reads a saved reply of Resource SKUs, a list of its pages, or the list that `az vm list-skus` prints. */
export function readSavedSkus(
  { file, reply }: NonNullable<OfflineRequest["shapes"]>,
  region: string,
): { skus: readonly Sku[]; notes: string[] } {
  const parts = [reply].flat() as Part[];
  const entries = parts.flatMap((part) => (Array.isArray(part?.value) ? (part.value as Part[]) : [part]));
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
