import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { Quota } from "../pack/packing.js";
import type { Assignment } from "../place/assignment.js";
import { firstInAll } from "../problem/bits.js";
import type { ClassVariant } from "../problem/classes.js";
import { type Constraint, PER_NODE, type PodCounter } from "../problem/constraint.js";
import type { EligibleNodes } from "../problem/eligibility.js";
import { type Problem, podCountOf } from "../problem/problem.js";
import { domainAt, type TopologySite } from "../problem/sites.js";

/** The counters over zones and the like that count the pod or that its rules read. */
export function watchedBy({ of, rules }: ClassVariant): PodCounter[] {
  return [...new Set([...of.counters, ...rules.map(({ counter }) => counter)])].filter(({ axis }) => axis !== PER_NODE);
}

/** As `watchedBy`, less the counters that only preferences which all these pods have given up would read. */
export function watcherAmong(variants: readonly ClassVariant[]): (variant: ClassVariant) => PodCounter[] {
  const read = new Set<PodCounter>();
  for (const { rules } of variants) for (const { counter } of rules) read.add(counter);
  const known = new Map<ClassVariant, PodCounter[]>();
  return (variant) => memo(known, variant, () => watchedBy(variant).filter((counter) => read.has(counter)));
}

export interface DomainRange {
  readonly quota: Quota;
  /** A site in each domain that the pods may use. */
  readonly sites: readonly TopologySite[];
  /** How many of the draft's pods in each domain may go to any. The quota is for the others, and holds wherever these go. */
  readonly loose: number[];
}

/**
 * The groups whose pods may change domain after the draft: those with one spread or anti-affinity that all of them
 * carry, that counts all of them and that nothing else reads. `fixed` variants stay where they are.
 */
export function rangesOf(
  draft: Assignment,
  variants: readonly ClassVariant[],
  watched: (variant: ClassVariant) => PodCounter[],
  fixed: ReadonlySet<ClassVariant>,
): Map<PodCounter, DomainRange> {
  const { rules, sites } = draft.problem;
  const rulesOn = groupBy(rules, ({ counter }) => counter);
  const watchers = variants.flatMap((variant) =>
    watched(variant).map((counter, _, all) => ({ variant, counter, all })),
  );
  const topOf = topsOf(draft.problem);
  const known = new Map<EligibleNodes, boolean>();
  const isPricedByZone = (eligible: EligibleNodes): boolean =>
    memo(known, eligible, () => firstInAll([eligible.options, draft.problem.market.table.pricedByZone()]) >= 0);
  const ranges = new Map<PodCounter, DomainRange>();
  for (const [counter, group] of groupBy(watchers, (watcher) => watcher.counter)) {
    const [rule, other] = rulesOn.get(counter) ?? [];
    const isPlain = ({ variant, all }: (typeof group)[number]): boolean =>
      all.length === 1 && !fixed.has(variant) && variant.rules.includes(rule!) && variant.of.counters.includes(counter);
    if (!rule || other || !group.every(isPlain)) continue;
    if (sites.all.some(({ uncounted, daemons }) => uncounted.has(counter) || daemons.has(counter))) continue;
    const range = rangeOf(draft, rule);
    if (!range) continue;
    const isByPrice = group.some(({ variant }) => isPricedByZone(variant.eligible));
    ranges.set(counter, loosened(draft.problem, counter, range, topOf(range.quota.counts, isByPrice)));
  }
  return ranges;
}

function rangeOf({ problem, topology }: Assignment, rule: Constraint): DomainRange | undefined {
  if (rule.kind !== "avoid" && (rule.kind !== "balance" || problem.sites.widening.includes(rule))) return undefined;
  const allowed = rule.kind === "balance" ? problem.sites.domainsOf.get(rule)! : undefined;
  const byDomain = new Map(problem.sites.all.map((site) => [domainAt(site, rule.counter), site]));
  const sites = [...byDomain].filter(([domain]) => allowed?.includes(domain) ?? domain >= 0).map(([, site]) => site);
  const least = rule.kind === "balance" ? topology.floor(rule) : 0;
  const most = least + (rule.kind === "balance" ? rule.maxSkew : 1);
  const counts = sites.map((site) => topology.countAt(site, rule.counter));
  const canMove = counts.some((count) => count > least) && counts.some((count) => count < most);
  const ceiling = Math.max(Math.ceil(nearlyEven(counts)), ...counts);
  const quota = { least, most, ceiling: Math.min(ceiling, most), counts };
  return canMove && sites.length <= MAX_DOMAINS ? { quota, sites, loose: [] } : undefined;
}

/**
 * From a group's counts in the draft, the most that pods which are set free may bring one domain to, or 0. The default spread
 * asks only that two replicas be in different zones, but the draft's even spread is worth something too. So pods are set
 * free only where a domain has too few of them, or too few sizes, to fill whole nodes, or where prices differ by zone. The
 * draft then favours the zone that is cheapest for one pod alone, which is seldom the cheapest for many.
 */
function topsOf(problem: Problem): (counts: readonly number[], isByPrice: boolean) => number {
  const { length: classes } = problem.classes;
  const hasFewPods = podCountOf(problem) <= Math.min(FEW_PODS, FEW_PODS_PER_CLASS * classes);
  return (counts, isByPrice) => {
    const pods = sum(counts);
    return Math.max(
      hasFewPods ? Math.ceil(MAX_SHARE * pods) : 0,
      classes <= FEW_CLASSES && pods >= LARGE_GROUP ? Math.floor(nearlyEven(counts)) : 0,
      isByPrice ? Math.max(Math.ceil(pods / 2), ...counts) : 0,
    );
  };
}

function nearlyEven(counts: readonly number[]): number {
  return (MAX_UNEVENNESS * sum(counts)) / counts.length;
}

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

/**
 * A wide quota lets the search send pods to any domain, until one could get `wanted` of them. The exact table has the whole
 * quota, and breaks ties towards even zones.
 */
function loosened({ running }: Problem, counter: PodCounter, range: DomainRange, wanted: number): DomainRange {
  const { quota, sites } = range;
  const { least, most, ceiling, counts: drafted } = quota;
  const before = sites.map((site) => running[counter.id]!.byDomain[domainAt(site, counter)]!);
  const counts = [...drafted];
  const top = Math.min(most, wanted);
  let freed = 0;
  for (; most - least > 1; freed++) {
    let fullest = -1;
    // Each group starts at another domain, so that ties don't leave all the held pods in the same ones.
    for (const domain of counts.map((_, at) => (counter.id + at) % counts.length))
      if (counts[domain]! > Math.max(least, before[domain]!, counts[fullest] ?? 0)) fullest = domain;
    if (fullest < 0 || counts.some((count, domain) => count + freed + (domain === fullest ? 0 : 1) > top)) break;
    counts[fullest]!--;
  }
  return {
    quota: { least, most: most - freed, ceiling: Math.max(ceiling, top) - freed, counts },
    sites,
    loose: drafted.map((count, at) => count - counts[at]!),
  };
}

/** Among so few pods, in all and for each class, one domain may get `MAX_SHARE` of a group. */
const FEW_PODS = 200;
const FEW_PODS_PER_CLASS = 20;
const MAX_SHARE = 2 / 3;
/** One domain may get `MAX_UNEVENNESS` times its even share. Among so few classes, a large group is set free for that. */
const FEW_CLASSES = 200;
const LARGE_GROUP = 30;
const MAX_UNEVENNESS = 1.2;
/** With more domains than this, pods keep the draft's, since each domain adds an item for each class. */
const MAX_DOMAINS = 8;
