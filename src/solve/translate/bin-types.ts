import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Bin, isWithinRoom, tollOn } from "../pack/packing.js";
import { type LaunchChoice, withMinValues } from "../place/launch-choice.js";
import { type Bits, bitsWhere, either, firstInAll, has, isSubset } from "../problem/bits.js";
import type { PodCounter } from "../problem/constraint.js";
import type { DeviceRoom } from "../problem/device-room.js";
import type { EligibleNodes } from "../problem/eligibility.js";
import { gcd } from "../problem/gcd.js";
import { affords, amountCharged, type LimitCharge } from "../problem/limits.js";
import { type ExistingNode, optionHolds, type Problem } from "../problem/problem.js";
import type { TopologySite } from "../problem/sites.js";

export type CostOrPrice = "cost" | "price";

/** The pods and settings for which bin types are chosen. */
export interface BinTypesInput {
  /** The distinct sets of nodes that the pods are eligible for. */
  readonly eligibleSets: readonly EligibleNodes[];
  /** By dimension, what all the pods need. Room beyond it is worth nothing. */
  readonly demand: Float64Array;
  readonly pods: number;
  /** The cost of a known plan. A node that costs more is of no use. */
  readonly maxCost: number;
  /** What stands for a node's cost: by default its cost, but its price for the bound on that. */
  readonly measure?: CostOrPrice;
  /** Added to each node's cost. */
  readonly tieBreak?: number;
  /** By limit, what one unit adds to a node's cost. */
  readonly tolls?: Float64Array;
  /** The tiers of pools to offer. If absent, weights, `minValues` and single devices are ignored, as the bound needs. */
  readonly tiers?: ReadonlySet<number>;
  /** The draft's nodes. Each gets a bin type that is at least as good. */
  readonly known?: readonly LaunchChoice[];
}

/** A way to buy a node. `accepted` says which of the input's `eligibleSets` include it. */
interface BinOffer {
  readonly launch: LaunchChoice;
  readonly site: TopologySite;
  readonly tier: number;
  readonly cost: number;
  readonly room: Float64Array;
  readonly accepted: Bits;
  readonly devices?: DeviceRoom;
  readonly charges: readonly LimitCharge[];
}

const NO_COUNTS: ReadonlyMap<number, number> = new Map();

/** The bins of a packing: the running nodes, and each option that no other of its site and tier dominates. */
export class BinTypes {
  readonly forSale: readonly Bin[];
  readonly running: readonly Bin[];
  private readonly offers: readonly BinOffer[];
  private readonly bySiteAndTier = new Map<number, BinOffer[]>();
  private readonly dominating = new Map<LaunchChoice, BinOffer>();
  private readonly binOfOffer = new Map<BinOffer, Bin>();
  private readonly costs: Float64Array;
  private readonly grains: Float64Array;
  private readonly reachable: ReadonlySet<number>;
  private readonly accepting = new Map<string, Bits>();
  private readonly acceptance: Bits[] = [];

  constructor(
    private readonly problem: Problem,
    private readonly input: BinTypesInput,
  ) {
    const { market, sites, existingNodes } = problem;
    const byPrice = input.measure === "price" && !market.table.isAtListPrice ? market.table.byPrice() : undefined;
    this.costs = byPrice ? market.prices : market.costs;
    this.grains = grainsOf(problem);
    const isOfUse = (option: number): boolean => this.costs[option]! <= input.maxCost * (1 + 1e-9);
    const order = byPrice?.filter(isOfUse);
    let end = order ? market.forSale : 0;
    while (end < market.forSale && isOfUse(end)) end++;
    this.reachable = problem.limits.outlast(input.maxCost, this.costs) ? new Set() : this.reachableLimits(end);
    for (const optionGroups of groupBy(
      sites.optionGroups,
      (optionGroup) => `${optionGroup.site.id} ${input.tiers && optionGroup.tier}`,
    ).values()) {
      if (input.tiers && !input.tiers.has(optionGroups[0]!.tier)) continue;
      const open = optionGroups.map(({ options }): Bits => options.slice(0, (end + 31) >>> 5)).reduce(either);
      this.considerAll(open, end, order);
    }
    const dominating = new Map<string, BinOffer>();
    for (const launch of input.known ?? []) {
      const key = `${launch.option} ${launch.extraOptions}`;
      this.dominating.set(
        launch,
        memo(dominating, key, () => this.addUnlessDominated(this.offerOf(launch))),
      );
    }
    this.offers = [...this.bySiteAndTier.values()].flat().sort((a, b) => a.cost - b.cost);
    const counts = new Map<TopologySite, Bin["counts"]>();
    this.forSale = this.offers.map((offer, id) => {
      const { launch, site, tier, cost, room, charges, devices } = offer;
      const daemons = memo(counts, site, () => countsOf(site.daemons));
      const price = market.prices[launch.option]!;
      const bin = { id, running: false, price, cost, room, site: site.id, tier, counts: daemons, charges, devices };
      this.binOfOffer.set(offer, bin);
      return bin;
    });
    this.running = existingNodes.map((existing, index) =>
      runningBin(input.tiers ? existing : { ...existing, devices: undefined }, this.offers.length + index),
    );
  }

  launchOf({ id }: Bin): LaunchChoice {
    return this.offers[id]!.launch;
  }

  /** The bin type that stands for one of the input's `known` nodes. */
  binFor(launch: LaunchChoice): Bin {
    return this.binOfOffer.get(this.dominating.get(launch)!)!;
  }

  /** The bins that are in all the sets and pass `test`. Equal results are one object. */
  binsWhere(eligibleSets: readonly EligibleNodes[], test: (bin: Bin) => boolean): Bits {
    const { offers, forSale, running } = this;
    const indices = eligibleSets.map((eligible) => this.input.eligibleSets.indexOf(eligible));
    const bins = bitsWhere(offers.length + running.length, (id) => {
      if (id < offers.length) return test(forSale[id]!) && indices.every((index) => has(offers[id]!.accepted, index));
      const { node } = this.problem.existingNodes[id - offers.length]!;
      return test(running[id - offers.length]!) && eligibleSets.every(({ nodes }) => has(nodes, node));
    });
    return memo(this.accepting, bins.join(), () => bins);
  }

  /** The limits that a plan no dearer than the known one could use up. */
  private reachableLimits(end: number): Set<number> {
    const { limits } = this.problem;
    const { pods, maxCost } = this.input;
    const reachable = new Set<number>();
    for (let option = 0; option < end && reachable.size < limits.headroom.length; option++) {
      const nodes = Math.min(pods, maxCost / this.costs[option]! || pods);
      for (const { limit, amount } of limits.charges(option))
        if (amount * nodes > limits.headroom[limit]!) reachable.add(limit);
    }
    return reachable;
  }

  /** Considers the `open` options, the cheapest first: in `order`, or else in the market's up to `end`. */
  private considerAll(open: Bits, end: number, order?: readonly number[]): void {
    const visit = (option: number): void => {
      const offer = this.consider(option);
      if (offer?.charges.length === 0) this.dropDominated(open, offer);
    };
    if (order) {
      for (const option of order) if (has(open, option)) visit(option);
      return;
    }
    for (let option = firstInAll([open]); option >= 0 && option < end; option = firstInAll([open], option + 1))
      visit(option);
  }

  /** Leaves in `open` only the options that have more room than the offer, other devices, or that more pods accept. */
  private dropDominated(open: Bits, { room, accepted, devices }: BinOffer): void {
    const { eligibleSets, demand } = this.input;
    const better = eligibleSets.filter((_, index) => !has(accepted, index)).map(({ options }) => options);
    for (let at = 0; at < room.length; at++)
      if (room[at]! < demand[at]!) better.push(this.problem.capacities[at]!.holding(room[at]! + this.grains[at]!));
    if (this.input.tiers && this.problem.devices)
      better.push(this.problem.devices.optionsWhere((other) => other !== devices));
    for (let index = 0; index < open.length; index++) {
      let word = 0;
      for (let at = 0; open[index] !== 0 && at < better.length; at++) word |= better[at]![index]!;
      open[index]! &= word;
    }
  }

  /** Adds the option's offer and returns it, unless it is of no use or another dominates it. */
  private consider(option: number): BinOffer | undefined {
    const { problem } = this;
    const { limits, sites } = problem;
    const plain = { option, extraOptions: [], charges: limits.charges(option), relaxed: false };
    if (!affords(limits.headroom, plain.charges)) return undefined;
    const offer = this.offerOf(plain);
    if (offer.accepted.every((word) => word === 0) || this.peersOf(offer).some((other) => dominates(other, offer)))
      return undefined;
    const canStandIn = (other: number): boolean =>
      optionHolds(problem, other, offer.room) &&
      (!offer.devices || problem.devices?.ofOption(other) === offer.devices) &&
      isSubset(offer.accepted, this.acceptedOn(other)) &&
      affords(limits.headroom, limits.charges(other));
    const launch = this.input.tiers
      ? withMinValues(problem, option, [sites.groupOf(option).options], canStandIn)
      : plain;
    if (launch.relaxed) return undefined;
    const peers = this.peersOf(offer);
    return peers[peers.push(launch.extraOptions.length > 0 ? this.offerOf(launch) : offer) - 1];
  }

  /** Returns the offer that dominates this one, or else adds and returns this one. */
  private addUnlessDominated(offer: BinOffer): BinOffer {
    const peers = this.peersOf(offer);
    return peers.find((other) => dominates(other, offer)) ?? peers[peers.push(offer) - 1]!;
  }

  private peersOf({ site, tier }: BinOffer): BinOffer[] {
    return memo(this.bySiteAndTier, tier * this.problem.sites.all.length + site.id, () => []);
  }

  private offerOf(launch: LaunchChoice): BinOffer {
    const { problem, input } = this;
    const { site, tier } = problem.sites.groupOf(launch.option);
    const room = input.demand.slice();
    let accepted = this.acceptedOn(launch.option);
    for (const option of [launch.option, ...launch.extraOptions]) {
      for (let at = 0; at < room.length; at++) room[at] = Math.min(room[at]!, problem.capacities[at]!.room[option]!);
      if (option !== launch.option) accepted = accepted.map((word, at) => word & this.acceptedOn(option)[at]!);
    }
    for (let at = 0; at < room.length; at++) room[at] = Math.floor(room[at]! / this.grains[at]!) * this.grains[at]!;
    const charges = launch.charges.filter(({ limit, amount }) => amount > 0 && this.reachable.has(limit));
    const toll = input.tolls ? tollOn(charges, input.tolls) : 0;
    const cost = this.costs[launch.option]! + (input.tieBreak ?? 0) + toll;
    const devices = input.tiers && problem.devices?.ofOption(launch.option);
    return { launch, site, tier: input.tiers ? tier : 0, cost, room, accepted, charges, devices };
  }

  private acceptedOn(option: number): Bits {
    const { eligibleSets } = this.input;
    this.acceptance[option] ??= bitsWhere(eligibleSets.length, (index) => has(eligibleSets[index]!.options, option));
    return this.acceptance[option];
  }
}

/** By dimension, a number that divides whatever pods on one node can need. Room beyond a multiple of it is of no use. */
function grainsOf({ classes, dimensions }: Problem): Float64Array {
  const grains = new Float64Array(dimensions.count);
  for (const { size, sharedVolumes } of classes) {
    for (let at = 0; at < size.length; at++) grains[at] = gcd(size[at]!, grains[at]!);
    for (const { driver } of sharedVolumes) grains[dimensions.ofDriver(driver)] = 1;
  }
  return grains.map((grain) => grain || 1);
}

function dominates(a: BinOffer, b: BinOffer): boolean {
  return (
    a.cost <= b.cost &&
    isWithinRoom(b.room, a.room) &&
    isSubset(b.accepted, a.accepted) &&
    (!b.devices || a.devices === b.devices) &&
    a.charges.every(({ limit, amount }) => amount <= amountCharged(b.charges, limit))
  );
}

function runningBin({ room, site, counts, devices }: ExistingNode, id: number): Bin {
  return {
    id,
    running: true,
    price: 0,
    cost: 0,
    room,
    site: site.id,
    tier: -1,
    counts: countsOf(counts),
    charges: [],
    devices,
  };
}

function countsOf(counts: ReadonlyMap<PodCounter, number>): Bin["counts"] {
  return counts.size === 0 ? NO_COUNTS : new Map([...counts].map(([{ id }, count]) => [id, count]));
}
