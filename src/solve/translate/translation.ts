/**
 * Turns a draft into a packing problem that has no topology rules left but caps for each node. `restore.ts` turns the
 * packing's solution back into an assignment.
 */
import { addTo } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { BinLoad } from "../pack/load.js";
import type { Bin, Item, Packing } from "../pack/packing.js";
import { PackingSolution } from "../pack/solution.js";
import type { Assignment, PlanHost } from "../place/assignment.js";
import { firstTier } from "../place/launch-choice.js";
import type { Bits } from "../problem/bits.js";
import type { ClassVariant } from "../problem/classes.js";
import type { PodCounter } from "../problem/constraint.js";
import type { Problem } from "../problem/problem.js";
import { domainAt, type TopologySite } from "../problem/sites.js";
import { BinTypes, type BinTypesInput } from "./bin-types.js";
import { type DomainRange, rangesOf, watcherAmong } from "./quotas.js";
import { devicesOf, hostRulesOf, inseparable, type PackingUnit, sizeOf } from "./units.js";

/** Added to each node's cost, as a share of the least cost, so that of two equal plans the one with fewer wins. */
const TIE_BREAK = 1e-4;
/** The tier of an item that may only be on running nodes. */
const NO_TIER = -1;

type ItemNeeds = Pick<Item, "size" | "counts" | "caps" | "devices">;
type Growing = { -readonly [Key in keyof Item]: Item[Key] };

/** The items of one pod of a variant: by its tier and site in the draft, and by its tier and watched domains. */
interface Singles {
  readonly unit: PackingUnit;
  readonly needs: ItemNeeds;
  readonly bySite: Map<number, Growing>;
  readonly byDomains: Map<string, Growing>;
}

/**
 * A draft as a packing. The draft has settled which pods are placed, in which tier of pools, with which preferences
 * and in which domains. Any solution of the packing keeps all of that, and so keeps every rule.
 */
export class Translation {
  readonly binTypes: BinTypes;
  /** The draft's own nodes, as a solution of the packing. */
  readonly solution: PackingSolution;
  /** The pods that each item stands for, by item id. */
  readonly units: PackingUnit[] = [];
  readonly problem: Problem;
  private readonly items: Growing[] = [];
  private readonly ranges: ReadonlyMap<PodCounter, DomainRange>;
  private readonly watchedBy: (variant: ClassVariant) => PodCounter[];
  /** The counters that leave out the nodes of some site. */
  private readonly partial: ReadonlySet<PodCounter>;
  private readonly bundles = new Map<string, Growing>();
  private readonly singles = new Map<ClassVariant, Singles>();
  private readonly binSets = new Map<string, Bits>();

  /** `tolls` add to a node's cost for what it takes of each limit. */
  constructor(draft: Assignment, tolls?: Float64Array) {
    const { problem } = draft;
    const hosts = [...draft.running, ...draft.launched];
    const variants = new Set<ClassVariant>();
    for (const { pods } of hosts) for (const variant of pods.keys()) variants.add(variant);
    const binds = draft.affinityHosts.size > 0 || [...variants].some(({ of }) => of.sharedVolumes.length > 0);
    const bundles = hosts.map((host) => (binds ? inseparable(host) : []));
    this.problem = problem;
    this.partial = new Set(problem.sites.all.flatMap(({ uncounted }) => [...uncounted]));
    this.watchedBy = watcherAmong([...variants]);
    this.binTypes = new BinTypes(problem, binTypesInputFor(draft, [...variants], tolls));
    this.ranges = rangesOf(draft, [...variants], this.watchedBy, new Set(bundles.flat().map(([variant]) => variant)));
    const loads = hosts.map((host, index) => {
      const bin = host.existing ? this.binTypes.running[index]! : this.binTypes.binFor(host.launch);
      return this.loadOf(host, bin, bundles[index]!);
    });
    const packing: Packing = {
      dimensions: problem.dimensions.count,
      counters: problem.running.length,
      items: this.items,
      binTypes: this.binTypes.forSale,
      running: this.binTypes.running,
      headroom: problem.limits.headroom,
    };
    this.solution = new PackingSolution(
      packing,
      loads.slice(0, draft.running.length),
      loads.slice(draft.running.length),
    );
  }

  private loadOf(host: PlanHost, bin: Bin, bundle: PackingUnit): BinLoad {
    const contents = new Map<Item, number>();
    const put = (item: Growing, amount: number): void => {
      item.count += amount;
      addTo(contents, item, amount);
    };
    for (const [variant, pods] of host.pods) {
      if (bundle.some(([bundled]) => bundled === variant)) continue;
      const item = this.single(variant, host.site, bin.tier);
      const { domain = 0, anywhere } = item.domainChoice ?? {};
      const range = anywhere && this.ranges.get(this.watchedBy(variant)[0]!);
      const loose = Math.min(range?.loose[domain] ?? 0, pods);
      if (loose > 0) {
        range!.loose[domain]! -= loose;
        put(anywhere!, loose);
      }
      if (pods > loose) put(item, pods - loose);
    }
    if (bundle.length > 0) put(this.bundled(bundle, host, bin), 1);
    return BinLoad.of(bin, contents);
  }

  /** The item of one pod that the draft has at this site, in this tier or on a running node. */
  private single(variant: ClassVariant, site: TopologySite, drafted: number): Growing {
    const known = memo(this.singles, variant, () => {
      const unit: PackingUnit = [[variant, 1]];
      return { unit, needs: needsOf(this.problem, unit), bySite: new Map(), byDomains: new Map() };
    });
    return memo(known.bySite, (drafted + 1) * this.problem.sites.all.length + site.id, () => {
      const { unit, needs, byDomains } = known;
      const watched = this.watchedBy(variant);
      const tier = drafted === NO_TIER ? this.tierFor(variant) : drafted;
      const at = (place: TopologySite): Growing =>
        memo(byDomains, `${tier} ${this.domainsAt(place, watched)}`, () =>
          this.add(unit, needs, this.binsLike(variant, watched, [place], tier)),
        );
      const item = at(site);
      const range = watched[0] && this.ranges.get(watched[0]);
      if (!range || item.domainChoice) return item;
      const siblings = range.sites.map(at);
      const anywhere = range.loose.some(Boolean)
        ? this.add(unit, needs, this.binsLike(variant, watched, range.sites, tier))
        : undefined;
      for (const [domain, sibling] of siblings.entries())
        sibling.domainChoice = { quota: range.quota, domain, siblings, anywhere };
      return item;
    });
  }

  /** A bundle on a running node may rest on that node's pods or volumes, so it stays there. */
  private bundled(unit: PackingUnit, { site, existing }: PlanHost, bin: Bin): Growing {
    const contents = unit.map(([{ id }, pods]) => `${id}x${pods}`).sort();
    return memo(this.bundles, `${contents} ${existing ? `on ${bin.id}` : `at ${site.id} ${bin.tier}`}`, () => {
      const eligibleSets = [...new Set(unit.map(([{ eligible }]) => eligible))];
      const suits = (other: Bin): boolean =>
        existing ? other === bin : other.site === site.id && other.tier === bin.tier;
      return this.add(
        unit,
        needsOf(this.problem, unit, existing?.volumes),
        this.binTypes.binsWhere(eligibleSets, suits),
      );
    });
  }

  private add(unit: PackingUnit, { size, counts, caps, devices }: ItemNeeds, bins: Bits): Growing {
    const item = { id: this.items.length, size, count: 0, bins, counts, caps, domainChoice: undefined, devices };
    this.items.push(item);
    this.units.push(unit);
    return item;
  }

  /** The running bins and those of the tier, where each watched counter would count the pod as it does at one of `sites`. */
  private binsLike(
    { eligible }: ClassVariant,
    watched: readonly PodCounter[],
    sites: readonly TopologySite[],
    tier: number,
  ): Bits {
    const places = sites.map((site) => this.domainsAt(site, watched));
    return memo(this.binSets, `${eligible.id} ${tier} ${places}`, () => {
      const alike = this.problem.sites.all.map((other) => places.includes(this.domainsAt(other, watched)));
      return this.binTypes.binsWhere([eligible], (bin) => alike[bin.site]! && (bin.running || bin.tier === tier));
    });
  }

  /** Equal for sites at which the counters count a pod alike, and for other counters only if they tell all sites apart alike. */
  private domainsAt(site: TopologySite, counters: readonly PodCounter[]): string {
    let key = "";
    for (const counter of counters)
      key += ` ${this.partial.has(counter) ? `#${counter.id}` : counter.axis}:${domainAt(site, counter)}`;
    return key;
  }

  /** The tier to which a pod may go if another makes better use of its running node: the first that has a type for it. */
  private tierFor({ of, eligible, unmetWeight }: ClassVariant): number {
    return unmetWeight > 0
      ? NO_TIER
      : (firstTier(this.problem, { size: of.size, eligibleSets: [eligible] }) ?? NO_TIER);
  }
}

function needsOf(problem: Problem, unit: PackingUnit, attached?: ReadonlySet<string>): ItemNeeds {
  const { counts, caps } = hostRulesOf(unit);
  return {
    size: sizeOf(problem, unit, attached),
    counts,
    // Pods that gave up a preference may have taken the unit over that cap.
    caps: caps.map((cap) => (cap.guard < 0 && cap.own > cap.limit ? { ...cap, limit: cap.own } : cap)),
    devices: devicesOf(unit),
  };
}

function binTypesInputFor(draft: Assignment, variants: readonly ClassVariant[], tolls?: Float64Array): BinTypesInput {
  const { market, dimensions, classes } = draft.problem;
  const demand = new Float64Array(dimensions.count);
  let pods = 0;
  for (const { id, size, sharedVolumes, pods: ids } of classes) {
    const placed = ids.length - draft.unplaced[id]!;
    pods += placed;
    for (let at = 0; at < size.length; at++) demand[at]! += placed * size[at]!;
    for (const { driver } of sharedVolumes) demand[dimensions.ofDriver(driver)]! += placed;
  }
  const cheapest = market.costs.subarray(0, market.forSale).find((cost) => cost > 0) ?? 1;
  const tieBreak = TIE_BREAK * cheapest;
  return {
    eligibleSets: [...new Set(variants.map(({ eligible }) => eligible))],
    demand,
    pods,
    // A little over, for the one node that may replace several.
    maxCost: tolls ? Infinity : 1.002 * (draft.cost + draft.launched.length * tieBreak),
    tieBreak,
    tolls,
    tiers: new Set(draft.launched.map(({ optionGroup }) => optionGroup.tier)),
    known: draft.launched.map(({ launch }) => launch),
  };
}
