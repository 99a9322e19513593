/**
 * Spreads new spot nodes over markets. A market is an instance type in a zone, and the cloud may take all of one back at
 * once. No market should hold over a third of the pods that are on spot, where another costs about the same.
 */
import { addTo, groupBy } from "../model/group-by.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, type Labels, ZONE } from "../model/labels.js";
import { memo } from "../model/memo.js";
import type { Node } from "../model/node.js";
import { belongsToNode } from "../model/pod.js";
import type { Snapshot } from "../model/snapshot.js";
import { type Assignment, compareAims, type NewHost, type PlanHost, totalCost } from "./place/assignment.js";
import { filtersFor, type LaunchChoice, withMinValues } from "./place/launch-choice.js";
import { firstInAll } from "./problem/bits.js";
import { CapacityIndex } from "./problem/capacity-index.js";
import { PER_NODE, type PodCounter } from "./problem/constraint.js";
import { affords, withNodeCaps } from "./problem/limits.js";
import type { NodeMarket } from "./problem/market.js";
import type { Problem } from "./problem/problem.js";
import { domainAt, type OptionGroup, type TopologySite } from "./problem/sites.js";
import { watchedBy } from "./translate/quotas.js";

const MARKETS = 3;
/** Fewer pods than this fit on a node or two, and are left to the spread of replicas. */
const MIN_FLEET = 30;
/** Each cap sends pods to the next cheapest market, which may then need one. */
const CAP_ROUNDS = 5;

export function podsOn({ pods }: PlanHost): number {
  let total = 0;
  for (const count of pods.values()) total += count;
  return total;
}

function marketOf(labels: Labels): string {
  return `${labels[INSTANCE_TYPE]} ${labels[ZONE]}`;
}

function marketAt(market: NodeMarket, option: number): string {
  return `${market.labelOf(option, INSTANCE_TYPE)} ${market.labelOf(option, ZONE)}`;
}

/** How many pods each spot market holds once a plan is carried out. */
export class MarketShares {
  private constructor(
    private readonly pods: Map<string, number>,
    /** The most pods that a market should hold. */
    readonly limit: number,
  ) {}

  /** Undefined where there is nothing to spread. */
  static of(parts: readonly Assignment[]): MarketShares | undefined {
    const bought = spotHostsOf(parts);
    if (bought.length === 0 || parts[0]!.problem.settings.spotSpreadPercent === 0) return undefined;
    const { snapshot } = parts[0]!.problem;
    const markets = new Map(runningSpotOf(snapshot).map(({ name, labels }) => [name, marketOf(labels)]));
    const pods = new Map<string, number>();
    const count = (node: string | undefined, added: number): void => {
      const name = markets.get(node ?? "");
      if (name) addTo(pods, name, added);
    };
    for (const pod of snapshot.pods) if (!belongsToNode(pod)) count(pod.nodeName, 1);
    for (const { running } of parts)
      for (const host of running) count(snapshot.nodes[host.existing.node]!.name, podsOn(host));
    for (const { part, host } of bought) addTo(pods, marketAt(part.problem.market, host.launch.option), podsOn(host));
    const fleet = [...pods.values()].reduce((total, each) => total + each, 0);
    return fleet < MIN_FLEET ? undefined : new MarketShares(pods, Math.floor(fleet / MARKETS));
  }

  podsIn(market: NodeMarket, option: number): number {
    return this.pods.get(marketAt(market, option)) ?? 0;
  }

  /** Whether the option's market has pods already, and would be over the limit with these. */
  wouldCrowd(market: NodeMarket, option: number, added: number): boolean {
    const pods = isSpot(market, option) ? this.podsIn(market, option) : 0;
    return pods > 0 && pods + added > this.limit;
  }

  add(market: NodeMarket, option: number, pods: number): void {
    addTo(this.pods, marketAt(market, option), pods);
  }
}

function isSpot(market: NodeMarket, option: number): boolean {
  return market.labelOf(option, CAPACITY_TYPE) === "spot";
}

/** The new spot nodes, each with its index among those of its part. */
function spotHostsOf(parts: readonly Assignment[]): { part: Assignment; host: NewHost; index: number }[] {
  return parts.flatMap((part) =>
    part.launched.flatMap((host, index) =>
      isSpot(part.problem.market, host.launch.option) ? { part, host, index } : [],
    ),
  );
}

/** Whether both options are spot, and the first costs at most a little more than the planned one. */
export function isNearMarket(problem: Problem, option: number, planned: number): boolean {
  const { market, settings } = problem;
  if (settings.spotSpreadPercent === 0 || !isSpot(market, option) || !isSpot(market, planned)) return false;
  return market.costs[option]! <= market.costs[planned]! * (1 + settings.spotSpreadPercent / 100);
}

/**
 * Moves nodes out of crowded markets. Where the nodes are too large for that, it solves again with fewer pods on each,
 * and then with a cap on the nodes of each market that is still crowded. It takes the plan that is spread best, of those
 * that cost about the same.
 */
export function spreadOverMarkets(
  first: readonly Assignment[],
  solve: (problems: readonly Problem[]) => readonly Assignment[],
  shouldStop: () => boolean,
): readonly Assignment[] {
  const limit = MarketShares.of(first)?.limit;
  if (limit === undefined) return first;
  const maxCost = maxCostOf(first);
  const largest = spotHostsOf(first).reduce((most, { host }) => Math.max(most, podsOn(host)), 0);
  const isAsGood = (part: Assignment, at: number): boolean =>
    part.unplaced.every((count, id) => count === first[at]!.unplaced[id]) && compareAims(part, first[at]!) <= 0;
  let best = { parts: first, excess: rebalance(first, maxCost) };
  const attempt = (narrow: (problem: Problem) => Problem): readonly Assignment[] | undefined => {
    if (best.excess === 0 || shouldStop()) return undefined;
    const parts = solve(first.map(({ problem }) => narrow(problem)));
    if (!parts.every(isAsGood) || totalCost(parts) > maxCost) return undefined;
    const excess = rebalance(parts, maxCost);
    if (excess < best.excess) best = { parts, excess };
    return parts;
  };
  for (const perNode of [limit, Math.floor(limit / 2)])
    if (largest > perNode) attempt((problem) => withSpotNodesOf(problem, perNode));
  const caps = new Map<string, number>();
  let last: readonly Assignment[] | undefined = first;
  for (let round = 0; last && round < CAP_ROUNDS; round++) {
    for (const [name, nodes] of capsOfCrowded(last)) caps.set(name, nodes);
    last = attempt((problem) => withMarketCaps(problem, caps));
  }
  return best.parts;
}

/**
 * The spread may cost a share of the whole spot fleet's price. A plan that replaces one market's nodes may spend all of
 * that, and a smaller plan its part.
 */
function maxCostOf(parts: readonly Assignment[]): number {
  const { snapshot, settings } = parts[0]!.problem;
  const cost = totalCost(parts);
  const running = runningSpotOf(snapshot).reduce((total, { pricePerHour = 0 }) => total + pricePerHour, 0);
  return cost + (Math.min(cost + running, MARKETS * cost) * settings.spotSpreadPercent) / 100;
}

function runningSpotOf({ nodes }: Snapshot): Node[] {
  return nodes.filter(({ labels, phase }) => labels[CAPACITY_TYPE] === "spot" && phase !== "leaving");
}

/** For each market that a plan crowds, how many of its new nodes it has room for. */
function capsOfCrowded(parts: readonly Assignment[]): [market: string, nodes: number][] {
  const shares = MarketShares.of(parts);
  const byMarket = groupBy(spotHostsOf(parts), ({ part, host }) => marketAt(part.problem.market, host.launch.option));
  return [...byMarket].flatMap(([name, hosts]): [string, number][] => {
    const { part, host } = hosts[0]!;
    const over = shares ? shares.podsIn(part.problem.market, host.launch.option) - shares.limit : 0;
    const counts = hosts.map((each) => podsOn(each.host));
    const room = counts.reduce((total, count) => total + count, -over);
    return over > 0 ? [[name, Math.max(Math.floor(room / Math.max(...counts)), 0)]] : [];
  });
}

function withMarketCaps(problem: Problem, caps: ReadonlyMap<string, number>): Problem {
  const { market, limits } = problem;
  const nameOf = (option: number): string => (isSpot(market, option) ? marketAt(market, option) : "");
  return { ...problem, limits: withNodeCaps(limits, caps, nameOf) };
}

/** The problem in which a new spot node has room for only so many pods. */
function withSpotNodesOf(problem: Problem, pods: number): Problem {
  const dimension = problem.dimensions.resources.indexOf("pods");
  const room = problem.capacities[dimension]!.room.map((most, option) =>
    isSpot(problem.market, option) ? Math.min(most, pods) : most,
  );
  return { ...problem, capacities: problem.capacities.with(dimension, new CapacityIndex(room)) };
}

/** Relaunches nodes in other markets, and says by how many pods the fullest market that gains any is over the limit. */
function rebalance(parts: readonly Assignment[], maxCost: number): number {
  const shares = MarketShares.of(parts);
  if (!shares) return 0;
  const hosts = spotHostsOf(parts).sort((a, b) => podsOn(b.host) - podsOn(a.host));
  for (const { part, host } of hosts) shares.add(part.problem.market, host.launch.option, -podsOn(host));
  const changes = new Map<Assignment, SiteChanges>();
  let [excess, slack] = [0, maxCost * (1 + 1e-9) - totalCost(parts)];
  for (const { part, host, index } of hosts) {
    const { market } = part.problem;
    const sites = memo(changes, part, () => new SiteChanges(part));
    const pods = podsOn(host);
    const overflow = (option: number): number => Math.max(shares.podsIn(market, option) + pods - shares.limit, 0);
    const extra = ({ launch }: SpotOption): number => market.costs[launch.option]! - market.costs[host.launch.option]!;
    let chosen: SpotOption | undefined;
    for (const other of overflow(host.launch.option) > 0 ? spotOptionsOf(part, host, sites) : [])
      if (extra(other) <= slack && overflow(other.launch.option) < overflow((chosen ?? host).launch.option))
        chosen = other;
    if (chosen) {
      slack -= extra(chosen);
      sites.move(host, chosen.optionGroup.site);
      part.relaunchAs(host, chosen.launch);
      part.launched[index] = { ...host, optionGroup: chosen.optionGroup, site: chosen.optionGroup.site };
    }
    excess = Math.max(excess, overflow(host.launch.option));
    shares.add(market, host.launch.option, pods);
  }
  return excess;
}

interface SpotOption {
  readonly optionGroup: OptionGroup;
  readonly launch: LaunchChoice;
}

/** The spot options of the host's pool that hold its pods for about the same cost, the least first. */
function spotOptionsOf({ problem, headroom }: Assignment, host: NewHost, sites: SiteChanges): SpotOption[] {
  const { market, limits, settings } = problem;
  const maxCost = market.costs[host.launch.option]! * (1 + settings.spotSpreadPercent / 100) * (1 + 1e-9);
  const isAffordable = (option: number): boolean => affords(headroom, limits.charges(option), host.launch.charges);
  const destinations: SpotOption[] = [];
  for (const optionGroup of problem.sites.optionGroups) {
    if (optionGroup.pool !== host.optionGroup.pool || !sites.allows(host, optionGroup.site)) continue;
    const filters = filtersFor(problem, optionGroup, host);
    for (let at = firstInAll(filters); at >= 0 && market.costs[at]! <= maxCost; at = firstInAll(filters, at + 1)) {
      if (!isSpot(market, at) || !isAffordable(at)) continue;
      const launch = withMinValues(problem, at, filters, isAffordable);
      if (!launch.relaxed) destinations.push({ optionGroup, launch });
    }
  }
  return destinations.sort((a, b) => a.launch.option - b.launch.option);
}

/** Says where a finished plan's node may go. Of the rules on zones, only the default spread of replicas lets it change. */
class SiteChanges {
  /** The most pods in one zone, for each counter that only the default spread reads. */
  private readonly limits = new Map<PodCounter, number>();
  private readonly moved = new Map<string, number>();

  constructor(private readonly assignment: Assignment) {
    const { classes, rules } = assignment.problem;
    const defaults = new Set(
      classes.flatMap(({ preferences }) => preferences.flatMap((it) => (it.spreads === "zone" ? it.rules : []))),
    );
    for (const rule of defaults) if (rule.kind === "balance") this.limits.set(rule.counter, rule.maxSkew);
    for (const rule of rules) if (!defaults.has(rule)) this.limits.delete(rule.counter);
  }

  allows(host: NewHost, site: TopologySite): boolean {
    if (site === host.site) return true;
    const { problem, topology } = this.assignment;
    const { daemons } = host.site;
    const hasSameDaemons =
      daemons.size === site.daemons.size &&
      [...daemons].every(([counter, count]) => counter.axis === PER_NODE && site.daemons.get(counter) === count);
    if (!hasSameDaemons || problem.sites.widening.length > 0) return false;
    return [...this.changedBy(host, site)].every(([counter, pods]) => {
      const there = topology.countAt(site, counter) + (this.moved.get(keyOf(site, counter)) ?? 0);
      return there + pods <= (this.limits.get(counter) ?? -1);
    });
  }

  move(host: NewHost, site: TopologySite): void {
    for (const [counter, pods] of this.changedBy(host, site)) {
      addTo(this.moved, keyOf(host.site, counter), -pods);
      addTo(this.moved, keyOf(site, counter), pods);
    }
  }

  /** How many of the host's pods would change domain, for each counter that counts them or that their rules read. */
  private changedBy(host: NewHost, site: TopologySite): Map<PodCounter, number> {
    const changed = new Map<PodCounter, number>();
    for (const [variant, pods] of host.pods) {
      for (const counter of watchedBy(variant))
        if (domainAt(site, counter) !== domainAt(host.site, counter)) addTo(changed, counter, pods);
    }
    return changed;
  }
}

function keyOf(site: TopologySite, counter: PodCounter): string {
  return `${counter.id} ${domainAt(site, counter)}`;
}
