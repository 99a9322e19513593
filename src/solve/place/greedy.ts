/**
 * Drafts a valid plan by placing pods one at a time. The draft settles every aim that comes before cost: which pods are
 * placed, in which tier of pools (those of equal weight), and with which preferences.
 */

import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { wantsSpread } from "../../model/replica-spread.js";
import type { ClassVariant, PodClass } from "../problem/classes.js";
import { PER_NODE, type PodCounter } from "../problem/constraint.js";
import type { Problem } from "../problem/problem.js";
import type { OptionGroup, TopologySite } from "../problem/sites.js";
import type { Assignment, NewHost, PlanHost, RunningHost } from "./assignment.js";
import { classOrder, type Ordering } from "./class-order.js";
import { cheapestLaunch, type LaunchChoice, type LaunchLimits } from "./launch-choice.js";

export interface GreedyOptions extends Ordering {
  /** Pods that others must join keep off running nodes, where the others may find no room or no new node. */
  readonly leadersOnNewNodes?: boolean;
}

/** A place for one pod: a host as it is, a host bought as something else, or a new one. */
type Destination =
  | { readonly host: PlanHost; readonly launch?: LaunchChoice }
  | { readonly host?: undefined; readonly launch: LaunchChoice };

interface Choice {
  readonly variant: ClassVariant;
  readonly destination: Destination;
}

/** An option group with a type that holds the pod alone, and that type's cost. */
interface Opening {
  readonly optionGroup: OptionGroup;
  readonly cost: number;
  readonly tieBreak: number;
}

/** How many of an option group's newest nodes a pod tries before it opens another. The limit keeps the work linear. */
const RECENT_HOSTS = 6;
/** The share of its waiting pods that may follow one. It is small, so that the last pods can still make the zones even. */
const RUN_SHARE = 1 / 12;
/** Running nodes come before every tier of pools. */
const RUNNING = -1;

/** Places what it can of the assignment's unplaced pods, one at a time, under every rule. */
export function placeGreedily(assignment: Assignment, strategy: GreedyOptions = {}): Assignment {
  const greedy = new Greedy(assignment, strategy);
  let waiting = assignment.unplaced.some((count) => count > 0) ? classOrder(assignment.problem, strategy) : [];
  // One pod can make a place for another, so each priority goes round until nothing moves, and then all of them do.
  for (const peers of [...groupBy(waiting, ({ priority }) => priority).values(), waiting]) {
    waiting = peers;
    for (let moved = true; moved; ) {
      waiting = waiting.filter(({ id }) => assignment.unplaced[id]! > 0 && !greedy.hopeless.has(id));
      moved = waiting.filter((podClass) => greedy.placeClass(podClass)).length > 0;
    }
  }
  return assignment;
}

/** Whether nothing but a node's labels, taints and room matters to the pod, and it matters to no other. */
function isUnconstrained({ rules, of }: ClassVariant): boolean {
  return rules.length + of.counters.length + of.preferences.length + of.sharedVolumes.length === 0;
}

class Greedy {
  /** Classes for which no later placement can make room. */
  readonly hopeless = new Set<number>();
  private readonly problem: Problem;
  private readonly tiers: readonly number[];
  private readonly running: Map<TopologySite, RunningHost[]>;
  private readonly launched: Map<OptionGroup, NewHost[]>;
  /** Hosts of pods that others must join by hostname. Their room is kept for those others while there is a choice. */
  private readonly reserved = new Set<PlanHost>();
  private readonly joined: ReadonlySet<PodCounter>;
  private readonly allWantSpread: boolean;
  private readonly openings = new Map<ClassVariant, Opening[]>();
  /** For the class that is being placed, how many hosts at the start of each list are known to have no place for it. */
  private readonly cursors = new Map<ClassVariant, Map<unknown, number>>();

  constructor(
    private readonly assignment: Assignment,
    private readonly strategy: GreedyOptions,
  ) {
    this.problem = assignment.problem;
    const tiers = new Set(this.problem.sites.optionGroups.map(({ tier }) => tier));
    this.tiers = [...(assignment.running.length > 0 ? [RUNNING] : []), ...[...tiers].sort((a, b) => a - b)];
    this.running = groupBy(assignment.running, ({ site }) => site);
    this.launched = groupBy(assignment.launched, ({ optionGroup }) => optionGroup);
    this.allWantSpread = this.problem.market.pools.every(wantsSpread);
    this.joined = new Set(this.problem.rules.filter(({ kind }) => kind === "join").map(({ counter }) => counter));
  }

  /** Places as many pods of the class as it can, and says whether it placed any. */
  placeClass(podClass: PodClass): boolean {
    const { assignment } = this;
    const before = assignment.unplaced[podClass.id]!;
    const plain = this.problem.variants.of(podClass);
    this.cursors.clear();
    this.openings.clear();
    const leads = this.strategy.leadersOnNewNodes && podClass.counters.some((counter) => this.joined.has(counter));
    const tiers = leads ? [...this.tiers.filter((tier) => tier !== RUNNING), RUNNING] : this.tiers;
    while (assignment.unplaced[podClass.id]! > 0 && tiers.some((tier) => this.placePod(plain, tier)));
    if (plain.rules.every(({ kind }) => kind === "cap" || kind === "avoid") && podClass.counters.length === 0)
      this.hopeless.add(podClass.id);
    return assignment.unplaced[podClass.id]! < before;
  }

  private placePod(plain: ClassVariant, tier: number): boolean {
    const found = this.findBest(plain, tier);
    if (!found) return false;
    const { variant, destination } = found;
    if (destination.host && destination.launch)
      this.assignment.relaunchAs(destination.host as NewHost, destination.launch);
    const host = destination.host ?? this.open(destination.launch, variant);
    this.assignment.add(variant, host);
    if (isUnconstrained(plain)) this.assignment.add(variant, host, this.assignment.roomFor(variant, host));
    else if (!host.existing && variant.unmetWeight === 0) this.addRun(variant, host);
    return true;
  }

  /** While many of its class wait, a pod brings some more to its node, which saves the search for their places. */
  private addRun(variant: ClassVariant, host: PlanHost): void {
    const { assignment } = this;
    const { of, rules } = variant;
    if (rules.some(({ kind }) => kind === "join") || this.isSought(of)) return;
    for (let more = Math.floor(assignment.unplaced[of.id]! * RUN_SHARE); more > 0; more--) {
      if (!this.asItIs(variant, host) || !assignment.topology.admits(of, rules, host.site)) return;
      assignment.add(variant, host);
    }
  }

  /** Keeps each preference, heaviest first, that still leaves the pod a place in the tier. */
  private findBest(plain: ClassVariant, tier: number): Choice | undefined {
    const { preferences } = plain.of;
    const own = preferences.findLastIndex(({ spreads }) => !spreads) + 1;
    // Nearly every replica has a place that keeps its spread, and then needs no search for one that doesn't.
    if (own === 0 && preferences.length > 0 && tier !== RUNNING && this.allWantSpread) {
      // Its ties are broken by the nodes that there are at the first pod, whether or not that pod needs it.
      this.openingsOf(plain);
      const spread = this.findSpread(plain, [], 0, tier);
      const destination = spread ? undefined : this.findDestination(plain, tier);
      return destination ? { variant: plain, destination } : spread;
    }
    let variant = plain;
    let destination = this.findDestination(plain, tier);
    if (!destination) return undefined;
    const kept: number[] = [];
    for (let index = 0; index < own; index++) {
      const stricter = this.problem.variants.of(plain.of, [...kept, index]);
      const better = this.findDestination(stricter, tier);
      if (!better) continue;
      kept.push(index);
      [variant, destination] = [stricter, better];
    }
    const spread = own < preferences.length && this.isSpreadAt(destination);
    return (spread && this.findSpread(variant, kept, own, tier)) || { variant, destination };
  }

  /**
   * A place that also keeps the default spread, whose preferences start at index `first`: over both nodes and zones, or
   * else over one. Unlike a pod's own preference, it may take the pod from a running node to a new one, though only in
   * the tier that the pod would otherwise have.
   */
  private findSpread(variant: ClassVariant, kept: readonly number[], first: number, tier: number): Choice | undefined {
    const { of } = variant;
    const { variants, paysForSpread = () => true } = this.problem;
    const choices = first + 1 < of.preferences.length ? [[first, first + 1], [first], [first + 1]] : [[first]];
    for (const choice of choices) {
      const stricter = variants.of(of, [...kept, ...choice]);
      let found = tier === RUNNING ? this.findRunning(stricter) : undefined;
      if (!found && choice.every((index) => paysForSpread(of, of.preferences[index]!))) {
        const next =
          tier === RUNNING
            ? this.tiers.find((it) => it !== RUNNING && this.findDestination(variants.of(of), it))
            : tier;
        found = next === undefined ? undefined : this.findDestination(stricter, next);
        if (found && !this.isSpreadAt(found)) continue;
      }
      if (found) return { variant: stricter, destination: found };
    }
    return undefined;
  }

  /** Whether the destination's pool has not opted out of the default spread. */
  private isSpreadAt({ host, launch }: Destination): boolean {
    const { snapshot, market } = this.problem;
    if (!host?.existing) return wantsSpread(host ? host.optionGroup.pool : market.poolOf(launch!.option));
    const pool = snapshot.pools.find(({ name }) => name === snapshot.nodes[host.existing.node]!.pool);
    return !pool || wantsSpread(pool);
  }

  private open(launch: LaunchChoice, { of }: ClassVariant): NewHost {
    const host = this.assignment.open(launch);
    memo(this.launched, host.optionGroup, () => []).push(host);
    if (this.isSought(of)) this.reserved.add(host);
    return host;
  }

  private isSought({ counters }: PodClass): boolean {
    return counters.some((counter) => this.assignment.affinityHosts.has(counter));
  }

  private findDestination(variant: ClassVariant, tier: number): Destination | undefined {
    if (tier === RUNNING) return this.findRunning(variant);
    const { topology } = this.assignment;
    const optionGroups = this.openingsOf(variant).filter(
      ({ optionGroup }) =>
        optionGroup.tier === tier &&
        (topology.admits(variant.of, variant.rules, optionGroup.site) ||
          (optionGroup.site.daemons.size > 0 && topology.admits(variant.of, variant.rules, optionGroup.site, true))),
    );
    if (optionGroups.length === 0) return undefined;
    if (optionGroups.length > 1 && variant.of.counters.some(({ axis }) => axis !== PER_NODE)) {
      const crowd = ({ optionGroup }: Opening): number => this.crowding(variant.of, optionGroup.site);
      optionGroups.sort((a, b) => a.cost - b.cost || crowd(a) - crowd(b) || a.tieBreak - b.tieBreak);
    }
    const destination = this.findNew(variant, optionGroups, false);
    return (
      destination ??
      (this.problem.settings.minValuesPolicy === "BestEffort" ? this.findNew(variant, optionGroups, true) : undefined)
    );
  }

  private findRunning(variant: ClassVariant): Destination | undefined {
    const { assignment } = this;
    let best: PlanHost | undefined;
    for (const [site, hosts] of this.running) {
      if (!assignment.topology.admits(variant.of, variant.rules, site)) continue;
      if (best && this.crowding(variant.of, site) >= this.crowding(variant.of, best.site)) continue;
      best = this.scan(variant, hosts, hosts, (host) => this.asItIs(variant, host))?.host ?? best;
    }
    return best && { host: best };
  }

  private findNew(variant: ClassVariant, optionGroups: readonly Opening[], lenient: boolean): Destination | undefined {
    const sought = variant.rules.find(
      (rule) => rule.kind === "join" && !this.assignment.topology.mayBootstrap(rule),
    )?.counter;
    const joins =
      sought?.axis === PER_NODE && optionGroups.some(({ optionGroup }) => !optionGroup.site.daemons.has(sought));
    let destination = joins ? this.findAffinityHost(variant, sought, optionGroups, lenient) : undefined;
    // A group's first pod chooses a domain for all of them, so it goes by cost and not by spare room.
    const leads = variant.of.counters.some((counter) => this.joined.has(counter));
    if (!leads)
      for (const { optionGroup } of optionGroups)
        destination ??= this.findRecent(variant, optionGroup, (host) => this.asItIs(variant, host));
    for (const opening of optionGroups) destination ??= this.findInGroup(variant, opening, lenient);
    for (const { optionGroup } of optionGroups) {
      if (destination || !this.assignment.topology.admits(variant.of, variant.rules, optionGroup.site)) continue;
      destination = this.scan(
        variant,
        this.launched.get(optionGroup) ?? [],
        lenient ? optionGroup : optionGroup.options,
        (host) => this.asItIs(variant, host) ?? this.resized(variant, host, { lenient }),
      );
    }
    return destination;
  }

  /** Takes the hosts that have the sought pods in turn, so that each group stays small enough to pack well. */
  private findAffinityHost(
    variant: ClassVariant,
    sought: PodCounter,
    optionGroups: readonly Opening[],
    lenient: boolean,
  ): Destination | undefined {
    const hosts = this.assignment.affinityHosts.get(sought)!;
    const start = this.assignment.unplaced[variant.of.id]!;
    for (let step = 0; step < hosts.length; step++) {
      const host = hosts[(start + step) % hosts.length]!;
      if (host.existing || !optionGroups.some(({ optionGroup }) => optionGroup === host.optionGroup)) continue;
      if (!this.assignment.topology.admits(variant.of, variant.rules, host.site)) continue;
      const destination = this.asItIs(variant, host) ?? this.resized(variant, host, { lenient });
      if (destination) return destination;
    }
    return undefined;
  }

  private findInGroup(
    variant: ClassVariant,
    { optionGroup, cost }: Opening,
    lenient: boolean,
  ): Destination | undefined {
    const { assignment, problem } = this;
    const worth = cost * Math.min(assignment.unplaced[variant.of.id]!, 4);
    const grown = this.findRecent(variant, optionGroup, (host) => {
      const maxCost = problem.market.costs[host.launch.option]! + worth;
      return this.asItIs(variant, host) ?? this.resized(variant, host, { lenient, maxCost });
    });
    if (grown) return grown;
    if (!assignment.topology.admits(variant.of, variant.rules, optionGroup.site, true)) return undefined;
    if (!assignment.passesHostRules(variant.of, variant.rules, optionGroup.site.daemons)) return undefined;
    const launch = cheapestLaunch(problem, optionGroup, assignment.needsWith(variant), {
      headroom: assignment.headroom,
      lenient,
    });
    return launch && { launch };
  }

  private findRecent(
    variant: ClassVariant,
    optionGroup: OptionGroup,
    destinationOn: (host: NewHost) => Destination | undefined,
  ): Destination | undefined {
    const hosts = this.launched.get(optionGroup);
    if (!hosts || this.isSought(variant.of)) return undefined;
    for (let index = hosts.length - 1; index >= Math.max(hosts.length - RECENT_HOSTS, 0); index--) {
      const destination = this.reserved.has(hosts[index]!) ? undefined : destinationOn(hosts[index]!);
      if (destination)
        return this.assignment.topology.admits(variant.of, variant.rules, optionGroup.site) ? destination : undefined;
    }
    return undefined;
  }

  /** The first host with a place for the pod. A host that has none never gains one while that class is being placed. */
  private scan<H>(
    variant: ClassVariant,
    hosts: readonly H[],
    key: unknown,
    destinationOn: (host: H) => Destination | undefined,
  ): Destination | undefined {
    const cursors = memo(this.cursors, variant, () => new Map());
    let destination: Destination | undefined;
    let index = cursors.get(key) ?? 0;
    for (; index < hosts.length; index++) {
      destination = destinationOn(hosts[index]!);
      if (destination) break;
    }
    cursors.set(key, index);
    return destination;
  }

  private asItIs(variant: ClassVariant, host: PlanHost): Destination | undefined {
    const { assignment } = this;
    return assignment.hasRoom(variant, host) && assignment.passesHostRules(variant.of, variant.rules, host.counts)
      ? { host }
      : undefined;
  }

  private resized(
    variant: ClassVariant,
    host: NewHost,
    { lenient, maxCost }: Partial<LaunchLimits>,
  ): Destination | undefined {
    const { assignment } = this;
    if (!assignment.passesHostRules(variant.of, variant.rules, host.counts)) return undefined;
    const allowance = { headroom: assignment.headroom, released: host.launch.charges, lenient, maxCost };
    const launch = cheapestLaunch(this.problem, host.optionGroup, assignment.needsWith(variant, host), allowance);
    return launch && { host, launch };
  }

  /** How many pods that it should be spread against are at the site. */
  private crowding({ counters }: PodClass, site: TopologySite): number {
    let count = 0;
    for (const counter of counters)
      if (counter.countedOn && counter.axis !== PER_NODE) count += this.assignment.topology.countAt(site, counter);
    return count;
  }

  private openingsOf(variant: ClassVariant): Opening[] {
    return memo(this.openings, variant, () => {
      const { problem, strategy } = this;
      const { headroom } = problem.limits;
      const openings = problem.sites.optionGroups.flatMap((optionGroup) => {
        const launch = cheapestLaunch(problem, optionGroup, this.assignment.needsWith(variant), {
          headroom,
          lenient: true,
        });
        if (!launch) return [];
        const cost = problem.market.costs[launch.option]! * (strategy.random ? 1 / (strategy.random() + 0.1) : 1);
        return [{ optionGroup, cost, tieBreak: this.launched.get(optionGroup)?.length ?? 0 }];
      });
      return openings.sort((a, b) => a.cost - b.cost || a.tieBreak - b.tieBreak);
    });
  }
}
