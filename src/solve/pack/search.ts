import { memo } from "../../model/memo.js";
import { spend } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import { type BinLoad, costOf } from "./load.js";
import { type Bin, itemOn, outlayOn, podsIn } from "./packing.js";
import type { QuotaCounts } from "./quota-counts.js";
import { Refitting } from "./refit.js";
import { Repacking, type SearchGuide } from "./repack.js";
import type { PackingSolution } from "./solution.js";

/** The loads of a whole solution. */
export interface Loads<Load = BinLoad> {
  readonly running: readonly Load[];
  readonly bought: readonly Load[];
}

/** With fewer steps, too few nodes get a turn to be worth the start. */
const MIN_STEPS_PER_NODE = 1000;
/** Refitting finds most of the gains among new nodes, and gets this share of the steps. It leaves running nodes as they are. */
const REFIT_SHARE = 0.7;
const MAX_VICTIMS = 3;
const MAX_HELPERS = 8;
/** Refitting gathers the spare room of its helpers, so it needs a few at least. */
const MORE_HELPERS = 3;
const MIN_TOURNAMENT = 3;
const MAX_TOURNAMENT = 32;
/** How often a node is sought at the site of the first, and how often one that some item of the first could go to. */
const SAME_SITE = 0.6;
const SUITING = 0.9;
/**
 * Annealing: at first a change may add about this share of a node's mean cost, divided by the number of nodes, since many
 * have too few steps each to cool. That falls to nothing by the end.
 */
const HEAT = 0.1;
/** Overtime goes on for as long as a third of the usual steps still saves this share of the cost. */
const WORTHWHILE = 0.001;

/** When a search ends. */
interface SearchLimit {
  readonly steps: number;
  /** More steps, for a search that is still gaining. */
  readonly overtime: number;
  /** A cost that is low enough. */
  readonly goal: number;
}

/** Large neighbourhood search: repacks a few nodes at a time, and keeps the changes that lower the cost. */
export function search(start: PackingSolution, guide: SearchGuide, budget: StepBudget, term: SearchLimit): Loads {
  if (term.steps < start.bought.length * MIN_STEPS_PER_NODE) return start;
  return new LocalSearch(start, guide, budget).run(term);
}

class LocalSearch {
  private readonly running: BinLoad[];
  private readonly bought: BinLoad[];
  private readonly headroom: Float64Array;
  private readonly repacking: Repacking;
  private readonly refitting: Refitting;
  /** The share of the steps that refitting is to have, and those that it has had. */
  private readonly refitShare: number;
  private refitSteps = 0;
  private readonly firstStep: number;
  private readonly domains: QuotaCounts;
  private readonly wastes = new WeakMap<BinLoad, number>();
  private cost: number;
  private price: number;
  /** The best loads so far. Set only while the present ones cost more. */
  private best?: Loads & { readonly cost: number };

  constructor(
    start: PackingSolution,
    private readonly guide: SearchGuide,
    private readonly budget: StepBudget,
  ) {
    this.running = [...start.running];
    this.bought = [...start.bought];
    this.headroom = start.headroom.slice();
    this.domains = start.domains.copy();
    this.cost = start.cost;
    this.price = start.price;
    this.repacking = new Repacking(start.packing, guide, this.domains, budget);
    this.refitting = new Refitting(start.packing, guide, this.domains, budget);
    const onRunning = start.running.reduce((total, { amounts }) => amounts.reduce((sum, it) => sum + it, total), 0);
    this.refitShare = REFIT_SHARE * (1 - onRunning / podsIn(start.packing));
    this.firstStep = budget.steps;
  }

  run({ steps, overtime, goal }: SearchLimit): Loads {
    const { budget, bought } = this;
    const cold = budget.steps + steps;
    const heat = (HEAT * this.cost) / bought.length ** 2;
    const goesOn = (until: number): boolean => bought.length > 0 && this.cost > goal && budget.allows(until);
    for (let third = 1; goesOn(cold + overtime); third++) {
      const before = this.cost;
      while (goesOn(cold + ((third - 3) * steps) / 3)) {
        const warmth = (heat * Math.max(cold - budget.steps, 0)) / steps;
        // Logarithms may differ between machines in their last digit, so the long tail is made by division.
        this.attempt(this.cost * 1e-12 + warmth * (1 / (budget.random() + 0.1) - 1 / 1.1));
      }
      if (third >= 3 && this.cost >= before * (1 - WORTHWHILE)) break;
    }
    return this.best ?? { running: this.running, bought };
  }

  /** Keeps a repacking of some nodes if it adds at most `slack` to their cost. */
  private attempt(slack: number): void {
    const { budget, running } = this;
    const before = budget.steps;
    const refits = this.refitSteps < this.refitShare * (before - this.firstStep);
    const picked: number[] = [];
    const victims = this.pick(1 + budget.below(MAX_VICTIMS), picked);
    const helpers = this.pick(budget.below(MAX_HELPERS + 1) + (refits ? MORE_HELPERS : 0), picked);
    for (let draws = refits || running.length === 0 ? 0 : budget.below(4); draws > 0; draws--) {
      const host = running[budget.below(running.length)]!;
      if (!helpers.includes(host)) helpers.unshift(host);
    }
    const headroom = this.headroom.slice();
    let allowance = slack;
    for (const { bin } of victims) {
      spend(headroom, bin.charges, -1);
      allowance += bin.cost;
    }
    const method = refits ? this.refitting : this.repacking;
    const loads = this.domains.trying(() => method.attempt({ victims, helpers, headroom, allowance }));
    if (loads) this.replace(picked, loads);
    if (refits) this.refitSteps += budget.steps - before;
  }

  /** Puts the loads in the place of the bought nodes at `indices`, and of the running nodes that they are on. */
  private replace(indices: number[], loads: readonly BinLoad[]): void {
    const { bought, running, budget } = this;
    const cost = this.cost + costOf(loads) - costOf(indices.map((index) => bought[index]!));
    if (!this.best && cost > this.cost * (1 + 1e-11)) {
      this.best = { running: [...running], bought: [...bought], cost: this.cost };
      budget.steps += (running.length + bought.length) / 4;
    } else if (this.best && cost <= this.best.cost) this.best = undefined;
    this.cost = cost;
    for (const index of indices.sort((a, b) => b - a)) {
      this.charge(bought[index]!.bin, -1);
      bought[index] = bought.at(-1)!;
      bought.pop();
    }
    for (const load of loads) {
      this.charge(load.bin, 1);
      if (load.bin.running) running[load.bin.id - running[0]!.bin.id] = load;
      else bought.push(load);
    }
    if (!this.best) budget.reached(this.price);
  }

  private charge({ price, charges }: Bin, nodes: number): void {
    this.price += price * nodes;
    spend(this.headroom, charges, nodes);
  }

  /** Up to `count` more nodes. Their indices go on `picked`. */
  private pick(count: number, picked: number[]): BinLoad[] {
    const loads: BinLoad[] = [];
    while (loads.length < count && picked.length < this.bought.length) {
      picked.push(this.winner(picked));
      loads.push(this.bought[picked.at(-1)!]!);
    }
    return loads;
  }

  /** The index of the best of a few random nodes: one that suits the first that was picked, and else the most wasteful. */
  private winner(picked: readonly number[]): number {
    const { budget, bought } = this;
    const first = picked.length > 0 ? bought[picked[0]!] : undefined;
    const site = first && budget.random() < SAME_SITE ? first.bin.site : undefined;
    const guest = first && budget.random() < SUITING ? first.items[budget.below(first.items.length)] : undefined;
    const more = Math.floor(budget.random() ** 2 * Math.min(bought.length, MAX_TOURNAMENT));
    const entrants = more + (guest ? MIN_TOURNAMENT : 1);
    let [winner, top] = [-1, -Infinity];
    for (let entered = 0; entered < entrants || winner < 0; entered++) {
      const index = budget.below(bought.length);
      if (picked.includes(index)) continue;
      const { bin } = bought[index]!;
      const likeness = (guest && itemOn(bin, guest) ? 2 : 0) + (bin.site === site ? 1 : 0);
      const score = this.wasteOf(bought[index]!) + likeness * this.cost;
      if (score > top) [winner, top] = [index, score];
    }
    budget.steps += entrants * 6;
    return winner;
  }

  private wasteOf(load: BinLoad): number {
    return memo(this.wastes, load, () => outlayOn(load.bin, this.guide.tolls) - load.worth(this.guide.values));
  }
}
