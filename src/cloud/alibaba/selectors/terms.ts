import type { SelectorTerm } from "../../selector-term.js";
import { tagList } from "../api.js";

/**
 * The query of one call for each term, about a resource such as `VSwitch`. A term that would filter nothing is left
 * out: it would match the whole account. The value `*` asks only that the tag is there.
 */
export function termQueries(terms: readonly SelectorTerm[], resource: string): object[] {
  return terms.flatMap(({ id, name, tags = {} }): object[] => {
    if (id) return [{ [`${resource}Id`]: id }];
    if (name) return [{ [`${resource}Name`]: name }];
    const Tag = tagList(tags).map(({ Key, Value }) => (Value === "*" ? { Key } : { Key, Value }));
    return Tag.length > 0 ? [{ Tag }] : [];
  });
}
