import { affords } from "../problem/limits.js";
import { type Cover, worthWhenFull } from "./cover.js";
import { type Bin, outlayOn } from "./packing.js";
import type { PackingSolution } from "./solution.js";

/** What some LP says of the items that need new nodes. */
export interface Estimate {
  /** By item id, about what it adds to the cost of a good plan. */
  readonly values: Float64Array;
  /** By limit, the worth of one unit of headroom. */
  readonly tolls: Float64Array;
  /** No plan is expected to cost less. */
  readonly cost: number;
  readonly nodes: number;
  /** Those that give most for their cost come first. */
  readonly bins: readonly Bin[];
  /** By bin id, how far its cost and tolls are over its worth when it is full. */
  readonly leastWaste: readonly number[];
}

/** The covering LP's estimate for the items that a solution has left. */
export function estimateOf({ packing, left, headroom }: PackingSolution, cover: Cover): Estimate {
  const bins = packing.binTypes.filter(({ charges }) => affords(headroom, charges));
  const covering = cover.solve({ left, bins, costs: bins.map(({ cost }) => cost), headroom });
  const { amounts, tolls } = covering;
  const worths = packing.binTypes.map((bin) => worthWhenFull(bin, covering));
  const outlays = packing.binTypes.map((bin) => outlayOn(bin, tolls));
  return {
    values: cover.values(covering),
    tolls,
    cost: [...amounts].reduce((total, [{ cost }, amount]) => total + cost * amount, 0),
    nodes: [...amounts.values()].reduce((total, amount) => total + amount, 0),
    bins: bins.sort((a, b) => worths[b.id]! / outlays[b.id]! - worths[a.id]! / outlays[a.id]!),
    leastWaste: outlays.map((outlay, id) => outlay - worths[id]!),
  };
}
