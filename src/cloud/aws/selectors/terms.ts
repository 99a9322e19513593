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
