import { labelOf } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { type Bits, both, either, firstInAll, has, without } from "./bits.js";
import type { Market } from "./market.js";
import { isWithin, type Reach } from "./reach.js";
import { type Balance, PER_NODE, type Tally } from "./rule.js";
import type { RuleBook } from "./rule-book.js";

/** All that the rules between pods can see of a node. Within a site, a node may change its type freely. */
export interface Site {
  readonly id: number;
  /** By axis, or -1 where it lacks the label. */
  readonly domains: readonly number[];
  /** The spreads' tallies that don't count pods here. */
  readonly blind: ReadonlySet<Tally>;
  /** What a new node's DaemonSet pods add to the tallies. */
  readonly daemons: ReadonlyMap<Tally, number>;
}

/** The options of one pool at one site. */
export interface Line {
  readonly id: number;
  readonly pool: Pool;
  /** 0 for the heaviest pools, 1 for the next. */
  readonly tier: number;
  readonly site: Site;
  options: Bits;
}

/** The domain in which a tally counts a pod at a site, or -1. */
export function domainAt(site: Site, tally: Tally): number {
  return site.blind.size > 0 && site.blind.has(tally) ? -1 : site.domains[tally.axis]!;
}

const NO_DAEMONS: ReadonlyMap<Tally, number> = new Map();

/** Sorts options and running nodes into sites. */
export class Sites {
  readonly all: Site[] = [];
  readonly lines: Line[] = [];
  /** By node of the snapshot. */
  readonly ofNode: readonly Site[];
  /** The domains of each axis, by label value. */
  readonly domains: readonly Map<string, number>[];
  /** The domains that a spread has before any node is launched. */
  readonly domainsOf = new Map<Balance, readonly number[]>();
  /** Spreads to which a new node can add a domain, as when it has a taint that their pods don't tolerate. */
  readonly widening: Balance[] = [];
  private readonly partial: readonly Tally[];
  private readonly byOption = new Map<number, Line>();
  private readonly byKey = new Map<string, Site>();

  constructor(
    private readonly market: Market,
    nodes: readonly Node[],
    private readonly book: RuleBook,
  ) {
    this.domains = book.axes.map((key) => new Map(market.column(key).values.map((value, id) => [value, id])));
    const nodeDomains = nodes.map(({ labels }) =>
      book.axes.map((key, axis) => {
        const [value, ids] = [labelOf(labels, key), this.domains[axis]!];
        return value === undefined ? -1 : memo(ids, value, () => ids.size);
      }),
    );
    this.findDomains(nodeDomains);
    const widened = new Set(this.widening.map(({ tally }) => tally));
    this.partial = book.tallies.filter((tally) => widened.has(tally) || this.missesSome(tally));
    this.ofNode = nodeDomains.map((domains, index) => {
      const blind = this.partial.filter(({ eligible }) => !has(eligible!.nodes, index));
      return this.site(domains, blind, NO_DAEMONS);
    });
    this.findLines();
  }

  lineOf(option: number): Line {
    return memo(this.byOption, option, () => this.lines.find(({ options }) => has(options, option))!);
  }

  private findDomains(nodeDomains: readonly number[][]): void {
    const found = new Map<string, { domains: number[]; widens: boolean }>();
    for (const rule of this.book.rules) {
      if (rule.kind !== "balance") continue;
      const { axis, eligible } = rule.tally;
      const { domains, widens } = memo(found, `${axis} ${eligible!.id} ${rule.offered.id}`, () => {
        const sets = this.market.domains(this.book.axes[axis]!);
        const domainsIn = ({ options }: Reach): number[] =>
          [...sets.keys()].filter((domain) => firstInAll([options, sets[domain]!]) >= 0);
        const known = new Set(domainsIn(rule.offered));
        for (const [index, domains] of nodeDomains.entries())
          if (has(eligible!.nodes, index)) known.add(domains[axis]!);
        return { domains: [...known], widens: domainsIn(eligible!).some((domain) => !known.has(domain)) };
      });
      this.domainsOf.set(rule, domains);
      if (widens) this.widening.push(rule);
    }
  }

  /** Whether a pod that the tally selects could land where it doesn't count. */
  private missesSome({ axis, eligible, pending, residents }: Tally): boolean {
    if (axis === PER_NODE || !eligible) return false;
    return (
      [...pending].some((shape) => !isWithin(this.book.of(shape).reach, eligible)) ||
      this.market.crews.some(({ shapes }) => shapes.some((shape) => residents.has(shape)))
    );
  }

  private findLines(): void {
    const { market, book } = this;
    const columns = book.axes.map((key) => market.column(key).ofOption);
    const weights = [...new Set(market.pools.map(({ weight }) => weight))].sort((a, b) => b - a);
    const crews = market.crews.map(({ shapes }) => {
      const counts = book.tallies.map(
        (tally) => [tally, shapes.filter((it) => tally.residents.has(it)).length] as const,
      );
      return new Map(counts.filter(([, count]) => count > 0));
    });
    let parts = market.partition(book.axes);
    for (const { options } of new Set(this.partial.map(({ eligible }) => eligible!)))
      parts = parts.flatMap((part) => [both(part, options), without(part, options)]).filter((it) => it.some(Boolean));
    const lines = new Map<string, Line>();
    for (const options of parts) {
      const option = firstInAll([options]);
      const blind = this.partial.filter(({ eligible }) => !has(eligible!.options, option));
      const domains = columns.map((column) => column[option]!);
      const site = this.site(domains, blind, crews[market.crewOf[option]!]!);
      const { pool } = market.options[option]!;
      const line = memo(lines, `${market.templateOf[option]} ${site.id}`, () => {
        return { id: lines.size, pool, tier: weights.indexOf(pool.weight), site, options };
      });
      if (line.options !== options) line.options = either(line.options, options);
    }
    this.lines.push(...lines.values());
  }

  private site(domains: number[], blind: readonly Tally[], daemons: ReadonlyMap<Tally, number>): Site {
    const key = `${domains} ${blind.map(({ id }) => id)} ${[...daemons].map(([{ id }, count]) => `${id}:${count}`)}`;
    return memo(this.byKey, key, () => {
      const site = { id: this.all.length, domains, blind: new Set(blind), daemons };
      this.all.push(site);
      return site;
    });
  }
}
