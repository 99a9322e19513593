import type { Filter } from "@aws-sdk/client-ec2";
import type { Labels } from "../../model/labels.js";
import type { SelectorTerm } from "../selector-term.js";

export function tagList(tags: Labels): { Key: string; Value: string }[] {
  return Object.keys(tags)
    .sort()
    .map((Key) => ({ Key, Value: tags[Key] ?? "" }));
}

export function tagMap(tags: readonly { Key?: string; Value?: string }[] = []): Labels {
  return Object.fromEntries(tags.map(({ Key = "", Value = "" }) => [Key, Value]));
}

/** The value `*` asks only that the tag is there. */
export function tagFilters(tags: Labels = {}): Filter[] {
  return tagList(tags).map(({ Key, Value }) => (Value === "*" ? filter("tag-key", Key) : filter(`tag:${Key}`, Value)));
}

export function filter(Name: string, ...Values: string[]): Filter {
  return { Name, Values };
}

/**
 * The filters of one call for each term, but ids share a call and so do names. A term that would filter nothing is
 * left out: it would match the whole account.
 */
export function termFilters(terms: readonly SelectorTerm[], idFilter: string, nameFilter = ""): Filter[][] {
  const ids = terms.flatMap(({ id }) => id || []);
  const names = terms.flatMap(({ name }) => name || []);
  return [
    ids.length > 0 ? [filter(idFilter, ...ids)] : [],
    names.length > 0 ? [filter(nameFilter, ...names)] : [],
    ...terms.map(({ tags }) => tagFilters(tags)),
  ].filter((filters) => filters.length > 0);
}
