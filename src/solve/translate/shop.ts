import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Bin, isWithinRoom, tollOn } from "../pack/packing.js";
import { type Fitting, withWitnesses } from "../place/fitting.js";
import { type Bits, bitsWhere, either, firstInAll, has, isSubset } from "../problem/bits.js";
import { affords, amountCharged, type Charge } from "../problem/limits.js";
import { optionHolds, type Problem, type Vacancy } from "../problem/problem.js";
import type { Reach } from "../problem/reach.js";
import type { Tally } from "../problem/rule.js";
import type { Site } from "../problem/sites.js";

/** What a shop is stocked for. */
export interface Order {
  /** Those of the pods. */
  readonly reaches: readonly Reach[];
  /** By dimension, what all the pods need. Room beyond it is worth nothing. */
  readonly demand: Float64Array;
  readonly pods: number;
  /** The cost of a known plan, which no useful node is over. */
  readonly maxCost: number;
  readonly nodeCost: number;
  /** By limit, what one unit adds to a node's cost. */
  readonly tolls?: Float64Array;
  /** Only the tiers in use are stocked. If absent, weights and `minValues` are set aside, as a bound needs. */
  readonly tiers?: ReadonlySet<number>;
  /** Each of these gets a bin that is at least as good. */
  readonly known?: readonly Fitting[];
}

/** A way to buy a node, and which of the order's reaches accept it. */
interface Ware {
  readonly fitting: Fitting;
  readonly site: Site;
  readonly tier: number;
  readonly cost: number;
  readonly room: Float64Array;
  readonly accepted: Bits;
  readonly charges: readonly Charge[];
}

const NO_COUNTS: ReadonlyMap<number, number> = new Map();

/** The bins of a packing: the running nodes, and each option that no other of its site and tier beats in every way. */
export class Shop {
  readonly forSale: readonly Bin[];
  readonly running: readonly Bin[];
  private readonly wares: readonly Ware[];
  private readonly shelves = new Map<number, Ware[]>();
  private readonly standIns = new Map<Fitting, Ware>();
  private readonly binOfWare = new Map<Ware, Bin>();
  private readonly reachable: ReadonlySet<number>;
  private readonly accepting = new Map<string, Bits>();
  private readonly acceptance: Bits[] = [];

  constructor(
    private readonly problem: Problem,
    private readonly order: Order,
  ) {
    const { market, sites, vacancies } = problem;
    let end = 0;
    while (end < market.forSale && market.prices[end]! <= order.maxCost * (1 + 1e-9)) end++;
    this.reachable = this.reachableLimits(end);
    for (const lines of groupBy(sites.lines, (line) => `${line.site.id} ${order.tiers && line.tier}`).values()) {
      if (order.tiers && !order.tiers.has(lines[0]!.tier)) continue;
      const open = lines.map(({ options }): Bits => options.slice(0, (end + 31) >>> 5)).reduce(either);
      for (let option = firstInAll([open]); option >= 0 && option < end; option = firstInAll([open], option + 1)) {
        const ware = this.consider(option);
        if (ware?.charges.length === 0) this.strikeBeaten(open, ware);
      }
    }
    const standIns = new Map<string, Ware>();
    for (const fitting of order.known ?? []) {
      const key = `${fitting.option} ${fitting.witnesses}`;
      this.standIns.set(
        fitting,
        memo(standIns, key, () => this.shelve(this.wareOf(fitting))),
      );
    }
    this.wares = [...this.shelves.values()].flat().sort((a, b) => a.cost - b.cost);
    const counts = new Map<Site, Bin["counts"]>();
    this.forSale = this.wares.map((ware, id) => {
      const { fitting, site, tier, cost, room, charges } = ware;
      const daemons = memo(counts, site, () => countsOf(site.daemons));
      const price = market.prices[fitting.option]!;
      const bin = { id, running: false, price, cost, room, site: site.id, tier, counts: daemons, charges };
      this.binOfWare.set(ware, bin);
      return bin;
    });
    this.running = vacancies.map((vacancy, index) => runningBin(vacancy, this.wares.length + index));
  }

  fittingOf({ id }: Bin): Fitting {
    return this.wares[id]!.fitting;
  }

  /** For one of the order's known fittings. */
  binFor(fitting: Fitting): Bin {
    return this.binOfWare.get(this.standIns.get(fitting)!)!;
  }

  /** The bins that all the reaches accept and that pass `test`. Equal sets are one object. */
  binsWhere(reaches: readonly Reach[], test: (bin: Bin) => boolean): Bits {
    const { wares, forSale, running } = this;
    const indices = reaches.map((reach) => this.order.reaches.indexOf(reach));
    const bins = bitsWhere(wares.length + running.length, (id) => {
      if (id < wares.length) return test(forSale[id]!) && indices.every((index) => has(wares[id]!.accepted, index));
      const { node } = this.problem.vacancies[id - wares.length]!;
      return test(running[id - wares.length]!) && reaches.every(({ nodes }) => has(nodes, node));
    });
    return memo(this.accepting, bins.join(), () => bins);
  }

  /** The limits that a plan no dearer than the known one could use up. */
  private reachableLimits(end: number): Set<number> {
    const { limits, market } = this.problem;
    const { pods, maxCost } = this.order;
    const reachable = new Set<number>();
    for (let option = 0; option < end && reachable.size < limits.headroom.length; option++) {
      const nodes = Math.min(pods, maxCost / market.prices[option]! || pods);
      for (const { limit, amount } of limits.charges(option))
        if (amount * nodes > limits.headroom[limit]!) reachable.add(limit);
    }
    return reachable;
  }

  /** Leaves in `open` the options that have more room than the ware, or that some more pods accept. */
  private strikeBeaten(open: Bits, { room, accepted }: Ware): void {
    const { reaches, demand } = this.order;
    const better = reaches.filter((_, index) => !has(accepted, index)).map(({ options }) => options);
    for (let at = 0; at < room.length; at++)
      if (room[at]! < demand[at]!) better.push(this.problem.ladders[at]!.exceeding(room[at]!));
    for (let index = 0; index < open.length; index++) {
      let word = 0;
      for (let at = 0; open[index] !== 0 && at < better.length; at++) word |= better[at]![index]!;
      open[index]! &= word;
    }
  }

  /** Gives the option's ware, if it is stocked. */
  private consider(option: number): Ware | undefined {
    const { problem } = this;
    const { limits, sites } = problem;
    const plain = { option, witnesses: [], charges: limits.charges(option), relaxed: false };
    if (!affords(limits.headroom, plain.charges)) return undefined;
    const ware = this.wareOf(plain);
    if (ware.accepted.every((word) => word === 0) || this.shelfOf(ware).some((other) => beats(other, ware)))
      return undefined;
    const isWitness = (other: number): boolean =>
      optionHolds(problem, other, ware.room) &&
      isSubset(ware.accepted, this.acceptedOn(other)) &&
      affords(limits.headroom, limits.charges(other));
    const fitting = this.order.tiers
      ? withWitnesses(problem, option, [sites.lineOf(option).options], isWitness)
      : plain;
    if (fitting.relaxed) return undefined;
    const shelf = this.shelfOf(ware);
    return shelf[shelf.push(fitting.witnesses.length > 0 ? this.wareOf(fitting) : ware) - 1];
  }

  /** Gives the ware that beats it, or else adds it. */
  private shelve(ware: Ware): Ware {
    const shelf = this.shelfOf(ware);
    return shelf.find((other) => beats(other, ware)) ?? shelf[shelf.push(ware) - 1]!;
  }

  private shelfOf({ site, tier }: Ware): Ware[] {
    return memo(this.shelves, tier * this.problem.sites.all.length + site.id, () => []);
  }

  private wareOf(fitting: Fitting): Ware {
    const { problem, order } = this;
    const { site, tier } = problem.sites.lineOf(fitting.option);
    const room = order.demand.slice();
    let accepted = this.acceptedOn(fitting.option);
    for (const option of [fitting.option, ...fitting.witnesses]) {
      for (let at = 0; at < room.length; at++) room[at] = Math.min(room[at]!, problem.ladders[at]!.room[option]!);
      if (option !== fitting.option) accepted = accepted.map((word, at) => word & this.acceptedOn(option)[at]!);
    }
    const charges = fitting.charges.filter(({ limit, amount }) => amount > 0 && this.reachable.has(limit));
    const toll = order.tolls ? tollOn(charges, order.tolls) : 0;
    const cost = problem.market.prices[fitting.option]! + order.nodeCost + toll;
    return { fitting, site, tier: order.tiers ? tier : 0, cost, room, accepted, charges };
  }

  private acceptedOn(option: number): Bits {
    const { reaches } = this.order;
    this.acceptance[option] ??= bitsWhere(reaches.length, (index) => has(reaches[index]!.options, option));
    return this.acceptance[option];
  }
}

function beats(a: Ware, b: Ware): boolean {
  return (
    a.cost <= b.cost &&
    isWithinRoom(b.room, a.room) &&
    isSubset(b.accepted, a.accepted) &&
    a.charges.every(({ limit, amount }) => amount <= amountCharged(b.charges, limit))
  );
}

function runningBin({ room, site, counts }: Vacancy, id: number): Bin {
  return { id, running: true, price: 0, cost: 0, room, site: site.id, tier: -1, counts: countsOf(counts), charges: [] };
}

function countsOf(counts: ReadonlyMap<Tally, number>): Bin["counts"] {
  return counts.size === 0 ? NO_COUNTS : new Map([...counts].map(([{ id }, count]) => [id, count]));
}
