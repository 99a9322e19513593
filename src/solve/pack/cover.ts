import type { Budget } from "../budget.js";
import { Simplex } from "../lp/simplex.js";
import { type Cohort, type Measure, measuresOf } from "./measures.js";
import type { Bin, Item, Packing } from "./packing.js";

/** A measure as a row of the LP, for the items that are left. */
export interface Row {
  readonly measure: Measure;
  readonly demand: number;
}

/** What the covering LP is asked. */
export interface Errand {
  readonly left: ArrayLike<number>;
  readonly bins: readonly Bin[];
  /** Beside `bins`. */
  readonly costs: readonly number[];
  readonly headroom: ArrayLike<number>;
  /** Running nodes that cover what they can for nothing. */
  readonly free?: readonly Bin[];
}

export interface Covering {
  /** How many of each bin it would buy. */
  readonly amounts: ReadonlyMap<Bin, number>;
  /** The rows that decide the cost, each with the worth of one unit of its weight. */
  readonly prices: ReadonlyMap<Row, number>;
  /** By limit, the worth of one unit of headroom. */
  readonly tolls: Float64Array;
}

const ROWS_ADDED_AT_ONCE = 10;
const MAX_ROUNDS = 12;
/** Going over a limit costs this many times more than anything else, and leaving a row short as much again. */
const DETERRENT = 300;

/** What a bin gives a row. No node holds more than all that there is. */
function supply({ measure, demand }: Row, bin: Bin): number {
  return Math.min(measure.most(bin), demand);
}

/** The LP that buys fractions of bins to cover the items' total needs, as if pods could be poured. */
export class Cover {
  private readonly measures: readonly Measure[];
  private readonly cohorts: readonly Cohort[];
  /** Most rows are met without being asked. Only those that once were not are given to the simplex. */
  private active = new Set<Measure>();

  constructor(
    private readonly packing: Packing,
    items: readonly Item[],
    private readonly budget: Budget,
  ) {
    ({ measures: this.measures, cohorts: this.cohorts } = measuresOf(packing, items));
    for (const measure of this.measures.slice(0, packing.dimensions)) this.active.add(measure);
  }

  solve(errand: Errand): Covering {
    const rows = this.rowsFor(errand);
    let covering: Covering | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const solved = this.solveActive(rows, errand);
      if (!solved) break;
      covering = solved;
      const short = rows
        .map((row) => ({ row, share: this.active.has(row.measure) ? 1 : coverage(row, solved) }))
        .filter(({ share }) => share < 1 - 1e-6)
        .sort((a, b) => a.share - b.share);
      this.budget.steps += rows.length * solved.amounts.size * 4;
      if (short.length === 0) break;
      for (const { row } of short.slice(0, ROWS_ADDED_AT_ONCE)) this.active.add(row.measure);
    }
    if (covering && this.active.size > 4 * ROWS_ADDED_AT_ONCE)
      this.active = new Set([...covering.prices.keys()].map(({ measure }) => measure));
    return covering ?? rowByRow(rows.slice(0, this.packing.dimensions), errand);
  }

  /** By item, its worth at the covering's prices. */
  values({ prices }: Covering): Float64Array {
    const values = new Float64Array(this.packing.items.length);
    for (const [{ measure }, price] of prices) {
      if (!measure.cohorts)
        for (const [at, { id }] of measure.items.entries()) values[id]! += price * measure.weights[at]!;
      else
        for (const { items } of measure.cohorts)
          for (const { id, size } of items) values[id]! += price * size[measure.dimension]!;
    }
    return values;
  }

  private rowsFor({ left, free = [] }: Errand): Row[] {
    for (const { items, demand } of this.cohorts) {
      demand.fill(0);
      for (const { id, size } of items) for (let at = 0; at < size.length; at++) demand[at]! += left[id]! * size[at]!;
      this.budget.steps += items.length;
    }
    const rows: Row[] = [];
    for (const measure of this.measures) {
      let demand = measure.cohorts
        ? measure.cohorts.reduce((total, cohort) => total + cohort.demand[measure.dimension]!, 0)
        : measure.items.reduce((total, { id }, at) => total + left[id]! * measure.weights[at]!, 0);
      for (let at = 0; at < free.length && demand > 0; at++) demand -= measure.most(free[at]!);
      if (demand > 0) rows.push({ measure, demand });
    }
    return rows;
  }

  /** Every row is scaled to a demand of 1, and every limit to a headroom of 1. */
  private solveActive(all: readonly Row[], { bins, costs, headroom }: Errand): Covering | undefined {
    const rows = all.filter(({ measure }) => this.active.has(measure));
    const limits = [
      ...new Set(bins.flatMap(({ charges }) => charges.filter(({ amount }) => amount > 0).map(({ limit }) => limit))),
    ];
    const shares = bins.map((bin) => rows.map((row) => supply(row, bin) / row.demand));
    const scale =
      rows.reduce((total, _, row) => total + cheapestCover(costs, (at) => shares[at]![row]!), 0) +
      Math.max(...costs, 1e-6);
    const lp = new Simplex([...rows.map(() => 1), ...limits.map(() => -1)], scale * DETERRENT * DETERRENT);
    for (const [at, { charges }] of bins.entries()) {
      const taken = charges.filter(({ amount }) => amount > 0);
      const given = rows.map((_, row) => row).filter((row) => shares[at]![row]! > 0);
      lp.add({
        cost: costs[at]!,
        rows: [...given, ...taken.map(({ limit }) => rows.length + limits.indexOf(limit))],
        values: [
          ...given.map((row) => shares[at]![row]!),
          ...taken.map(({ limit, amount }) => -amount / headroom[limit]!),
        ],
      });
    }
    for (const at of limits.keys()) lp.add({ cost: scale * DETERRENT, rows: [rows.length + at], values: [1] });
    const solved = lp.solve();
    this.budget.steps += lp.work / 4 + bins.length * (rows.length * 6 + 40);
    if (!solved) return undefined;
    const tolls = new Float64Array(headroom.length);
    for (const [at, limit] of limits.entries())
      tolls[limit] = Math.max(lp.duals[rows.length + at]!, 0) / headroom[limit]!;
    const priced = rows.flatMap((row, at) =>
      lp.duals[at]! > scale * 1e-9 ? [[row, lp.duals[at]! / row.demand] as const] : [],
    );
    const amounts = [...lp.amounts()].flatMap(([at, amount]) =>
      at < bins.length ? [[bins[at]!, amount] as const] : [],
    );
    return { amounts: new Map(amounts), prices: new Map(priced), tolls };
  }
}

/** How many times over the covering's bins meet a row. */
function coverage(row: Row, { amounts }: Covering): number {
  let given = 0;
  for (const [bin, amount] of amounts) given += amount * supply(row, bin);
  return given / row.demand;
}

/** The worth of a bin that is full in every row. */
export function worthWhenFull(bin: Bin, { prices }: Covering): number {
  let worth = 0;
  for (const [row, price] of prices) worth += price * supply(row, bin);
  return worth;
}

/** The cost of meeting one row with its best bin, or 0 if no bin helps. */
function cheapestCover(costs: readonly number[], shareOf: (at: number) => number): number {
  const least = costs.reduce(
    (best, cost, at) => (shareOf(at) > 0 ? Math.min(best, cost / shareOf(at)) : best),
    Infinity,
  );
  return least < Infinity ? least : 0;
}

/** Prices that need no LP, for when it fails: each row bears an equal part of what it would cost alone. */
function rowByRow(rows: readonly Row[], { bins, costs, headroom }: Errand): Covering {
  const prices = rows.map((row) => [row, cheapestCover(costs, (at) => supply(row, bins[at]!)) / rows.length] as const);
  return { amounts: new Map(), prices: new Map(prices), tolls: new Float64Array(headroom.length) };
}
