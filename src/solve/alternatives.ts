import type { Offering } from "../model/instance-type.js";
import { memo } from "../model/memo.js";
import type { Purchase } from "../model/plan.js";
import type { Assignment, NewHost } from "./place/assignment.js";
import { filtersFor } from "./place/launch-choice.js";
import { firstInAll } from "./problem/bits.js";
import { affords, largerCharges, spend } from "./problem/limits.js";
import { isNearMarket, type MarketShares, podsOn } from "./spot-markets.js";

/** With the planned type that makes 60, the most that one EC2 Fleet request should carry. */
const MAX_SPOT_ALTERNATIVES = 59;
const MAX_ALTERNATIVES = 19;
/** The same types in other zones take at most half of a list, so that it still has many types. */
const MAX_OTHER_ZONES = 30;

/**
 * Lists what each new node can be launched as if its type is sold out: each other type once, and for a spot node every
 * market that costs about the same. The limits hold whichever each one takes.
 */
export class Alternatives {
  private readonly headroom: Float64Array;
  private readonly purchases = new Map<number, Purchase>();
  private readonly known = new Map<string, readonly Purchase[]>();
  private nodesLeft: number;

  constructor(
    private readonly assignment: Assignment,
    private readonly shares?: MarketShares,
  ) {
    this.headroom = assignment.headroom.slice();
    this.nodesLeft = assignment.launched.length;
  }

  purchase(option: number): Purchase {
    return memo(this.purchases, option, () => {
      const { offers, costs } = this.assignment.problem.market;
      const { type, offering } = offers[option]!;
      const { zone, capacityType, pricePerHour, stock } = offering;
      const costPerHour = costs[option]!;
      return {
        instanceType: type.name,
        zone,
        capacityType,
        pricePerHour: pricePerHour!,
        ...(costPerHour !== pricePerHour && { costPerHour }),
        ...(stock && { stockId: stock.id }),
      };
    });
  }

  /** Call it once for each node: each takes an even share of the headroom that is left. */
  of(host: NewHost): readonly Purchase[] {
    if (this.headroom.length > 0) return this.list(host);
    const { capacities } = this.assignment.problem;
    let key = `${host.launch.option} ${host.launch.extraOptions} ${this.shares ? podsOn(host) : ""}`;
    for (let at = 0; at < capacities.length; at++) key += ` ${capacities[at]!.levelOf(host.size[at]!)}`;
    for (const { id } of host.eligibleSets) key += ` r${id}`;
    if (host.devices) key += ` d${host.devices.id}`;
    return memo(this.known, key, () => this.list(host));
  }

  private list(host: NewHost): Purchase[] {
    const { limits } = this.assignment.problem;
    const held = host.launch.charges;
    const listed = this.choose(host).sort((a, b) => a - b);
    spend(this.headroom, held, -1);
    spend(this.headroom, listed.map((option) => limits.charges(option)).reduce(largerCharges, held), 1);
    this.nodesLeft--;
    return listed.map((option) => this.purchase(option));
  }

  private choose(host: NewHost): number[] {
    const { problem } = this.assignment;
    const { offers, costs } = problem.market;
    const { option: planned, extraOptions } = host.launch;
    const { type, offering } = offers[planned]!;
    const most = offering.capacityType === "spot" ? MAX_SPOT_ALTERNATIVES : MAX_ALTERNATIVES;
    const isUsable = this.usableFor(host);
    const chosen = new Map([planned, ...extraOptions].map((option) => [offers[option]!.type.name, option]));
    const otherZones = new Map<Offering, number>();
    const filters = filtersFor(problem, host.optionGroup, host);
    for (let option = firstInAll(filters); option >= 0; option = firstInAll(filters, option + 1)) {
      if (!isUsable(option)) continue;
      const { type: other, offering: sold } = offers[option]!;
      const rival = chosen.get(other.name);
      const isFull = chosen.size + otherZones.size > most;
      if (rival === undefined) {
        if (isFull) break;
        chosen.set(other.name, option);
      } else if (isNearMarket(problem, option, planned)) {
        const hasRoom = !isFull && otherZones.size < MAX_OTHER_ZONES;
        if (hasRoom && sold !== offers[rival]!.offering) memo(otherZones, sold, () => option);
      } else if (sold.zone === offering.zone && costs[option] === costs[rival] && !extraOptions.includes(rival)) {
        chosen.set(other.name, option);
      }
    }
    chosen.delete(type.name);
    return [...chosen.values(), ...otherZones.values()];
  }

  /** Tells whether an option that holds the host's pods may be offered in place of the planned one. */
  private usableFor(host: NewHost): (option: number) => boolean {
    const { limits, market } = this.assignment.problem;
    const { offers, tariffs } = market;
    const share = this.headroom.map((amount) => amount / this.nodesLeft);
    const pods = podsOn(host);
    // A cloud knows only list prices, so it would take a type that needs CPU credits for the cheapest.
    const needsCredits = (option: number): boolean =>
      tariffs[option]!.maxCpu > (offers[option]!.type.burst?.baselineCpu ?? Infinity);
    const allowsCredits = needsCredits(host.launch.option);
    return (option) =>
      affords(share, limits.charges(option), host.launch.charges) &&
      (allowsCredits || !needsCredits(option)) &&
      !this.shares?.wouldCrowd(market, option, pods);
  }
}
