import type * as z from "zod";
import { CAPACITY_TYPE, HOSTNAME, NODE_POOL } from "../../model/labels.js";
import { anyOf, is, matches, not, type Predicate } from "./predicate.js";

/** Labels that only a cloud or the autoscaler may give a node. */
export interface ReservedLabels {
  /** Each domain, with its subdomains, is closed but for the names listed. */
  readonly domains: Readonly<Record<string, readonly string[]>>;
  readonly keys?: readonly string[];
  /** Well-known labels that a NodeOverlay can't select by. */
  readonly closedToOverlays?: readonly string[];
}

type MakeRule = (message: string, predicate: Predicate) => z.core.$ZodCheck<unknown>;

/** The rules that keep a label key out of Karpenter's domain and the cloud's. */
export function reservedLabelRules(
  makeRule: MakeRule,
  cloud: ReservedLabels | undefined,
  ownKeys: readonly string[] = [],
): z.core.$ZodCheck<unknown>[] {
  const keys = [HOSTNAME, ...ownKeys, ...(cloud?.keys ?? [])];
  const cloudDomains = Object.entries(cloud?.domains ?? {}).map(([domain, names]) => ({
    domain,
    known: names.map((name) => `${domain}/${name}`),
  }));
  return [
    makeRule(`must not be a reserved label (${keys.join(", ")})`, not(is(...keys))),
    ...[{ domain: "karpenter.sh", known: [CAPACITY_TYPE, NODE_POOL] }, ...cloudDomains].map(({ domain, known }) =>
      makeRule(
        `must be a well-known label, or outside the domain ${domain}`,
        anyOf(not(inDomain(domain)), is(...known)),
      ),
    ),
  ];
}

function inDomain(domain: string): Predicate {
  return matches(new RegExp(`^[^/]*${domain.replaceAll(".", "[.]")}([/]|$)`));
}
