/**
 * Solves a small packing exactly, by dynamic programming. One table for each site has the least cost there of any number of
 * each lot. Another shares the lots out among the sites.
 */
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { has } from "../problem/bits.js";
import { spend } from "../problem/limits.js";
import type { StepBudget } from "../step-budget.js";
import { BinLoad } from "./load.js";
import type { Allotment, Lot } from "./lots.js";
import { type Bin, type Item, isWithinRoom, keepsCaps, mostOf, type Packing, podsIn } from "./packing.js";

/** A table of more entries takes more memory, and nearly always more steps, than it is worth. */
const MAX_STATES = 2 ** 17;
/** An entry of the table is far quicker to weigh than a candidate of the search. */
const ENTRIES_PER_STEP = 4;
/** About this share of the fillings are of use. Smaller ones hold the same as the others, for no more. */
const USEFUL_SHARE = 0.3;

/** Too little to outweigh any saving, so that of plans of one cost, that whose pods are most evenly shared out wins. */
const CROWDING_COST = 1e-13;

/** The least cost of each state. A state is some of each lot, as the digits of one number. */
class Table {
  readonly strides = [1];
  readonly costs: Float64Array;
  /** For each state, what was added last to make it. */
  readonly last: Int32Array;
  private readonly digits: Int32Array;

  constructor(readonly most: readonly number[]) {
    for (const count of most) this.strides.push(this.strides.at(-1)! * (count + 1));
    this.costs = new Float64Array(this.strides.at(-1)!).fill(Infinity);
    this.last = new Int32Array(this.costs.length);
    this.digits = new Int32Array(most.length);
  }

  digitsOf(state: number): number[] {
    return this.most.map((most, at) => Math.floor(state / this.strides[at]!) % (most + 1));
  }

  stateOf(digits: readonly number[]): number {
    return digits.reduce((state, digit, at) => state + digit * this.strides[at]!, 0);
  }

  /** Adds `added`, at a cost, to each state of `before` whose digits are at most `spare` over those of `first`. Gives its steps. */
  add(before: Float64Array, first: number, spare: readonly number[], added: number, cost: number): number {
    const { costs, last, strides, digits } = this;
    for (let row = first, rows = 1; ; rows++) {
      for (let from = row, end = row + spare[0]!; from <= end; from++) {
        if (before[from]! + cost >= costs[from + added]!) continue;
        costs[from + added] = before[from]! + cost;
        last[from + added] = added;
      }
      let at = 1;
      for (; at < spare.length && digits[at] === spare[at]; at++) {
        row -= digits[at]! * strides[at]!;
        digits[at] = 0;
      }
      if (at === spare.length) return (rows * (spare[0]! + 3)) / ENTRIES_PER_STEP;
      digits[at]!++;
      row += strides[at]!;
    }
  }
}

/** The bins of a site, the cheapest first, and what it may take of the lots that it can take any of. */
interface Site {
  readonly bins: readonly Bin[];
  readonly allotments: readonly (Allotment & { readonly lot: number })[];
  /** It is equal for sites that have the same table. */
  readonly key: string;
}

interface SiteTable {
  readonly table: Table;
  /** For each state that is one node's filling, the index of its bin among the site's. */
  readonly binOf: Int32Array;
}

/** Whether the table could solve the packing at all. It has no place for running nodes or devices. */
export function suitsTable(packing: Packing, budget: StepBudget): boolean {
  const { items, running } = packing;
  const pods = podsIn(packing);
  return (
    pods ** 2 <= budget.tableSteps(pods) &&
    items.every((item) => !item.devices && (item.count === 0 || running.every((bin) => mostOf(item, bin) === 0)))
  );
}

/** The cheapest loads for all the lots, whatever the limits. Undefined if there are none, or if that takes over its `share` of the steps. */
export function tabulated(
  packing: Packing,
  given: readonly Lot[],
  budget: StepBudget,
  share = 1,
): BinLoad[] | undefined {
  const freeOf = ({ count, bySite }: Lot): number =>
    [...bySite.values()].reduce((left, { least }) => left - least, count);
  // The first digit of a table makes its innermost loop, so it is the largest.
  const lots = given.toSorted((a, b) => freeOf(b) - freeOf(a));
  const free = lots.map(freeOf);
  if (statesOf(free) > MAX_STATES) return undefined;
  const steps = share * budget.tableSteps(lots.reduce((total, { count }) => total + count, 0));
  const sites = [...groupBy(packing.binTypes, ({ site }) => site).values()].map((bins) => siteOf(bins, lots, free));
  const distinct = [...new Map(sites.map((site) => [site.key, site])).values()];
  if (distinct.reduce((total, site) => total + leastStepsFor(site), 0) >= steps) return undefined;
  const until = budget.steps + steps;
  const known = new Map<string, SiteTable>();
  const tables = sites.map((site) => memo(known, site.key, () => tableOf(packing, site, budget, until)));
  const states = sharedOut(free, sites, tables, budget, until);
  return states?.flatMap((state, at) => loadsOf(sites[at]!, tables[at]!, state));
}

function statesOf(most: readonly number[]): number {
  return most.reduce((product, count) => product * (count + 1), 1);
}

function siteOf(bins: readonly Bin[], lots: readonly Lot[], free: readonly number[]): Site {
  const allotments = lots
    .flatMap(({ bySite }, lot) => {
      const { item, least = 0, most = 0 } = bySite.get(bins[0]!.site) ?? {};
      if (!item || most === 0) return [];
      const key = JSON.stringify([[...item.size], item.counts, item.caps, bins.map(({ id }) => +has(item.bins, id))]);
      return [{ lot, item, least, most: Math.min(most, least + free[lot]!), key }];
    })
    .sort((a, b) => b.most - a.most || Number(a.key > b.key) - Number(a.key < b.key));
  const parts = [
    [...bins[0]!.counts],
    bins.map(({ cost, room }) => `${cost} ${room}`),
    allotments.map(({ most, key }) => most + key),
  ];
  return { bins, allotments, key: parts.join(";") };
}

/** Each filling is weighed against half of the states that have room for it. */
function leastStepsFor({ bins, allotments }: Site): number {
  if (statesOf(allotments.map(({ most }) => most)) > MAX_STATES) return Infinity;
  const pairs = allotments.reduce((product, { item, most }) => {
    const perNode = Math.min(Math.max(...bins.map((bin) => mostOf(item, bin))), most);
    return product * (perNode + 1) * (most + 1 - perNode / 2);
  }, 1);
  return (pairs * USEFUL_SHARE) / 2 / ENTRIES_PER_STEP;
}

/** Adds every filling that some bin holds, in the order of their states. It stops early once the step count is `until`. */
function tableOf(
  { dimensions, counters }: Packing,
  { bins, allotments }: Site,
  budget: StepBudget,
  until: number,
): SiteTable {
  const table = new Table(allotments.map(({ most }) => most));
  const { costs, strides } = table;
  const binOf = new Int32Array(costs.length);
  costs[0] = 0;
  // No state has been made yet of the lots after a filling's last, so none of those is spare.
  const spare = allotments.map(() => 0);
  const aboard: Item[] = [];
  const [used, counts] = [new Float64Array(dimensions), new Int32Array(counters)];
  for (const [counter, count] of bins[0]!.counts) counts[counter] = count;
  const take = (at: number, amount: number): void => {
    const { item } = allotments[at]!;
    spare[at]! -= amount;
    for (let dimension = 0; dimension < dimensions; dimension++) used[dimension]! += amount * item.size[dimension]!;
    for (const count of item.counts) counts[count.counter]! += amount * count.amount;
  };
  const countOf = (counter: number): number => counts[counter]!;
  const isCapped = ({ caps }: Item): boolean => !keepsCaps(caps, countOf);
  const holds = ({ id, room }: Bin): boolean => isWithinRoom(used, room) && aboard.every((item) => has(item.bins, id));
  /** The bins before `first` don't hold the items that are aboard, and so hold no fuller filling. */
  const extend = (at: number, state: number, first: number): void => {
    let [amount, index] = [0, first];
    aboard.push(allotments[at]!.item);
    while (spare[at]! > 0 && budget.steps <= until) {
      take(at, 1);
      amount++;
      if (aboard.some(isCapped)) break;
      while (index < bins.length && !holds(bins[index]!)) index++;
      if (index === bins.length) break;
      const filling = state + amount * strides[at]!;
      budget.steps += 10;
      if (bins[index]!.cost < costs[filling]!) {
        binOf[filling] = index;
        budget.steps += table.add(costs, 0, spare, filling, bins[index]!.cost);
      }
      for (let lower = 0; lower < at; lower++) extend(lower, filling, index);
    }
    take(at, -amount);
    aboard.pop();
  };
  for (const [at, { most }] of allotments.entries()) {
    spare[at] = most;
    extend(at, 0, 0);
  }
  return { table, binOf };
}

/** The state of each site's table in the cheapest plan. `free` is what is left of each lot once each site has its least. */
function sharedOut(
  free: readonly number[],
  sites: readonly Site[],
  tables: readonly SiteTable[],
  budget: StepBudget,
  until: number,
): number[] | undefined {
  const slacks = sites.map(({ allotments }) => {
    const slack = free.map(() => 0);
    for (const { lot, least, most } of allotments) slack[lot] = most - least;
    return slack;
  });
  const slackOf = (some: readonly number[][]): number[] =>
    free.map((_, lot) => some.reduce((total, slack) => total + slack[lot]!, 0));
  const stateAt = (site: number, extra: readonly number[]): number =>
    tables[site]!.table.stateOf(sites[site]!.allotments.map(({ lot, least }) => least + extra[lot]!));
  let before: Float64Array = Float64Array.of(0);
  const stages = slacks.map((slack, site) => {
    const stage = new Table(free);
    const [earlier, later] = [slackOf(slacks.slice(0, site)), slackOf(slacks.slice(site + 1))];
    for (let added = 0; added < stage.costs.length && budget.steps <= until; added++) {
      const extra = stage.digitsOf(added);
      budget.steps += free.length;
      if (extra.some((count, lot) => count > slack[lot]!)) continue;
      // The earlier sites must take all that the later ones can't.
      const least = extra.map((count, lot) => Math.max(free[lot]! - count - later[lot]!, 0));
      const spare = extra.map((count, lot) => Math.min(free[lot]! - count, earlier[lot]!) - least[lot]!);
      if (spare.some((count) => count < 0)) continue;
      const crowding = sites[site]!.allotments.reduce((total, it) => total + (it.least + extra[it.lot]!) ** 2, 0);
      const cost = tables[site]!.table.costs[stateAt(site, extra)]! + crowding * CROWDING_COST;
      budget.steps += stage.add(before, stage.stateOf(least), spare, added, cost);
    }
    before = stage.costs;
    return stage;
  });
  let left = before.length - 1;
  if (budget.steps > until || sites.length === 0 || before[left] === Infinity) return undefined;
  const states = sites.map(() => 0);
  for (const [site, stage] of [...stages.entries()].reverse()) {
    states[site] = stateAt(site, stage.digitsOf(stage.last[left]!));
    left -= stage.last[left]!;
  }
  return states;
}

function loadsOf({ bins, allotments }: Site, { table, binOf }: SiteTable, state: number): BinLoad[] {
  const loads: BinLoad[] = [];
  for (let left = state; left > 0; left -= table.last[left]!) {
    const filling = table.last[left]!;
    const amounts = table.digitsOf(filling);
    const items = allotments.filter((_, at) => amounts[at]! > 0).map(({ item }) => item);
    loads.push(new BinLoad(bins[binOf[filling]!]!, items, amounts.filter(Boolean)));
  }
  return loads;
}

export function keepsLimits(packing: Packing, loads: readonly BinLoad[]): boolean {
  const headroom = Float64Array.from(packing.headroom);
  for (const { bin } of loads) spend(headroom, bin.charges, 1);
  return loads.every(({ bin }) => bin.charges.every(({ limit }) => headroom[limit]! >= 0));
}
