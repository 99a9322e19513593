import { addTo } from "../../model/group-by.js";
import { has } from "../problem/bits.js";
import { affords, spend } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import { Fitting } from "./fitting.js";
import { NOISE } from "./knapsack.js";
import { BinLoad } from "./load.js";
import { type Bin, type Item, isWithinRoom, type Packing } from "./packing.js";
import type { QuotaCounts } from "./quota-counts.js";
import type { Neighbourhood, SearchGuide } from "./repack.js";

/** An attempt tries the roomiest of so many random sets of bins. */
const DRAWS = 6;
/** A bin is drawn from about this share of them, those that give most for their cost: while more are to come, and as the last. */
const CHOICES = { first: 0.04, last: 0.015 };
/** How often a bin may be at another site than the victim that it replaces. */
const ELSEWHERE = 0.15;
/** Bins that have been tried `n` times are tried again with odds of 1 to this times `n` squared. */
const STALENESS = 4;

/** Chooses cheaper bins for the victims first, by their total room, and then fits in all the items of the neighbourhood. */
export class Refitting {
  private readonly fitting: Fitting;
  /** By the hash of a neighbourhood's bins, how often they have been tried. */
  private readonly tries = new Map<number, number>();

  constructor(
    private readonly packing: Packing,
    private readonly guide: SearchGuide,
    domains: QuotaCounts,
    private readonly budget: StepBudget,
  ) {
    // A free bin may make a dimension's price 0, and an overload must count for something.
    const prices = guide.ranking.unitPrices.map((price) => price || NOISE);
    this.fitting = new Fitting(packing, prices, domains, budget);
  }

  /** The loads that take the place of both victims and helpers, which must all be new nodes. */
  attempt(neighbourhood: Neighbourhood): BinLoad[] | undefined {
    const { victims, helpers, headroom } = neighbourhood;
    const bins = this.choose(neighbourhood);
    if (!bins) return undefined;
    const loads = this.fitting.fitted([...bins.map((bin) => new BinLoad(bin)), ...helpers], this.itemsOf(victims));
    if (!loads) return undefined;
    const left = headroom.slice();
    for (const { charges } of bins) spend(left, charges, 1);
    return loads.filter(({ items }) => items.length > 0).map((load) => this.trimmed(load, left));
  }

  /** One entry for each pod, the bulkiest first. */
  private itemsOf(loads: readonly BinLoad[]): Item[] {
    const { bulk } = this.guide.ranking;
    const all: Item[] = [];
    for (const { items, amounts } of loads)
      for (let at = 0; at < items.length; at++) for (let left = amounts[at]!; left > 0; left--) all.push(items[at]!);
    this.budget.steps += all.length * 6;
    return all.sort((a, b) => bulk[b.id]! - bulk[a.id]!);
  }

  /** The load in the cheapest bin that holds it. `headroom` follows the change. */
  private trimmed(load: BinLoad, headroom: Float64Array): BinLoad {
    const { binTypes } = this.packing;
    spend(headroom, load.bin.charges, -1);
    const trimmed = load.inCheapestBin(binTypes, headroom, load.bin.cost * (1 - NOISE)) ?? load;
    spend(headroom, trimmed.bin.charges, 1);
    this.budget.steps += 30 + load.items.length * 2 + load.bin.id / 2;
    return trimmed;
  }

  /** Other bins than the victims', whose room and the helpers' add up to what all the items need. */
  private choose(neighbourhood: Neighbourhood): Bin[] | undefined {
    const { victims, helpers } = neighbourhood;
    const total = new Float64Array(this.packing.dimensions);
    for (const { used } of [...victims, ...helpers]) for (let at = 0; at < used.length; at++) total[at]! += used[at]!;
    const needed = total.slice();
    for (const { bin } of helpers) for (let at = 0; at < needed.length; at++) needed[at]! -= bin.room[at]!;
    const [own, rest] = [hashOf(victims.map(({ bin }) => bin)), hashOf(helpers.map(({ bin }) => bin))];
    const short = needed.slice();
    let best: Bin[] | undefined;
    let roomiest = -1;
    this.budget.steps += 100;
    for (let draw = 0; draw < DRAWS; draw++) {
      short.set(needed);
      const bins = this.draw(neighbourhood, short);
      if (!bins || hashOf(bins) === own) continue;
      let spare = Infinity;
      for (let at = 0; at < total.length; at++) if (total[at]! > 0) spare = Math.min(spare, -short[at]! / total[at]!);
      const tries = this.tries.get(hashOf(bins) + rest) ?? 0;
      if (spare > roomiest && this.budget.random() * (1 + tries * tries * STALENESS) <= 1)
        [best, roomiest] = [bins, spare];
    }
    if (best) addTo(this.tries, hashOf(best) + rest, 1);
    return best;
  }

  /** Random bins that make up for what is `short`, which is left as 0 or less. Each stands in for a victim in turn. */
  private draw({ victims, headroom, allowance }: Neighbourhood, short: Float64Array): Bin[] | undefined {
    const { budget } = this;
    const bins: Bin[] = [];
    const left = headroom.length > 0 ? headroom.slice() : headroom;
    const first = budget.below(victims.length);
    let maxCost = allowance;
    for (let more = budget.below(victims.length + 1); more > 0 || isShort(short); more--) {
      const victim = victims[(first + bins.length) % victims.length]!;
      const bin = this.pickBin(victim, maxCost, left, more > 0 ? undefined : short);
      if (!bin) return isShort(short) ? undefined : bins;
      bins.push(bin);
      spend(left, bin.charges, 1);
      maxCost -= bin.cost;
      for (let at = 0; at < short.length; at++) short[at]! -= bin.room[at]!;
    }
    return bins;
  }

  /** A good bin for some of the victim's items. The last of a set must have room for all that is `short`. */
  private pickBin(victim: BinLoad, maxCost: number, headroom: Float64Array, short?: Float64Array): Bin | undefined {
    const { budget, guide } = this;
    const anchor = guide.ranking.anchorAmong(victim.items, budget);
    const isFree = budget.random() < ELSEWHERE;
    let skips = Math.floor(budget.random() ** 2 * (2 + guide.bins.length * (short ? CHOICES.last : CHOICES.first)));
    let found: Bin | undefined;
    let at = 0;
    for (; at < guide.bins.length && skips >= 0; at++) {
      const bin = guide.bins[at]!;
      if (bin.cost > maxCost || (!isFree && bin.site !== victim.bin.site)) continue;
      if (!(isFree ? bin.tier === victim.bin.tier : has(anchor.bins, bin.id))) continue;
      if ((short && !isWithinRoom(short, bin.room)) || !affords(headroom, bin.charges)) continue;
      found = bin;
      skips--;
    }
    budget.steps += 20 + at / 2;
    return found;
  }
}

function isShort(short: Float64Array): boolean {
  for (let at = 0; at < short.length; at++) if (short[at]! > 0) return true;
  return false;
}

/** The same in any order, and the hash of two sets together is the sum of theirs. */
function hashOf(bins: readonly Bin[]): number {
  let hash = 0;
  for (const { id } of bins) {
    const mixed = Math.imul(id + 1, 0x9e3779b1);
    hash += Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 8;
  }
  return hash;
}
