import { labelOf } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { type Bits, both, either, firstInAll, has, without } from "./bits.js";
import { type BalanceConstraint, PER_NODE, type PodCounter } from "./constraint.js";
import type { ConstraintSet } from "./constraint-set.js";
import { type EligibleNodes, isWithin } from "./eligibility.js";
import type { NodeMarket } from "./market.js";

/** Nodes that the rules between pods can't tell apart, such as those of one zone. Within a site, a node may change type. */
export interface TopologySite {
  readonly id: number;
  /** The site's domain on each axis, or -1 where it lacks the label. */
  readonly domains: readonly number[];
  /** The spreads' counters that don't count pods here. */
  readonly uncounted: ReadonlySet<PodCounter>;
  /** What a new node's DaemonSet pods add to the counters. */
  readonly daemons: ReadonlyMap<PodCounter, number>;
}

/** The options of one pool at one site. */
export interface OptionGroup {
  readonly id: number;
  readonly pool: Pool;
  /** The rank of the pool's weight: 0 for the heaviest pools, 1 for the next. */
  readonly tier: number;
  readonly site: TopologySite;
  options: Bits;
}

/** The domain in which a counter counts a pod at a site, or -1. */
export function domainAt(site: TopologySite, counter: PodCounter): number {
  return site.uncounted.size > 0 && site.uncounted.has(counter) ? -1 : site.domains[counter.axis]!;
}

const NO_DAEMONS: ReadonlyMap<PodCounter, number> = new Map();

/** Sorts options and running nodes into sites. */
export class Sites {
  readonly all: TopologySite[] = [];
  readonly optionGroups: OptionGroup[] = [];
  /** The site of each node of the snapshot. */
  readonly ofNode: readonly TopologySite[];
  /** The domains of each axis, by label value. */
  readonly domains: readonly Map<string, number>[];
  /** The domains that a spread has before any node is launched. */
  readonly domainsOf = new Map<BalanceConstraint, readonly number[]>();
  /** Spreads to which a new node can add a domain, as when it has a taint that their pods don't tolerate. */
  readonly widening: BalanceConstraint[] = [];
  private readonly partial: readonly PodCounter[];
  private readonly byOption = new Map<number, OptionGroup>();
  private readonly byKey = new Map<string, TopologySite>();

  constructor(
    private readonly market: NodeMarket,
    nodes: readonly Node[],
    private readonly constraints: ConstraintSet,
    /** The distinct weights of all pools, falling. */
    private readonly weights: readonly number[],
  ) {
    this.domains = constraints.axes.map(
      (key) =>
        new Map(
          market
            .columnsOf(key)
            .column(key)
            .values.map((value, id) => [value, id]),
        ),
    );
    const nodeDomains = nodes.map(({ labels }) =>
      constraints.axes.map((key, axis) => {
        const [value, ids] = [labelOf(labels, key), this.domains[axis]!];
        return value === undefined ? -1 : memo(ids, value, () => ids.size);
      }),
    );
    this.findDomains(nodeDomains);
    const widened = new Set(this.widening.map(({ counter }) => counter));
    this.partial = constraints.counters.filter((counter) => widened.has(counter) || this.missesSome(counter));
    this.ofNode = nodeDomains.map((domains, index) => {
      const uncounted = this.partial.filter(({ countedOn }) => !has(countedOn!.nodes, index));
      return this.site(domains, uncounted, NO_DAEMONS);
    });
    this.findOptionGroups();
  }

  groupOf(option: number): OptionGroup {
    return memo(this.byOption, option, () => this.optionGroups.find(({ options }) => has(options, option))!);
  }

  private findDomains(nodeDomains: readonly number[][]): void {
    const found = new Map<string, { domains: number[]; widens: boolean }>();
    for (const rule of this.constraints.rules) {
      if (rule.kind !== "balance") continue;
      const { axis, countedOn } = rule.counter;
      const key = this.constraints.axes[axis]!;
      const { domains, widens } = memo(found, `${axis} ${countedOn!.id} ${rule.offered.id}`, () => {
        const sets = this.market.columnsOf(key).domains(key);
        const domainsIn = ({ options }: EligibleNodes): number[] =>
          [...sets.keys()].filter((domain) => firstInAll([options, sets[domain]!]) >= 0);
        const known = new Set(domainsIn(rule.offered));
        for (const [index, domains] of nodeDomains.entries())
          if (has(countedOn!.nodes, index)) known.add(domains[axis]!);
        return { domains: [...known], widens: domainsIn(countedOn!).some((domain) => !known.has(domain)) };
      });
      this.domainsOf.set(rule, domains);
      if (widens) this.widening.push(rule);
    }
  }

  /** Whether a pod that the counter selects could land where it doesn't count. */
  private missesSome({ axis, countedOn, pending, residents }: PodCounter): boolean {
    if (axis === PER_NODE || !countedOn) return false;
    return (
      [...pending].some((shape) => !isWithin(this.constraints.of(shape).eligible, countedOn)) ||
      this.market.table.overheads.some(({ shapes }) => shapes.some((shape) => residents.has(shape)))
    );
  }

  private findOptionGroups(): void {
    const { market, constraints } = this;
    const columns = constraints.axes.map((key) => market.columnsOf(key).column(key).ofOption);
    const overheads = market.table.overheads.map(({ shapes }) => {
      const counts = constraints.counters.map(
        (counter) => [counter, shapes.filter((it) => counter.residents.has(it)).length] as const,
      );
      return new Map(counts.filter(([, count]) => count > 0));
    });
    let parts = market.columnsOf(...constraints.axes).partition(constraints.axes);
    for (const { options } of new Set(this.partial.map(({ countedOn }) => countedOn!)))
      parts = parts.flatMap((part) => [both(part, options), without(part, options)]).filter((it) => it.some(Boolean));
    const optionGroups = new Map<string, OptionGroup>();
    for (const options of parts) {
      const option = firstInAll([options]);
      const uncounted = this.partial.filter(({ countedOn }) => !has(countedOn!.options, option));
      const domains = columns.map((column) => column[option]!);
      const site = this.site(domains, uncounted, overheads[market.tariffs[option]!.overhead]!);
      const pool = market.poolOf(option);
      const optionGroup = memo(optionGroups, `${market.kindOf(option)} ${site.id}`, () => {
        return { id: optionGroups.size, pool, tier: this.weights.indexOf(pool.weight), site, options };
      });
      if (optionGroup.options !== options) optionGroup.options = either(optionGroup.options, options);
    }
    this.optionGroups.push(...optionGroups.values());
  }

  private site(
    domains: number[],
    uncounted: readonly PodCounter[],
    daemons: ReadonlyMap<PodCounter, number>,
  ): TopologySite {
    let key = "";
    for (const domain of domains) key += ` ${domain}`;
    for (const { id } of uncounted) key += ` u${id}`;
    for (const [{ id }, count] of daemons) key += ` ${id}:${count}`;
    return memo(this.byKey, key, () => {
      const site = { id: this.all.length, domains, uncounted: new Set(uncounted), daemons };
      this.all.push(site);
      return site;
    });
  }
}
