import { addTo, groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Lot, sitesOf } from "../pack/lots.js";
import type { Bin, Item, ItemCap, Packing } from "../pack/packing.js";
import type { Assignment } from "../place/assignment.js";
import type { Bits } from "../problem/bits.js";
import type { ClassVariant, PodClass } from "../problem/classes.js";
import type { BalanceConstraint, Constraint, Demands, PodCounter } from "../problem/constraint.js";
import type { Problem } from "../problem/problem.js";
import { domainAt } from "../problem/sites.js";
import { BinTypes, type CostOrPrice } from "../translate/bin-types.js";

/** The placed pods of one class, with what the relaxation holds them to. */
interface Group extends Demands {
  readonly podClass: PodClass;
  readonly count: number;
}

/** A number of a group's pods. With `within`, they must be in that domain. */
interface Share {
  readonly count: number;
  readonly within?: { readonly counter: PodCounter; readonly domain: number };
}

/** What a bound is on: the cost or the price of any valid plan, or the cost of one that meets the same preferences. */
export type Bounded = CostOrPrice | "costWithPreferences";

export function measureOf(bounded: Bounded): CostOrPrice {
  return bounded === "price" ? "price" : "cost";
}

/** With more nodes, the caps that rules over zones imply seldom bind, and only slow the LPs. */
const FEW_NODES = 30;

export interface Relaxation {
  readonly packing: Packing;
  /** By item, about how many the plan has on new nodes. It only steers the search for prices. */
  readonly launched: Int32Array;
  /** The same pods as the table takes them, with the least and the most that each site can get. */
  lots(): Lot[];
}

/**
 * A packing of the assignment's placed pods of which every valid plan for them is a solution. It has the options of all
 * pools at their costs or prices, the running nodes and the limits. Of the rules it keeps where a pod may go, the caps that pods
 * put on their own kind, what a spread forces into each domain, and the most that a domain may take.
 */
export function relax(assignment: Assignment, bounded: Bounded): Relaxation {
  const { problem } = assignment;
  const measure = measureOf(bounded);
  const groups = groupsOf(assignment, bounded === "costWithPreferences");
  const demand = new Float64Array(problem.dimensions.count);
  const counted = new Map<PodCounter, number>();
  for (const { podClass, count } of groups) {
    for (const [at, amount] of podClass.size.entries()) demand[at]! += amount * count;
    for (const counter of podClass.counters) addTo(counted, counter, count);
  }
  const binTypes = new BinTypes(problem, {
    eligibleSets: [...new Set(groups.map(({ eligible }) => eligible))],
    demand,
    pods: groups.reduce((total, { count }) => total + count, 0),
    maxCost: assignment[measure],
    measure,
  });
  const onRunning = new Map<PodClass, number>();
  for (const { pods } of assignment.running) for (const [{ of }, count] of pods) addTo(onRunning, of, count);
  const isSmall = assignment.launched.length <= FEW_NODES;
  const binSets = new Map<string, Bits>();
  const binsFor = ({ eligible }: Group, within?: Share["within"]): Bits => {
    const isThere = ({ site }: Bin): boolean =>
      !within || domainAt(problem.sites.all[site]!, within.counter) === within.domain;
    const key = `${eligible.id} ${within?.counter.axis} ${within?.domain}`;
    return memo(binSets, key, () => binTypes.binsWhere([eligible], isThere));
  };
  const launched: number[] = [];
  const itemsOf = groups.map((group) => {
    const { podClass } = group;
    const caps = [...ownCaps(group), ...(isSmall ? impliedCaps(problem, group, counted) : [])];
    const counts = caps.map(({ counter }) => ({ counter, amount: 1 }));
    return sharesOf(problem, group, counted).map(({ count, within }): Item => {
      const id = launched.push(Math.ceil(count * (1 - (onRunning.get(podClass) ?? 0) / group.count))) - 1;
      return { id, size: podClass.size, count, bins: binsFor(group, within), counts, caps };
    });
  });
  const recount = recounter(problem.rules);
  const packing = {
    dimensions: demand.length,
    counters: problem.rules.length,
    items: itemsOf.flat(),
    headroom: problem.limits.headroom,
    binTypes: binTypes.forSale.map(recount),
    running: binTypes.running.map(recount),
  };
  const lotOf = (group: Group, index: number): Lot => {
    const { count } = group;
    const item = { ...itemsOf[index]![0]!, count, bins: binsFor(group) };
    const most = Math.min(count, ...impliedCaps(problem, group, counted).map(({ limit }) => limit));
    const forced = new Map<number, number>();
    for (const share of itemsOf[index]!) {
      const [site, other] = sitesOf(packing, share);
      if (other === undefined) addTo(forced, site!, share.count);
    }
    const bySite = sitesOf(packing, item).map((site) => [site, { item, least: forced.get(site) ?? 0, most }] as const);
    return { count, bySite: new Map(bySite) };
  };
  return { packing, launched: Int32Array.from(launched), lots: () => groups.map(lotOf) };
}

/** Whether any pod of the assignment has a preference met, its own or the default spread. */
export function meetsPreferences({ running, launched }: Assignment): boolean {
  const isStricter = ({ of, eligible, rules }: ClassVariant): boolean =>
    eligible !== of.required.eligible || rules.length > of.required.rules.length;
  return [...running, ...launched].some(({ pods }) => [...pods.keys()].some(isStricter));
}

/** `withPreferences`, each preference that all the placed pods of a class have met counts as a rule. */
function groupsOf({ problem, unplaced, running, launched }: Assignment, withPreferences: boolean): Group[] {
  const hosts = withPreferences ? [...running, ...launched] : [];
  const variantsOf = groupBy(new Set(hosts.flatMap(({ pods }) => [...pods.keys()])), ({ of }) => of);
  return problem.classes.flatMap((podClass) => {
    const count = podClass.pods.length - unplaced[podClass.id]!;
    const [first = podClass.required, ...others] = variantsOf.get(podClass) ?? [];
    const rules = first.rules.filter((rule) => others.every((other) => other.rules.includes(rule)));
    const { eligible } = others.every((other) => other.eligible === first.eligible) ? first : podClass.required;
    return count > 0 ? [{ podClass, count, eligible, rules }] : [];
  });
}

/**
 * Pods that a cap counts but does not bind may lawfully come after those that it binds. So here each cap has a counter of
 * its own, with its rule's id, that counts only the pods that are held to it.
 */
function ownCaps({ rules, podClass: { counters } }: Group): ItemCap[] {
  return rules.flatMap((rule) =>
    rule.kind === "cap" && !rule.guard && counters.includes(rule.counter)
      ? [{ counter: rule.id, limit: rule.limit, own: 1, guard: -1 }]
      : [],
  );
}

/** One node has no more of a rule's pods than one domain may. As in `ownCaps`, each has a counter of its own. */
function impliedCaps(
  problem: Problem,
  { rules, podClass: { counters } }: Group,
  counted: ReadonlyMap<PodCounter, number>,
): ItemCap[] {
  return rules.flatMap((rule) => {
    const pods = counters.includes(rule.counter) ? counted.get(rule.counter)! : 0;
    const limit = pods > 1 ? mostInDomain(problem, rule, pods) : Infinity;
    return limit < pods ? [{ counter: rule.id, limit, own: 1, guard: -1 }] : [];
  });
}

/** The most of the pods that carry a rule and count for it which one domain can get, if it counts `added` new pods. */
function mostInDomain(problem: Problem, rule: Constraint, added: number): number {
  const { sites, running } = problem;
  if (rule.kind === "avoid") return sites.all.every((site) => domainAt(site, rule.counter) >= 0) ? 1 : Infinity;
  if (rule.kind !== "balance" || !isPlain(problem, rule)) return Infinity;
  const others = sites.domainsOf.get(rule)!.length - 1;
  if (others + 1 < rule.minDomains) return rule.maxSkew;
  if (others < 1) return Infinity;
  const total = running[rule.counter.id]!.total + added;
  let most = rule.maxSkew;
  while (most + 1 - Math.floor((total - most - 1) / others) <= rule.maxSkew) most++;
  return most;
}

/** Whether a spread's domains are fixed, and only its pending pods add to them, wherever they go. */
function isPlain({ sites }: Problem, rule: BalanceConstraint): boolean {
  return (
    !sites.widening.includes(rule) &&
    sites.all.every(({ uncounted, daemons }) => !uncounted.has(rule.counter) && !daemons.has(rule.counter))
  );
}

/** Gives a bin's counts by rule, as `ownCaps` needs them. */
function recounter(rules: readonly Constraint[]): (bin: Bin) => Bin {
  const capsOn = new Map<number, number[]>();
  for (const { id, kind, counter } of rules) if (kind === "cap") memo(capsOn, counter.id, () => []).push(id);
  return (bin) => {
    if (bin.counts.size === 0) return bin;
    const counts = [...bin.counts].flatMap(([counter, count]) =>
      (capsOn.get(counter) ?? []).map((id) => [id, count] as const),
    );
    return { ...bin, counts: new Map(counts) };
  };
}

/** Splits a class that alone makes up one of its spreads into what each domain must take, and the rest. */
function sharesOf(
  problem: Problem,
  { podClass, count, rules }: Group,
  counted: ReadonlyMap<PodCounter, number>,
): Share[] {
  const { sites, running } = problem;
  const rule = rules.find(
    (it): it is Constraint & BalanceConstraint =>
      it.kind === "balance" &&
      podClass.counters.includes(it.counter) &&
      counted.get(it.counter) === count &&
      isPlain(problem, it),
  );
  if (!rule || sites.domainsOf.get(rule)!.length === 0) return [{ count }];
  const domains = sites.domainsOf.get(rule)!;
  const before = domains.map((domain) => running[rule.counter.id]!.byDomain[domain]!);
  const floor = leastFloor(before, count, rule.maxSkew);
  const forced = domains.map((domain, at) => ({
    count: Math.max(floor - before[at]!, 0),
    within: { counter: rule.counter, domain },
  }));
  const rest = forced.reduce((left, share) => left - share.count, count);
  return [...forced, { count: rest }].filter((share) => share.count > 0);
}

/** The fewest pods that a spread's emptiest domain can end with: with fewer, the others could not take all `added` pods. */
function leastFloor(before: readonly number[], added: number, maxSkew: number): number {
  const intake = (floor: number): number =>
    before.reduce((total, count) => total + Math.max(floor + maxSkew - count, 0), 0) - maxSkew;
  let floor = Math.min(...before);
  while (intake(floor) < added) floor++;
  return floor;
}
