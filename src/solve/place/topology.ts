import { memo } from "../../model/memo.js";
import type { PodClass } from "../problem/classes.js";
import type { Problem } from "../problem/problem.js";
import { type Balance, type Join, PER_NODE, type Rule, type Tally } from "../problem/rule.js";
import { domainAt, type Site } from "../problem/sites.js";

const NO_COUNTS: ReadonlyMap<Tally, number> = new Map();

/**
 * The tallies of every key but the hostname, as pods are bound one at a time. A pod is admitted only if
 * kube-scheduler would bind it now and no rule of a pod before it is left broken at the end.
 */
export class Topology {
  private readonly counts: Int32Array[];
  private readonly totals: number[];
  /** The required rules of placed pods that a later pod or node could break, and the domains of those pods. */
  private readonly held = new Map<Tally, Map<Rule, Set<number>>>();
  private readonly widened = new Map<Balance, readonly number[]>();
  /** Tallies whose only pod founded its group. The next must join it, or the founder would look misplaced. */
  private readonly lonely = new Set<Tally>();

  constructor(private readonly problem: Problem) {
    this.counts = problem.running.map(({ byDomain }) => byDomain.slice());
    this.totals = problem.running.map(({ total }) => total);
  }

  countAt(site: Site, tally: Tally): number {
    return this.counts[tally.id]![domainAt(site, tally)] ?? 0;
  }

  /** The count of a spread's emptiest domain, were `added` more pods in `domain`. */
  floor(rule: Balance, domain = -1, added = 0): number {
    const domains = this.domainsOf(rule);
    if (domains.length < rule.minDomains) return 0;
    const counts = this.counts[rule.tally.id]!;
    let least = Infinity;
    for (const other of domains) least = Math.min(least, counts[other]! + (other === domain ? added : 0));
    return least;
  }

  mayFound({ founds }: Join): boolean {
    return founds?.every(({ id }) => this.totals[id] === 0) ?? false;
  }

  isLonely(tally: Tally): boolean {
    return this.lonely.size > 0 && this.lonely.has(tally);
  }

  /** With `opening`, the pod comes with a new node and that node's DaemonSet pods. */
  admits(podClass: PodClass, rules: readonly Rule[], site: Site, opening = false): boolean {
    if (opening && !this.mayOpen(site)) return false;
    const arriving = opening ? site.daemons : NO_COUNTS;
    for (const rule of rules) {
      if (rule.tally.axis !== PER_NODE && !this.meets(podClass, rule, site, arriving.get(rule.tally) ?? 0))
        return false;
    }
    for (const tally of podClass.tallies) {
      if (tally.axis === PER_NODE) continue;
      if (this.isLonely(tally) && this.countAt(site, tally) === 0) return false;
      if (tally.eligible && this.skewsTwin(podClass, tally, site, 1 + (arriving.get(tally) ?? 0))) return false;
    }
    return true;
  }

  /** Whether a new node's DaemonSet pods, and the domain that it may add, leave the placed pods' rules whole. */
  mayOpen(site: Site): boolean {
    for (const [tally, added] of site.daemons) {
      if (tally.axis === PER_NODE) continue;
      const domain = domainAt(site, tally);
      for (const [rule, domains] of this.held.get(tally) ?? []) {
        if (domains.has(domain) && (rule.kind !== "balance" || this.isSkewed(rule, domain, added))) return false;
      }
    }
    return this.problem.sites.widening.every((rule) => {
      if (!this.widens(rule, site)) return true;
      const domains = this.held.get(rule.tally)?.get(rule as Rule) ?? [];
      return [...domains].every((domain) => this.counts[rule.tally.id]![domain]! <= rule.maxSkew);
    });
  }

  open(site: Site): void {
    for (const [tally, added] of site.daemons) this.count(tally, site, added);
    for (const rule of this.problem.sites.widening) {
      if (this.widens(rule, site)) this.widened.set(rule, [...this.domainsOf(rule), domainAt(site, rule.tally)]);
    }
  }

  add(podClass: PodClass, site: Site): void {
    const founded: Tally[] = [];
    for (const rule of podClass.required.rules) {
      if (rule.kind === "join" && this.mayFound(rule)) founded.push(...rule.founds!);
      if (rule.kind !== "balance" && rule.kind !== "avoid") continue;
      const domain = domainAt(site, rule.tally);
      const holders = memo(this.held, rule.tally, () => new Map());
      if (domain >= 0) memo(holders, rule, () => new Set()).add(domain);
    }
    for (const tally of podClass.tallies) this.count(tally, site, 1);
    for (const tally of founded) this.lonely.add(tally);
  }

  private count(tally: Tally, site: Site, added: number): void {
    this.totals[tally.id]! += added;
    if (this.lonely.size > 0) this.lonely.delete(tally);
    const domain = tally.axis === PER_NODE ? -1 : domainAt(site, tally);
    if (domain >= 0) this.counts[tally.id]![domain]! += added;
  }

  private meets(podClass: PodClass, rule: Rule, site: Site, daemons: number): boolean {
    const domain = domainAt(site, rule.tally);
    if (domain < 0) return rule.kind === "avoid";
    if (rule.kind === "balance")
      return !this.isSkewed(rule, domain, daemons, podClass.tallies.includes(rule.tally) ? 1 : 0);
    const count = this.counts[rule.tally.id]![domain]! + daemons;
    return rule.kind === "join" ? count > 0 || this.mayFound(rule) : count === 0;
  }

  private isSkewed(rule: Balance, domain: number, added: number, self = 0): boolean {
    return this.counts[rule.tally.id]![domain]! + added + self - this.floor(rule, domain, added) > rule.maxSkew;
  }

  /** Pods with one constraint but different selectors see different domains, and each view must hold at the end. */
  private skewsTwin({ required }: PodClass, tally: Tally, site: Site, added: number): boolean {
    const domain = domainAt(site, tally);
    for (const [rule, domains] of this.held.get(tally) ?? []) {
      if (rule.kind !== "balance" || required.rules.includes(rule) || !domains.has(domain)) continue;
      const isTwin = required.rules.some((own) => own.kind === "balance" && own.text === rule.text);
      if (isTwin && this.isSkewed(rule, domain, added)) return true;
    }
    return false;
  }

  private domainsOf(rule: Balance): readonly number[] {
    return this.widened.get(rule) ?? this.problem.sites.domainsOf.get(rule)!;
  }

  private widens(rule: Balance, site: Site): boolean {
    const domain = domainAt(site, rule.tally);
    return domain >= 0 && !this.domainsOf(rule).includes(domain);
  }
}
