/** A floor under what pods cost to house, quick enough to work out for every node before the solver sees any. */

import { taintRefusal } from "../../../check/rules/taints.js";
import { idOf } from "../../../model/identity.js";
import { memo, memoRecent } from "../../../model/memo.js";
import { isOnSale, mayGrow, type NodeTemplate, nodeTemplates, offersFor } from "../../../model/node-option.js";
import { creditsOf, extrasOf } from "../../../model/objective.js";
import type { Offer } from "../../../model/offers.js";
import type { Pod, PodShape } from "../../../model/pod.js";
import type { Pool } from "../../../model/pool.js";
import { amountOf, type Resources, sum } from "../../../model/resources.js";

/** What one unit of money buys. */
interface Yield {
  readonly cpu: number;
  readonly memory: number;
}

/** The nodes that some kind of pod could be given. */
interface Market {
  readonly cheapest: number;
  /** The types that no mix of others beats for CPU and memory together, by falling CPU. */
  readonly frontier: readonly Yield[];
  /** The most of each resource that one unit of money buys. */
  readonly best: ReadonlyMap<string, number>;
}

/** By the lists of offers that they are made of, which outlast a pass. */
const markets = new Map<string, Market>();
const MAX_MARKETS = 1000;

/** What some pods ask for. */
interface Demand {
  readonly load: Resources;
  /** A shape of each kind. Pods of one kind accept the same nodes. */
  readonly kinds: ReadonlyMap<string, PodShape>;
}

/** A node's list of pods outlasts a pass too. */
const demands = new WeakMap<readonly Pod[], Demand>();
const kindsOfShapes = new WeakMap<PodShape, string>();

export class UnitPrices {
  private readonly templates: readonly NodeTemplate[];
  /** For each kind of pod, the lists of offers that it accepts. Alike pools have one list. */
  private readonly accepted = new Map<string, ReadonlySet<readonly Offer[]>>();

  constructor(pools: readonly Pool[], shapes: readonly PodShape[]) {
    this.templates = pools.filter(mayGrow).flatMap((pool) => nodeTemplates(pool, shapes));
  }

  /** Their share of the price of perfectly filled nodes. */
  valueOf(pods: readonly Pod[]): number {
    if (pods.length === 0) return 0;
    const { frontier, best } = this.marketOf(pods);
    const { load } = demandOf(pods);
    let value = Math.max(
      ...Object.entries(load).map(([name, amount]) => (amount > 0 ? amount / (best.get(name) ?? 0) : 0)),
    );
    // Each edge of the frontier is a pair of prices, for a CPU and a byte, at which no type is a bargain.
    for (const [index, b] of frontier.entries()) {
      const a = frontier[index - 1];
      if (!a) continue;
      const worth = amountOf(load, "cpu") * (b.memory - a.memory) + amountOf(load, "memory") * (a.cpu - b.cpu);
      value = Math.max(value, worth / (a.cpu * b.memory - b.cpu * a.memory));
    }
    return value;
  }

  /** New nodes for these pods alone cost at least this much. */
  floorOf(pods: readonly Pod[]): number {
    return pods.length === 0 ? 0 : Math.max(this.valueOf(pods), this.marketOf(pods).cheapest);
  }

  private marketOf(pods: readonly Pod[]): Market {
    const lists = [...new Set([...demandOf(pods).kinds].flatMap(([kind, shape]) => [...this.acceptedBy(kind, shape)]))];
    return memoRecent(markets, lists.map(idOf).sort().join(), MAX_MARKETS, () =>
      market(lists.flatMap((offers) => offers.filter(({ offering }) => isOnSale(offering)))),
    );
  }

  private acceptedBy(kind: string, shape: PodShape): ReadonlySet<readonly Offer[]> {
    return memo(this.accepted, kind, () => {
      const tolerated = this.templates.filter(({ pool }) => !taintRefusal(shape, pool.taints));
      return new Set(tolerated.map((template) => offersFor(shape, template)).filter(({ length }) => length > 0));
    });
  }
}

function demandOf(pods: readonly Pod[]): Demand {
  return memo(demands, pods, () => ({
    load: sum(pods.map(({ shape }) => shape.requests)),
    kinds: new Map(pods.map(({ shape }) => [kindOf(shape), shape])),
  }));
}

function kindOf(shape: PodShape): string {
  return memo(kindsOfShapes, shape, () =>
    JSON.stringify([shape.nodeSelector, shape.nodeAffinity, shape.volumeTopology, shape.tolerations]),
  );
}

/** Keeps what a free offering yields finite. */
const LEAST_PRICE = 1e-9;

function market(offers: readonly Offer[]): Market {
  const prices = new Map<Offer["type"], number>();
  for (const { type, offering } of offers) {
    prices.set(type, Math.min(prices.get(type) ?? Infinity, Math.max(offering.pricePerHour ?? Infinity, LEAST_PRICE)));
  }
  const best = new Map<string, number>();
  // A burstable type has two ends: within its baseline, and full with its credits. All its other loads lie between.
  const fillings = [...prices].flatMap(([type, listed]) => {
    const { allocatable, burst } = type;
    const [price, cpu] = [listed + extrasOf(type), amountOf(allocatable, "cpu")];
    if (!burst) return [{ allocatable, price }];
    return [
      { allocatable: { ...allocatable, cpu: Math.min(cpu, burst.baselineCpu) }, price },
      { allocatable, price: price + creditsOf(burst, cpu) },
    ];
  });
  const yields = fillings.map(({ allocatable, price }) => {
    for (const [name, amount] of Object.entries(allocatable))
      best.set(name, Math.max(best.get(name) ?? 0, amount / price));
    return { cpu: amountOf(allocatable, "cpu") / price, memory: amountOf(allocatable, "memory") / price };
  });
  return { cheapest: Math.min(...fillings.map(({ price }) => price)), frontier: frontierOf(yields), best };
}

/** The outer side of the convex hull. */
function frontierOf(yields: Yield[]): Yield[] {
  const hull: Yield[] = [];
  const isHollow = (a: Yield | undefined, b: Yield | undefined, c: Yield): boolean =>
    !!a && !!b && (b.cpu - a.cpu) * (c.memory - a.memory) <= (b.memory - a.memory) * (c.cpu - a.cpu);
  for (const point of yields.sort((a, b) => b.cpu - a.cpu || b.memory - a.memory)) {
    if (point.memory <= (hull.at(-1)?.memory ?? -1)) continue;
    while (isHollow(hull.at(-2), hull.at(-1), point)) hull.pop();
    hull.push(point);
  }
  return hull;
}
