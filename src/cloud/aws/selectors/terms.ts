import type { Filter } from "@aws-sdk/client-ec2";
import type { Labels } from "../../../model/labels.js";
import { filter, tagFilters } from "../tags.js";

interface Term {
  readonly id?: string;
  readonly name?: string;
  readonly tags?: Labels;
}

/**
 * The filters of one call for each term, but ids share a call and so do names. A term that would filter nothing is
 * left out: it would match the whole account.
 */
export function termFilters(terms: readonly Term[], idFilter: string, nameFilter = ""): Filter[][] {
  const ids = terms.flatMap(({ id }) => id || []);
  const names = terms.flatMap(({ name }) => name || []);
  return [
    ids.length > 0 ? [filter(idFilter, ...ids)] : [],
    names.length > 0 ? [filter(nameFilter, ...names)] : [],
    ...terms.map(({ tags }) => tagFilters(tags)),
  ].filter((filters) => filters.length > 0);
}

/** What any of the lookups found, once each and in order of id. */
export async function union<T extends { readonly id: string }>(
  lookups: readonly Promise<readonly T[]>[],
): Promise<T[]> {
  const found = (await Promise.all(lookups)).flat();
  return [...new Map(found.map((item) => [item.id, item])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function matchesNothing(field: string, terms: unknown, things: string): string {
  return `spec.${field} ${JSON.stringify(terms)} matches no ${things}`;
}
