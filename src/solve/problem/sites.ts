import { labelOf } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { has } from "./bits.js";
import type { Market } from "./market.js";
import { isWithin } from "./reach.js";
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
  /** Cheapest first. */
  readonly options: number[];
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
  readonly lineOf: Line[] = [];
  /** By node of the snapshot. */
  readonly ofNode: readonly Site[];
  /** The domains of each axis, by label value. */
  readonly domains: readonly Map<string, number>[];
  /** The domains that a spread has before any node is launched. */
  readonly domainsOf = new Map<Balance, readonly number[]>();
  /** Spreads to which a new node can add a domain, as when it has a taint that their pods don't tolerate. */
  readonly widening: Balance[] = [];
  private readonly partial: readonly Tally[];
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

  private findDomains(nodeDomains: readonly number[][]): void {
    const found = new Map<string, { domains: number[]; widens: boolean }>();
    for (const rule of this.book.rules) {
      if (rule.kind !== "balance") continue;
      const { axis, eligible } = rule.tally;
      const { domains, widens } = memo(found, `${axis} ${eligible!.id} ${rule.offered.id}`, () => {
        const { ofOption } = this.market.column(this.book.axes[axis]!);
        const known = new Set(ofOption.filter((_, option) => has(rule.offered.options, option)));
        for (const [index, domains] of nodeDomains.entries())
          if (has(eligible!.nodes, index)) known.add(domains[axis]!);
        const adds = (domain: number, option: number): boolean => has(eligible!.options, option) && !known.has(domain);
        return { domains: [...known], widens: ofOption.some(adds) };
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
    const seen = new Map<string, Line>();
    const lines = new Map<string, Line>();
    for (let option = 0; option < market.forSale; option++) {
      let key = `${market.templateOf[option]} ${market.crewOf[option]}`;
      for (const column of columns) key += ` ${column[option]}`;
      for (const { eligible } of this.partial) key += has(eligible!.options, option) ? "+" : "-";
      const line = memo(seen, key, () => {
        const blind = this.partial.filter(({ eligible }) => !has(eligible!.options, option));
        const domains = columns.map((column) => column[option]!);
        const site = this.site(domains, blind, crews[market.crewOf[option]!]!);
        const { pool } = market.options[option]!;
        return memo(lines, `${market.templateOf[option]} ${site.id}`, () => {
          return { id: lines.size, pool, tier: weights.indexOf(pool.weight), site, options: [] };
        });
      });
      line.options.push(option);
      this.lineOf.push(line);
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
