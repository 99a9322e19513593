import * as z from "zod";
import { boundedMap, text } from "../../api/schema/fields.js";
import { allOf, anyOf, at, has, implies, is, matches, not, some, startsWith } from "../../api/schema/predicate.js";
import { rule, valueRule } from "../../api/schema/rule.js";
import { namedTags, resourceId, selectorTerms, soleAlias } from "../../api/schema/selector-terms.js";

const ALIASED_FAMILIES = ["AL2", "AL2023", "Bottlerocket", "Windows2019", "Windows2022", "Windows2025"] as const;
const ALIAS_NAMES = ALIASED_FAMILIES.map((family) => family.toLowerCase());

export const amiFamily = z.enum([...ALIASED_FAMILIES, "Custom"]);
export type AmiFamily = z.output<typeof amiFamily>;

export const selectorTags = boundedMap(text, 20).check(
  namedTags,
  valueRule("a tag must have a value, or * for any", not(is(""))),
);

const alias = text
  .max(30)
  .regex(
    new RegExp(`^(${ALIAS_NAMES.join("|")})@.+$`),
    `must be FAMILY@VERSION, with one of the families ${ALIAS_NAMES.join(", ")}`,
  )
  .check(
    rule("a Windows alias must have the version latest", implies(startsWith("windows"), matches(/^[^@]*@latest(@|$)/))),
  );

const amiTerm = z
  .object({ alias, id: resourceId("ami"), tags: selectorTags, name: text, owner: text, ssmParameter: text })
  .partial()
  .check(
    rule(
      "id can't share a term with alias, tags, name or owner",
      implies(has("id"), not(has("alias", "tags", "name", "owner"))),
    ),
    rule("alias can't share a term with tags, name or owner", implies(has("alias"), not(has("tags", "name", "owner")))),
  );

export const amiSelectorTerms = selectorTerms(amiTerm, "alias", "id", "tags", "name", "ssmParameter").check(soleAlias);

/** For the spec, since they tie `amiFamily` to `amiSelectorTerms`. */
export const amiFamilyRules = [
  rule(
    "amiFamily is required unless amiSelectorTerms has an alias",
    anyOf(has("amiFamily"), at("amiSelectorTerms", some(has("alias")))),
  ),
  ...ALIASED_FAMILIES.map((family) =>
    rule(
      `with an alias of ${family.toLowerCase()}, amiFamily must be ${family} or Custom`,
      implies(
        allOf(has("amiFamily"), at("amiSelectorTerms", some(at("alias", startsWith(`${family.toLowerCase()}@`))))),
        at("amiFamily", is(family, "Custom")),
      ),
    ),
  ),
];

/** The family that decides how a node boots: `amiFamily`, else that of the alias. */
export function amiFamilyOf(spec: {
  readonly amiFamily?: AmiFamily;
  readonly amiSelectorTerms?: readonly { readonly alias?: string }[];
}): AmiFamily {
  const [name] = spec.amiSelectorTerms?.find((term) => term.alias)?.alias?.split("@") ?? [];
  return spec.amiFamily ?? ALIASED_FAMILIES.find((family) => family.toLowerCase() === name) ?? "Custom";
}
