import * as z from "zod";
import { LABEL_ALIASES, type Labels } from "../model/labels.js";
import {
  MATCHES_NOTHING,
  type Requirement,
  type Selector,
  type SelectorTerms,
  selectorOf,
} from "../model/requirement.js";
import { labelMap, labelText, list, text } from "./object.js";

const SET_OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"] as const;

function checkValues({ value, issues }: z.core.ParsePayload<Requirement>): void {
  const { operator, values } = value;
  const refuse = (demand: string): unknown =>
    issues.push({ code: "custom", path: ["values"], input: values, message: `the operator ${operator} ${demand}` });
  if (operator === "In" || operator === "NotIn") {
    if (values.length === 0) refuse("needs at least one value");
  } else if (operator === "Gt" || operator === "Lt") {
    if (values.length !== 1 || !/^[+-]?\d+$/.test(values[0] ?? "")) refuse("takes one whole number");
  } else if (values.length > 0) refuse("takes no values");
}

const expression = { key: text.min(1), values: list(labelText) };

export const labelSelector = z.object({
  matchLabels: labelMap.optional(),
  matchExpressions: list(z.object({ ...expression, operator: z.enum(SET_OPERATORS) }).check(checkValues)),
});
type ParsedLabelSelector = z.output<typeof labelSelector>;

const nodeExpressions = list(
  z.object({ ...expression, operator: z.enum([...SET_OPERATORS, "Gt", "Lt"]) }).check(checkValues),
);
export const nodeTerm = z.object({ matchExpressions: nodeExpressions, matchFields: nodeExpressions });
type NodeTerm = z.output<typeof nodeTerm>;

export const nodeTerms = z.object({ nodeSelectorTerms: z.array(nodeTerm).min(1) });

export function toSelector(selector: ParsedLabelSelector | undefined): Selector {
  return selector ? [...selectorOf(selector.matchLabels ?? {}), ...selector.matchExpressions] : MATCHES_NOTHING;
}

/** A term with nothing in it matches no node. */
export function toNodeSelector({ matchExpressions, matchFields }: NodeTerm): Selector {
  const selector = [...withStableKeys(matchExpressions), ...matchFields];
  return selector.length > 0 ? selector : MATCHES_NOTHING;
}

export function toTerms(terms: z.output<typeof nodeTerms> | undefined): SelectorTerms | undefined {
  return terms?.nodeSelectorTerms.map(toNodeSelector);
}

export function stableKey(key: string): string {
  return LABEL_ALIASES.get(key) ?? key;
}

export function withStableKeys(
  requirements: readonly (Omit<Requirement, "values"> & { readonly values?: readonly string[] })[],
): Selector {
  return requirements.map((requirement) => ({
    ...requirement,
    key: stableKey(requirement.key),
    // Azure's disk driver gives a VM in no zone the empty value, where the stable key has 0.
    values: (requirement.values ?? []).map((value) => (isAzureZone(requirement.key) ? value || "0" : value)),
  }));
}

/** Selectors have only the stable keys, so a node that has an alias alone gets its stable key too. */
export function withStableLabels(labels: Labels): Labels {
  const stable = Object.keys(labels)
    .filter((key) => LABEL_ALIASES.has(key) && !Object.hasOwn(labels, stableKey(key)))
    .map((key) => [stableKey(key), isAzureZone(key) ? labels[key] || "0" : labels[key]]);
  return stable.length > 0 ? { ...Object.fromEntries(stable), ...labels } : labels;
}

function isAzureZone(key: string): boolean {
  return key === "topology.disk.csi.azure.com/zone";
}
