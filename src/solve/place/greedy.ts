import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { PodClass, Variant } from "../problem/classes.js";
import type { Problem } from "../problem/problem.js";
import { PER_NODE, type Tally } from "../problem/rule.js";
import type { Line, Site } from "../problem/sites.js";
import { type Allowance, cheapestFitting, type Fitting } from "./fitting.js";
import type { Host, Layout, NewHost, RunningHost } from "./layout.js";
import { classOrder, type Ordering } from "./order.js";

export interface Tactics extends Ordering {
  /** Pods that others must join keep off running nodes, where the others may find no room or no new node. */
  readonly leadersOnNewNodes?: boolean;
}

/** A place for one pod: a host as it is, a host bought as something else, or a new one. */
type Seat =
  { readonly host: Host; readonly fitting?: Fitting } | { readonly host?: undefined; readonly fitting: Fitting };

/** A line with a type that holds the pod alone, and that type's price. */
interface Opening {
  readonly line: Line;
  readonly price: number;
  readonly tieBreak: number;
}

/** How many of a line's newest nodes a pod tries before it opens another. It keeps the work linear. */
const RECENT_HOSTS = 6;
/** Running nodes come before every tier of pools. */
const RUNNING = -1;

/** Places what it can of the layout's unplaced pods, one at a time, under every rule. */
export function placeGreedily(layout: Layout, tactics: Tactics = {}): Layout {
  const greedy = new Greedy(layout, tactics);
  let waiting = layout.unplaced.some((count) => count > 0) ? classOrder(layout.problem, tactics) : [];
  // One pod can make a place for another, so each priority goes round until nothing moves, and then all of them do.
  for (const peers of [...groupBy(waiting, ({ priority }) => priority).values(), waiting]) {
    waiting = peers;
    for (let moved = true; moved; ) {
      waiting = waiting.filter(({ id }) => layout.unplaced[id]! > 0 && !greedy.hopeless.has(id));
      moved = waiting.filter((podClass) => greedy.placeClass(podClass)).length > 0;
    }
  }
  return layout;
}

/** Whether nothing but a node's labels, taints and room matters to the pod, and it matters to no other. */
function isLoner({ rules, of }: Variant): boolean {
  return rules.length + of.tallies.length + of.preferences.length + of.sharedVolumes.length === 0;
}

class Greedy {
  /** Classes for which no later placement can make room. */
  readonly hopeless = new Set<number>();
  private readonly problem: Problem;
  private readonly tiers: readonly number[];
  private readonly running: Map<Site, RunningHost[]>;
  private readonly launched: Map<Line, NewHost[]>;
  /** Hosts of pods that others must join by hostname. Their room is kept for those others while there is a choice. */
  private readonly reserved = new Set<Host>();
  private readonly joined: ReadonlySet<Tally>;
  private readonly openings = new Map<Variant, Opening[]>();
  /** For the class in hand, how far each list of hosts is known to be useless. */
  private readonly cursors = new Map<Variant, Map<unknown, number>>();

  constructor(
    private readonly layout: Layout,
    private readonly tactics: Tactics,
  ) {
    this.problem = layout.problem;
    const tiers = new Set(this.problem.sites.lines.map(({ tier }) => tier));
    this.tiers = [...(layout.running.length > 0 ? [RUNNING] : []), ...[...tiers].sort((a, b) => a - b)];
    this.running = groupBy(layout.running, ({ site }) => site);
    this.launched = groupBy(layout.launched, ({ line }) => line);
    this.joined = new Set(this.problem.rules.filter(({ kind }) => kind === "join").map(({ tally }) => tally));
  }

  /** Whether it placed any. */
  placeClass(podClass: PodClass): boolean {
    const { layout } = this;
    const before = layout.unplaced[podClass.id]!;
    const plain = this.problem.variants.of(podClass);
    this.cursors.clear();
    this.openings.clear();
    const leads = this.tactics.leadersOnNewNodes && podClass.tallies.some((tally) => this.joined.has(tally));
    const tiers = leads ? [...this.tiers.filter((tier) => tier !== RUNNING), RUNNING] : this.tiers;
    while (layout.unplaced[podClass.id]! > 0 && tiers.some((tier) => this.placePod(plain, tier)));
    if (plain.rules.every(({ kind }) => kind === "cap" || kind === "avoid") && podClass.tallies.length === 0)
      this.hopeless.add(podClass.id);
    return layout.unplaced[podClass.id]! < before;
  }

  /** Keeps each preference, heaviest first, that still leaves the pod a place in the tier. */
  private placePod(plain: Variant, tier: number): boolean {
    let variant = plain;
    let seat = this.findSeat(plain, tier);
    if (!seat) return false;
    const kept: number[] = [];
    for (let index = 0; index < plain.of.preferences.length; index++) {
      const keener = this.problem.variants.of(plain.of, [...kept, index]);
      const better = this.findSeat(keener, tier);
      if (!better) continue;
      kept.push(index);
      [variant, seat] = [keener, better];
    }
    if (seat.host && seat.fitting) this.layout.refit(seat.host as NewHost, seat.fitting);
    const host = seat.host ?? this.open(seat.fitting, variant);
    this.layout.add(variant, host);
    if (isLoner(plain)) this.layout.add(variant, host, this.layout.roomFor(variant, host));
    return true;
  }

  private open(fitting: Fitting, { of }: Variant): NewHost {
    const host = this.layout.open(fitting);
    memo(this.launched, host.line, () => []).push(host);
    if (this.isSought(of)) this.reserved.add(host);
    return host;
  }

  private isSought({ tallies }: PodClass): boolean {
    return tallies.some((tally) => this.layout.company.has(tally));
  }

  private findSeat(variant: Variant, tier: number): Seat | undefined {
    if (tier === RUNNING) return this.findRunning(variant);
    const { topology } = this.layout;
    const lines = this.openingsOf(variant).filter(
      ({ line }) =>
        line.tier === tier &&
        (topology.admits(variant.of, variant.rules, line.site) ||
          (line.site.daemons.size > 0 && topology.admits(variant.of, variant.rules, line.site, true))),
    );
    if (lines.length === 0) return undefined;
    if (lines.length > 1 && variant.of.tallies.some(({ axis }) => axis !== PER_NODE)) {
      const crowd = ({ line }: Opening): number => this.crowding(variant.of, line.site);
      lines.sort((a, b) => a.price - b.price || crowd(a) - crowd(b) || a.tieBreak - b.tieBreak);
    }
    const seat = this.findNew(variant, lines, false);
    return (
      seat ?? (this.problem.settings.minValuesPolicy === "BestEffort" ? this.findNew(variant, lines, true) : undefined)
    );
  }

  private findRunning(variant: Variant): Seat | undefined {
    const { layout } = this;
    let best: Host | undefined;
    for (const [site, hosts] of this.running) {
      if (!layout.topology.admits(variant.of, variant.rules, site)) continue;
      if (best && this.crowding(variant.of, site) >= this.crowding(variant.of, best.site)) continue;
      best = this.scan(variant, hosts, hosts, (host) => this.asItIs(variant, host))?.host ?? best;
    }
    return best && { host: best };
  }

  private findNew(variant: Variant, lines: readonly Opening[], lenient: boolean): Seat | undefined {
    const sought = variant.rules.find((rule) => rule.kind === "join" && !this.layout.topology.mayFound(rule))?.tally;
    const joins = sought?.axis === PER_NODE && lines.some(({ line }) => !line.site.daemons.has(sought));
    let seat = joins ? this.findCompany(variant, sought, lines, lenient) : undefined;
    // A group's first pod chooses a domain for all of them, so it goes by price and not by spare room.
    const leads = variant.of.tallies.some((tally) => this.joined.has(tally));
    if (!leads)
      for (const { line } of lines) seat ??= this.findRecent(variant, line, (host) => this.asItIs(variant, host));
    for (const opening of lines) seat ??= this.findInLine(variant, opening, lenient);
    for (const { line } of lines) {
      if (seat || !this.layout.topology.admits(variant.of, variant.rules, line.site)) continue;
      seat = this.scan(
        variant,
        this.launched.get(line) ?? [],
        lenient ? line : line.options,
        (host) => this.asItIs(variant, host) ?? this.refitted(variant, host, { lenient }),
      );
    }
    return seat;
  }

  /** Takes the hosts that have the sought pods in turn, so that each group stays small enough to pack well. */
  private findCompany(variant: Variant, sought: Tally, lines: readonly Opening[], lenient: boolean): Seat | undefined {
    const hosts = this.layout.company.get(sought)!;
    const start = this.layout.unplaced[variant.of.id]!;
    for (let step = 0; step < hosts.length; step++) {
      const host = hosts[(start + step) % hosts.length]!;
      if (host.vacancy || !lines.some(({ line }) => line === host.line)) continue;
      if (!this.layout.topology.admits(variant.of, variant.rules, host.site)) continue;
      const seat = this.asItIs(variant, host) ?? this.refitted(variant, host, { lenient });
      if (seat) return seat;
    }
    return undefined;
  }

  private findInLine(variant: Variant, { line, price }: Opening, lenient: boolean): Seat | undefined {
    const { layout, problem } = this;
    const worth = (price + problem.settings.nodeCostPerHour) * Math.min(layout.unplaced[variant.of.id]!, 4);
    const grown = this.findRecent(variant, line, (host) => {
      const maxPrice = problem.market.prices[host.fitting.option]! + worth;
      return this.asItIs(variant, host) ?? this.refitted(variant, host, { lenient, maxPrice });
    });
    if (grown) return grown;
    if (!layout.topology.admits(variant.of, variant.rules, line.site, true)) return undefined;
    if (!layout.getsAlong(variant.of, variant.rules, line.site.daemons)) return undefined;
    const fitting = cheapestFitting(problem, line, layout.needsWith(variant), { headroom: layout.headroom, lenient });
    return fitting && { fitting };
  }

  private findRecent(variant: Variant, line: Line, seatOn: (host: NewHost) => Seat | undefined): Seat | undefined {
    const hosts = this.launched.get(line);
    if (!hosts || this.isSought(variant.of)) return undefined;
    for (let index = hosts.length - 1; index >= Math.max(hosts.length - RECENT_HOSTS, 0); index--) {
      const seat = this.reserved.has(hosts[index]!) ? undefined : seatOn(hosts[index]!);
      if (seat) return this.layout.topology.admits(variant.of, variant.rules, line.site) ? seat : undefined;
    }
    return undefined;
  }

  /** The first host with a seat. One that has none for a class never gains one while that class is being placed. */
  private scan<H>(
    variant: Variant,
    hosts: readonly H[],
    key: unknown,
    seatOn: (host: H) => Seat | undefined,
  ): Seat | undefined {
    const cursors = memo(this.cursors, variant, () => new Map());
    let seat: Seat | undefined;
    let index = cursors.get(key) ?? 0;
    for (; index < hosts.length; index++) {
      seat = seatOn(hosts[index]!);
      if (seat) break;
    }
    cursors.set(key, index);
    return seat;
  }

  private asItIs(variant: Variant, host: Host): Seat | undefined {
    const { layout } = this;
    return layout.hasRoom(variant, host) && layout.getsAlong(variant.of, variant.rules, host.counts)
      ? { host }
      : undefined;
  }

  private refitted(variant: Variant, host: NewHost, { lenient, maxPrice }: Partial<Allowance>): Seat | undefined {
    const { layout } = this;
    if (!layout.getsAlong(variant.of, variant.rules, host.counts)) return undefined;
    const allowance = { headroom: layout.headroom, released: host.fitting.charges, lenient, maxPrice };
    const fitting = cheapestFitting(this.problem, host.line, layout.needsWith(variant, host), allowance);
    return fitting && { host, fitting };
  }

  /** How many pods that it should be spread against are at the site. */
  private crowding({ tallies }: PodClass, site: Site): number {
    let count = 0;
    for (const tally of tallies)
      if (tally.eligible && tally.axis !== PER_NODE) count += this.layout.topology.countAt(site, tally);
    return count;
  }

  private openingsOf(variant: Variant): Opening[] {
    return memo(this.openings, variant, () => {
      const { problem, tactics } = this;
      const { headroom } = problem.limits;
      const openings = problem.sites.lines.flatMap((line) => {
        const fitting = cheapestFitting(problem, line, this.layout.needsWith(variant), { headroom, lenient: true });
        if (!fitting) return [];
        const price = problem.market.prices[fitting.option]! * (tactics.random ? 1 / (tactics.random() + 0.1) : 1);
        return [{ line, price, tieBreak: this.launched.get(line)?.length ?? 0 }];
      });
      return openings.sort((a, b) => a.price - b.price || a.tieBreak - b.tieBreak);
    });
  }
}
