import { memo } from "../../model/memo.js";
import { addTo } from "../counts.js";
import { Load } from "../pack/load.js";
import type { Bin, Item, Packing } from "../pack/packing.js";
import { Stowage } from "../pack/stowage.js";
import { firstTier } from "../place/fitting.js";
import type { Host, Layout } from "../place/layout.js";
import type { Bits } from "../problem/bits.js";
import type { Variant } from "../problem/classes.js";
import type { Problem } from "../problem/problem.js";
import type { Tally } from "../problem/rule.js";
import { domainAt, type Site } from "../problem/sites.js";
import { hostRulesOf, inseparable, type Parcel, sizeOf } from "./parcels.js";
import { type Range, rangesOf, watchedBy } from "./quotas.js";
import { type Order, Shop } from "./shop.js";

/** Added to each node's cost, as a share of the cheapest price, so that of two equal plans the one with fewer wins. */
const TIE_BREAK = 1e-4;
/** The tier of an item that may only be on running nodes. */
const NO_TIER = -1;

type Growing = { -readonly [Key in keyof Item]: Item[Key] };

/**
 * A draft as a packing. The draft has settled which pods are placed, in which tier of pools, with which preferences
 * and in which domains. Any solution of the packing keeps all of that, and so keeps every rule.
 */
export class Translation {
  readonly shop: Shop;
  /** The draft's own nodes. */
  readonly stowage: Stowage;
  /** By item id. */
  readonly parcels: Parcel[] = [];
  readonly problem: Problem;
  private readonly items: Growing[] = [];
  private readonly ranges: ReadonlyMap<Tally, Range>;
  private readonly byKey = new Map<string, Growing>();
  private readonly singles = new Map<Variant, Map<number, Growing>>();
  private readonly binSets = new Map<string, Bits>();

  /** `tolls` add to a node's cost for what it takes of each limit. */
  constructor(draft: Layout, tolls?: Float64Array) {
    const { problem } = draft;
    const hosts = [...draft.running, ...draft.launched];
    const variants = new Set<Variant>();
    for (const { pods } of hosts) for (const variant of pods.keys()) variants.add(variant);
    const binds = draft.company.size > 0 || [...variants].some(({ of }) => of.sharedVolumes.length > 0);
    const bundles = hosts.map((host) => (binds ? inseparable(host) : []));
    this.problem = problem;
    this.shop = new Shop(problem, orderFor(draft, [...variants], tolls));
    this.ranges = rangesOf(draft, [...variants], new Set(bundles.flat().map(([variant]) => variant)));
    const loads = hosts.map((host, index) => {
      const bin = host.vacancy ? this.shop.running[index]! : this.shop.binFor(host.fitting);
      return this.loadOf(host, bin, bundles[index]!);
    });
    const packing: Packing = {
      dimensions: problem.dimensions.count,
      tallies: problem.running.length,
      items: this.items,
      shop: this.shop.forSale,
      running: this.shop.running,
      headroom: problem.limits.headroom,
    };
    this.stowage = new Stowage(packing, loads.slice(0, draft.running.length), loads.slice(draft.running.length));
  }

  private loadOf(host: Host, bin: Bin, bundle: Parcel): Load {
    const contents = new Map<Item, number>();
    const put = (item: Growing, amount: number): void => {
      item.count += amount;
      addTo(contents, item, amount);
    };
    for (const [variant, pods] of host.pods) {
      if (!bundle.some(([bundled]) => bundled === variant)) put(this.single(variant, host.site, bin.tier), pods);
    }
    if (bundle.length > 0) put(this.bundled(bundle, host, bin), 1);
    return Load.of(bin, contents);
  }

  /** The item of one pod that the draft has at this site, in this tier or on a running node. */
  private single(variant: Variant, site: Site, drafted: number): Growing {
    const known = memo(this.singles, variant, () => new Map());
    return memo(known, (drafted + 1) * this.problem.sites.all.length + site.id, () => {
      const watched = watchedBy(variant);
      const tier = drafted === NO_TIER ? this.tierFor(variant) : drafted;
      const at = (place: Site): Growing => {
        const key = `${variant.id} ${tier} ${watched.map((tally) => domainAt(place, tally))}`;
        return memo(this.byKey, key, () => this.add([[variant, 1]], this.binsLike(variant, watched, place, tier)));
      };
      const item = at(site);
      const range = watched[0] && this.ranges.get(watched[0]);
      if (!range || item.roaming) return item;
      const siblings = range.sites.map(at);
      for (const [domain, sibling] of siblings.entries()) sibling.roaming = { quota: range.quota, domain, siblings };
      return item;
    });
  }

  /** A bundle on a running node may rest on that node's pods or volumes, so it stays there. */
  private bundled(parcel: Parcel, { site, vacancy }: Host, bin: Bin): Growing {
    const contents = parcel.map(([{ id }, pods]) => `${id}x${pods}`).sort();
    return memo(this.byKey, `${contents} ${vacancy ? `on ${bin.id}` : `at ${site.id} ${bin.tier}`}`, () => {
      const reaches = [...new Set(parcel.map(([{ reach }]) => reach))];
      const suits = (other: Bin): boolean =>
        vacancy ? other === bin : other.site === site.id && other.tier === bin.tier;
      return this.add(parcel, this.shop.binsWhere(reaches, suits), vacancy?.volumes);
    });
  }

  private add(parcel: Parcel, bins: Bits, attached?: ReadonlySet<string>): Growing {
    const { counts, caps } = hostRulesOf(parcel);
    const size = sizeOf(this.problem, parcel, attached);
    const item = { id: this.items.length, size, count: 0, bins, counts, caps, roaming: undefined };
    this.items.push(item);
    this.parcels.push(parcel);
    return item;
  }

  /** The running bins and those of the tier, where each watched tally would count the pod as it does at `site`. */
  private binsLike({ reach }: Variant, watched: readonly Tally[], site: Site, tier: number): Bits {
    const alike = this.problem.sites.all.map((other) =>
      watched.every((tally) => domainAt(other, tally) === domainAt(site, tally)),
    );
    return memo(this.binSets, `${reach.id} ${tier} ${alike}`, () =>
      this.shop.binsWhere([reach], (bin) => alike[bin.site]! && (bin.running || bin.tier === tier)),
    );
  }

  /** The tier to which a pod may go if another makes better use of its running node: the first that has a type for it. */
  private tierFor({ of, reach, regret }: Variant): number {
    return regret > 0 ? NO_TIER : (firstTier(this.problem, { size: of.size, reaches: [reach] }) ?? NO_TIER);
  }
}

function orderFor(draft: Layout, variants: readonly Variant[], tolls?: Float64Array): Order {
  const { market, settings, dimensions, classes } = draft.problem;
  const demand = new Float64Array(dimensions.count);
  let pods = 0;
  for (const { id, size, sharedVolumes, pods: ids } of classes) {
    const placed = ids.length - draft.unplaced[id]!;
    pods += placed;
    for (let at = 0; at < size.length; at++) demand[at]! += placed * size[at]!;
    for (const { driver } of sharedVolumes) demand[dimensions.ofDriver(driver)]! += placed;
  }
  const cheapest = market.prices.subarray(0, market.forSale).find((price) => price > 0) ?? 1;
  const nodeCost = settings.nodeCostPerHour + TIE_BREAK * cheapest;
  return {
    reaches: [...new Set(variants.map(({ reach }) => reach))],
    demand,
    pods,
    // A little over, for the one node that may replace several.
    maxCost: tolls ? Infinity : 1.002 * (draft.price + draft.launched.length * nodeCost),
    nodeCost,
    tolls,
    tiers: new Set(draft.launched.map(({ line }) => line.tier)),
    known: draft.launched.map(({ fitting }) => fitting),
  };
}
