import { groupBy } from "../../model/group-by.js";
import type { Quota } from "../pack/packing.js";
import type { Assignment } from "../place/assignment.js";
import type { ClassVariant } from "../problem/classes.js";
import { type Constraint, PER_NODE, type PodCounter } from "../problem/constraint.js";
import { type Problem, podCountOf } from "../problem/problem.js";
import { domainAt, type TopologySite } from "../problem/sites.js";

/** The counters over zones and the like that count the pod or that its rules read. */
export function watchedBy({ of, rules }: ClassVariant): PodCounter[] {
  return [...new Set([...of.counters, ...rules.map(({ counter }) => counter)])].filter(({ axis }) => axis !== PER_NODE);
}

/** As `watchedBy`, less the counters that only preferences which all these pods have given up would read. */
export function watcherAmong(variants: readonly ClassVariant[]): (variant: ClassVariant) => PodCounter[] {
  const read = new Set(variants.flatMap(({ rules }) => rules.map(({ counter }) => counter)));
  return (variant) => watchedBy(variant).filter((counter) => read.has(counter));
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
  fixed: ReadonlySet<ClassVariant>,
): Map<PodCounter, DomainRange> {
  const { rules, sites, classes } = draft.problem;
  const rulesOn = groupBy(rules, ({ counter }) => counter);
  const watched = watcherAmong(variants);
  const watchers = variants.flatMap((variant) =>
    watched(variant).map((counter, _, all) => ({ variant, counter, all })),
  );
  const pods = podCountOf(draft.problem);
  const isSparse = pods <= Math.min(MAX_PODS_TO_LOOSEN, MAX_PODS_PER_CLASS * classes.length);
  const ranges = new Map<PodCounter, DomainRange>();
  for (const [counter, group] of groupBy(watchers, (watcher) => watcher.counter)) {
    const [rule, other] = rulesOn.get(counter) ?? [];
    const isPlain = ({ variant, all }: (typeof group)[number]): boolean =>
      all.length === 1 && !fixed.has(variant) && variant.rules.includes(rule!) && variant.of.counters.includes(counter);
    if (!rule || other || !group.every(isPlain)) continue;
    if (sites.all.some(({ uncounted, daemons }) => uncounted.has(counter) || daemons.has(counter))) continue;
    const range = rangeOf(draft, rule);
    if (range) ranges.set(counter, isSparse ? loosened(draft.problem, counter, range) : range);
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
  return canMove && sites.length <= MAX_DOMAINS ? { quota: { least, most, counts }, sites, loose: [] } : undefined;
}

/**
 * The default spread asks only that two replicas be in different zones. So a wide quota lets the search send pods to any
 * domain, until one could get `MAX_SHARE` of them. The exact table has the whole quota, and breaks ties towards even zones.
 */
function loosened({ running }: Problem, counter: PodCounter, { quota, sites }: DomainRange): DomainRange {
  const { least, most, counts: drafted } = quota;
  const before = sites.map((site) => running[counter.id]!.byDomain[domainAt(site, counter)]!);
  const counts = [...drafted];
  const top = Math.min(most, Math.ceil(MAX_SHARE * counts.reduce((total, count) => total + count, 0)));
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
    quota: { least, most: most - freed, counts },
    sites,
    loose: drafted.map((count, at) => count - counts[at]!),
  };
}

/** The draft spreads pods evenly, which is worth something too. */
const MAX_SHARE = 2 / 3;
/** With more pods, in all or for each class, every domain has enough to pack well, and the even spread stays. */
const MAX_PODS_TO_LOOSEN = 200;
const MAX_PODS_PER_CLASS = 20;
/** With more domains than this, pods keep the draft's, since each domain adds an item for each class. */
const MAX_DOMAINS = 8;
