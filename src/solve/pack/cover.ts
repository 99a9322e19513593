import { memo } from "../../model/memo.js";
import { Simplex } from "../lp/simplex.js";
import type { StepBudget } from "../step-budget.js";
import { type Cohort, type Measure, measuresOf } from "./measures.js";
import type { Bin, Packing } from "./packing.js";

/** A measure as a row of the LP, for the items that are left. */
export interface CoverRow {
  readonly measure: Measure;
  readonly demand: number;
}

/** What the covering LP is asked. */
interface CoverRequest {
  readonly left: ArrayLike<number>;
  readonly bins: readonly Bin[];
  /** The cost of each of `bins`. */
  readonly costs: readonly number[];
  readonly headroom: ArrayLike<number>;
  /** Running nodes that cover what they can for nothing. */
  readonly free?: readonly Bin[];
}

export interface Covering {
  /** How many of each bin it would buy. */
  readonly amounts: ReadonlyMap<Bin, number>;
  /** The rows that decide the cost, each with the worth of one unit of its weight. */
  readonly prices: ReadonlyMap<CoverRow, number>;
  /** By limit, the worth of one unit of headroom. */
  readonly tolls: Float64Array;
}

const ROWS_ADDED_AT_ONCE = 10;
const MAX_ROUNDS = 16;
/** Going over a limit costs this many times more than anything else, and leaving a row short as much again. */
const DETERRENT = 300;

/** What a bin gives a row. No node holds more than all that there is. */
function supply({ measure, demand }: CoverRow, bin: Bin): number {
  return Math.min(measure.most(bin), demand);
}

/** The covering LP buys fractions of bins to cover the items' total requests, as if pods could be split freely. */
export class Cover {
  private measures: readonly Measure[];
  /** The rows for pairs of dimensions. Those that the first solution doesn't use are dropped. */
  private ratioMeasures: readonly Measure[][];
  private readonly cohorts: readonly Cohort[];
  /** What each bin type gives each row. Most rows hold unasked, so only those that once fell short are `active`. */
  private readonly supplies = new Map<Measure, Float64Array>();
  private active = new Set<Measure>();
  /** By bin id, whether some solution has bought it. The next is mostly made of these. */
  private readonly wasBought: Uint8Array;

  constructor(
    private readonly packing: Packing,
    private readonly budget: StepBudget,
  ) {
    const { measures, ratioMeasures, cohorts } = measuresOf(packing);
    this.measures = measures.concat(...ratioMeasures);
    this.ratioMeasures = ratioMeasures;
    this.wasBought = new Uint8Array(packing.binTypes.length);
    this.cohorts = cohorts;
    for (const measure of this.measures.slice(0, packing.dimensions)) this.active.add(measure);
  }

  solve(request: CoverRequest): Covering {
    const rows = this.rowsFor(request);
    let covering: Covering | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const solved = this.solveActive(rows, request);
      if (!solved) break;
      covering = solved;
      if (!this.activateShort(rows, solved)) break;
    }
    const idle = new Set(this.ratioMeasures.filter((pair) => !pair.some((measure) => this.active.has(measure))).flat());
    if (idle.size > 0) this.measures = this.measures.filter((measure) => !idle.has(measure));
    this.ratioMeasures = [];
    if (covering && this.active.size > 4 * ROWS_ADDED_AT_ONCE)
      this.active = new Set([...covering.prices.keys()].map(({ measure }) => measure));
    return covering ?? rowByRow(rows.slice(0, this.packing.dimensions), request);
  }

  /** By item, its worth at the covering's prices. */
  values({ prices }: Covering): Float64Array {
    const values = new Float64Array(this.packing.items.length);
    for (const [{ measure }, price] of prices) {
      if (!measure.cohorts) addWeights(values, measure.ids, measure.weights, price);
      else for (const { ids, sizes } of measure.cohorts) addWeights(values, ids, sizes[measure.dimension]!, price);
    }
    return values;
  }

  private rowsFor({ left, free = [] }: CoverRequest): CoverRow[] {
    for (const { ids, sizes, demand } of this.cohorts) {
      for (let at = 0; at < demand.length; at++) demand[at] = weightOf(ids, sizes[at]!, left);
      this.budget.steps += ids.length;
    }
    const rows: CoverRow[] = [];
    for (const measure of this.measures) {
      let demand = measure.cohorts
        ? measure.cohorts.reduce((total, cohort) => total + cohort.demand[measure.dimension]!, 0)
        : weightOf(measure.ids, measure.weights, left);
      this.budget.steps += measure.cohorts ? 4 : measure.ids.length / 4;
      for (let at = 0; at < free.length && demand > 0; at++) demand -= measure.most(free[at]!);
      if (demand > 0) rows.push({ measure, demand });
    }
    return rows;
  }

  /** Whether the covering leaves any row short. */
  private activateShort(rows: readonly CoverRow[], covering: Covering): boolean {
    const [bins, amounts] = [[...covering.amounts.keys()], [...covering.amounts.values()]];
    const enough = 1 - this.budget.limits.closeEnough / 4;
    const short: { row: CoverRow; share: number }[] = [];
    for (const row of rows) {
      const share = this.active.has(row.measure) ? 1 : coverage(row, bins, amounts);
      if (share < enough) short.push({ row, share });
    }
    this.budget.steps += rows.length * bins.length * 2;
    short.sort((a, b) => a.share - b.share);
    for (const { row } of short.slice(0, ROWS_ADDED_AT_ONCE)) this.active.add(row.measure);
    return short.length > 0;
  }

  /** Every row is scaled to a demand of 1, and every limit to a headroom of 1. */
  private solveActive(all: readonly CoverRow[], request: CoverRequest): Covering | undefined {
    const { bins, costs, headroom } = request;
    const rows = all.filter(({ measure }) => this.active.has(measure));
    const limits = headroom.length > 0 ? limitsOf(bins) : [];
    const shares = rows.map((row) => this.sharesOf(row, bins));
    const scale = shares.reduce((total, row) => total + cheapestCover(costs, row), Math.max(...costs, 1e-6));
    const lp = new Simplex([...rows.map(() => 1), ...limits.map(() => -1)], scale * DETERRENT * DETERRENT);
    addBins(lp, request, shares, limits);
    for (const at of limits.keys()) lp.add(scale * DETERRENT).set(rows.length + at, 1);
    const solved = lp.solve(this.likelyAmong(bins));
    this.budget.steps += lp.work / 4 + bins.length * (rows.length * 2 + 10);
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
    for (const [{ id }] of amounts) this.wasBought[id] = 1;
    return { amounts: new Map(amounts), prices: new Map(priced), tolls };
  }

  private likelyAmong(bins: readonly Bin[]): number[] {
    const likely = [];
    for (let at = 0; at < bins.length; at++) if (this.wasBought[bins[at]!.id]) likely.push(at);
    return likely;
  }

  /** The share of the row that each of `bins` meets. */
  private sharesOf({ measure, demand }: CoverRow, bins: readonly Bin[]): number[] {
    const { binTypes } = this.packing;
    const most = memo(this.supplies, measure, () => new Float64Array(binTypes.map((bin) => measure.most(bin))));
    const shares = [];
    for (let at = 0; at < bins.length; at++) shares.push(Math.min(most[bins[at]!.id]! / demand, 1));
    return shares;
  }
}

function weightOf(ids: Int32Array, weights: readonly number[], left: ArrayLike<number>): number {
  let weight = 0;
  for (let at = 0; at < ids.length; at++) weight += left[ids[at]!]! * weights[at]!;
  return weight;
}

function addWeights(values: Float64Array, ids: Int32Array, weights: readonly number[], price: number): void {
  for (let at = 0; at < ids.length; at++) values[ids[at]!]! += price * weights[at]!;
}

function limitsOf(bins: readonly Bin[]): number[] {
  const limits = new Set<number>();
  for (const { charges } of bins) for (const { limit } of charges) limits.add(limit);
  return [...limits];
}

function addBins(lp: Simplex, request: CoverRequest, shares: readonly number[][], limits: readonly number[]): void {
  const { bins, costs, headroom } = request;
  for (let at = 0; at < bins.length; at++) {
    lp.add(costs[at]!);
    for (let row = 0; row < shares.length; row++) if (shares[row]![at]! > 0) lp.set(row, shares[row]![at]!);
    if (limits.length === 0) continue;
    for (const { limit, amount } of bins[at]!.charges)
      lp.set(shares.length + limits.indexOf(limit), -amount / headroom[limit]!);
  }
}

/** The share of a row that so many of each bin meet. It stops counting at the whole. */
function coverage(row: CoverRow, bins: readonly Bin[], amounts: readonly number[]): number {
  let given = 0;
  for (let at = 0; at < bins.length && given < row.demand; at++) given += amounts[at]! * supply(row, bins[at]!);
  return given / row.demand;
}

/** The worth of a bin that is full in every row. */
export function worthWhenFull(bin: Bin, { prices }: Covering): number {
  let worth = 0;
  for (const [row, price] of prices) worth += price * supply(row, bin);
  return worth;
}

/** The cost of meeting one row with its best bin, or 0 if no bin helps. */
function cheapestCover(costs: readonly number[], shares: readonly number[]): number {
  let least = Infinity;
  for (let at = 0; at < costs.length; at++) if (shares[at]! > 0) least = Math.min(least, costs[at]! / shares[at]!);
  return least < Infinity ? least : 0;
}

/** Prices that need no LP, for when it fails: each row bears an equal part of what it would cost alone. */
function rowByRow(rows: readonly CoverRow[], { bins, costs, headroom }: CoverRequest): Covering {
  const prices = rows.map(
    (row) =>
      [
        row,
        cheapestCover(
          costs,
          bins.map((bin) => supply(row, bin)),
        ) / rows.length,
      ] as const,
  );
  return { amounts: new Map(), prices: new Map(prices), tolls: new Float64Array(headroom.length) };
}
