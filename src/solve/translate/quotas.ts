import { groupBy } from "../../model/group-by.js";
import type { Quota } from "../pack/packing.js";
import type { Layout } from "../place/layout.js";
import type { Variant } from "../problem/classes.js";
import { PER_NODE, type Rule, type Tally } from "../problem/rule.js";
import { domainAt, type Site } from "../problem/sites.js";

/** The tallies over zones and the like that count the pod or that its rules read. */
export function watchedBy({ of, rules }: Variant): Tally[] {
  return [...new Set([...of.tallies, ...rules.map(({ tally }) => tally)])].filter(({ axis }) => axis !== PER_NODE);
}

export interface Range {
  readonly quota: Quota;
  /** A site in each domain that the pods may use. */
  readonly sites: readonly Site[];
}

/**
 * The groups whose pods may change domain after the draft: those with one spread or anti-affinity that all of them
 * carry, that counts all of them and that nothing else reads. `fixed` variants stay where they are.
 */
export function rangesOf(draft: Layout, variants: readonly Variant[], fixed: ReadonlySet<Variant>): Map<Tally, Range> {
  const { rules, sites } = draft.problem;
  const rulesOn = groupBy(rules, ({ tally }) => tally);
  const watchers = variants.flatMap((variant) => watchedBy(variant).map((tally, _, all) => ({ variant, tally, all })));
  const ranges = new Map<Tally, Range>();
  for (const [tally, group] of groupBy(watchers, (watcher) => watcher.tally)) {
    const [rule, other] = rulesOn.get(tally) ?? [];
    const isPlain = ({ variant, all }: (typeof group)[number]): boolean =>
      all.length === 1 && !fixed.has(variant) && variant.rules.includes(rule!) && variant.of.tallies.includes(tally);
    if (!rule || other || !group.every(isPlain)) continue;
    if (sites.all.some(({ blind, daemons }) => blind.has(tally) || daemons.has(tally))) continue;
    const range = rangeOf(draft, rule);
    if (range) ranges.set(tally, range);
  }
  return ranges;
}

function rangeOf({ problem, topology }: Layout, rule: Rule): Range | undefined {
  if (rule.kind !== "avoid" && (rule.kind !== "balance" || problem.sites.widening.includes(rule))) return undefined;
  const allowed = rule.kind === "balance" ? problem.sites.domainsOf.get(rule)! : undefined;
  const byDomain = new Map(problem.sites.all.map((site) => [domainAt(site, rule.tally), site]));
  const sites = [...byDomain].filter(([domain]) => allowed?.includes(domain) ?? domain >= 0).map(([, site]) => site);
  const least = rule.kind === "balance" ? topology.floor(rule) : 0;
  const most = least + (rule.kind === "balance" ? rule.maxSkew : 1);
  const counts = sites.map((site) => topology.countAt(site, rule.tally));
  const canMove = counts.some((count) => count > least) && counts.some((count) => count < most);
  return canMove && sites.length <= MAX_DOMAINS ? { quota: { least, most, counts }, sites } : undefined;
}

/** Each domain makes an item of each class. */
const MAX_DOMAINS = 8;
