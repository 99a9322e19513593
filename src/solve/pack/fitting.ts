/**
 * Fits items into a given set of nodes, by guided local search. Nodes may be overloaded on the way. Items shift and swap
 * for as long as that lowers the overload. Each overload that stays then counts for more, until it is passed on to a node
 * that can shed it.
 */
import type { StepBudget } from "../step-budget.js";
import { NOISE } from "./knapsack.js";
import type { BinLoad } from "./load.js";
import { OpenLoad } from "./open-load.js";
import { type Item, itemOn, type Packing } from "./packing.js";
import type { QuotaCounts } from "./quota-counts.js";

/** What an overload's weight is multiplied by when no move lowers it. */
const GROWTH = 2;
/** A fitting is given up once so many rounds in a row have not brought the overload under this share of its least. */
const PATIENCE = { rounds: 5, share: 0.9 };
const MAX_STEPS = 2e4;

/** Where an item would go, the item that would come back, and by how much the penalties would fall. */
interface Move {
  gain: number;
  to: OpenLoad | undefined;
  partner: Item | undefined;
}

export class Fitting {
  private readonly spare: OpenLoad[] = [];
  private loads: OpenLoad[] = [];
  /** The size of no item. */
  private readonly nothing: Float64Array;
  private readonly best: Move = { gain: 0, to: undefined, partner: undefined };
  private until = 0;

  /** `prices` say, by dimension, what a unit of overload counts for at first. Changes of domain are made in `domains`. */
  constructor(
    private readonly packing: Packing,
    private readonly prices: Float64Array,
    private readonly domains: QuotaCounts,
    private readonly budget: StepBudget,
  ) {
    this.nothing = new Float64Array(packing.dimensions);
  }

  /** Loads in the same bins that also hold `waiting`, which are placed in their order. Undefined if none were found. */
  fitted(start: readonly BinLoad[], waiting: readonly Item[]): BinLoad[] | undefined {
    const { spare, prices, budget } = this;
    while (spare.length < start.length) spare.push(new OpenLoad(this.packing));
    this.loads = start.map((load, at) => spare[at]!.open(load, prices));
    for (const { items } of start) budget.steps += 10 + items.length * 2;
    if (!waiting.every((item) => this.place(item)) || !this.settle()) return undefined;
    return this.loads.map((load) => load.closed());
  }

  /** Puts the item where it adds least overload. False if no node takes it, whatever its room. */
  private place(item: Item): boolean {
    let best: OpenLoad | undefined;
    let least = Infinity;
    for (let at = 0; at < this.loads.length && least > 0; at++) {
      const load = this.loads[at]!;
      const added = load.penaltyWith(item.size, this.nothing) - load.penalty;
      this.budget.steps += 3;
      if (added >= least || !this.takes(load, item, undefined)) continue;
      best = load;
      least = added;
    }
    if (best) this.enter(best, item);
    return best !== undefined;
  }

  /** Whether it got rid of all overload. */
  private settle(): boolean {
    const { loads, prices, budget } = this;
    this.until = budget.steps + MAX_STEPS;
    let least = Infinity;
    for (let rounds = 0; rounds < PATIENCE.rounds && budget.steps < this.until; rounds++) {
      while (this.relieveAll());
      let overload = 0;
      for (const load of loads) {
        overload += load.overloadAt(prices);
        load.raiseWeights(GROWTH);
      }
      if (overload === 0) return true;
      if (overload < least * PATIENCE.share) [least, rounds] = [overload, 0];
    }
    return false;
  }

  /** Tries to move out each item of each overloaded node. Whether any moved. */
  private relieveAll(): boolean {
    const { budget } = this;
    let moved = false;
    for (const load of this.loads) {
      const { items } = load;
      const start = load.penalty > 0 ? budget.below(items.length) : 0;
      for (let turn = 0; turn < items.length && load.penalty > 0 && budget.steps < this.until; turn++)
        if (this.moveOut(load, items[(start + turn) % items.length]!)) moved = true;
    }
    return moved;
  }

  /** Makes the item's best shift or swap, if any lowers the penalties. */
  private moveOut(from: OpenLoad, item: Item): boolean {
    const { loads, best } = this;
    const worst = from.worstDimension();
    best.gain = from.penalty * NOISE;
    best.to = undefined;
    for (let at = 0; at < loads.length; at++) if (loads[at] !== from) this.weigh(from, item, loads[at]!, worst);
    this.budget.steps += 4 + loads.length * 2;
    const { to, partner } = this.best;
    if (!to) return false;
    from.add(item, -1);
    if (partner) {
      to.add(partner, -1);
      this.enter(from, partner);
    }
    this.enter(to, item);
    return true;
  }

  /** Notes in `best` any better move of the item to this node: alone, or for an item that needs less of the `worst` dimension. */
  private weigh(from: OpenLoad, item: Item, to: OpenLoad, worst: number): void {
    const { best, nothing } = this;
    const { size } = item;
    const { items } = to;
    const both = from.penalty + to.penalty;
    if (both <= best.gain || !this.arrivalOn(to, item)) return;
    let steps = items.length / 4;
    for (let index = 0; index <= items.length; index++) {
      const partner = index < items.length ? items[index] : undefined;
      const back = partner ? partner.size : nothing;
      if (back[worst]! >= size[worst]!) continue;
      steps++;
      const most = both - to.penaltyWith(size, back);
      const gain = most > best.gain ? most - from.penaltyWith(back, size) : 0;
      if (gain <= best.gain) continue;
      steps += 4;
      if ((partner && !this.takes(from, partner, item)) || !this.takes(to, item, partner)) continue;
      best.gain = gain;
      best.to = to;
      best.partner = partner;
    }
    this.budget.steps += steps;
  }

  private takes(load: OpenLoad, item: Item, leaver: Item | undefined): boolean {
    const arrival = this.arrivalOn(load, item);
    return arrival !== undefined && load.admits(arrival, leaver);
  }

  /** What the item is on the node: itself, or its sibling in that domain if its quota allows. */
  private arrivalOn({ bin }: OpenLoad, item: Item): Item | undefined {
    const sibling = itemOn(bin, item);
    return sibling === item || (sibling && this.domains.allows(item, sibling)) ? sibling : undefined;
  }

  private enter(load: OpenLoad, item: Item): void {
    const arrival = itemOn(load.bin, item)!;
    if (arrival !== item) this.domains.move(item, arrival);
    load.add(arrival, 1);
    this.budget.steps += 10 + load.items.length / 16;
  }
}
