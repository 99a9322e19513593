/** What a consolidation must save. Each node adds its own part, so two moves are held to the same sum as one. */
import { groupBy } from "../../../model/group-by.js";
import type { Snapshot } from "../../../model/snapshot.js";
import { type Candidate, candidatesOf, disruptionCost, total } from "../candidate.js";

/** Past this many pods on a node, the share to save grows with the square root of their number. */
const ORDINARY_EVICTIONS = 16;
/** `Balanced` asks for this share of a pool's price for each share of its disruption cost. */
const BALANCE = 0.5;

/** Gives the hourly saving that evicting a node's pods has to bring. */
export function thresholds(snapshot: Snapshot, minSaving: number): (candidate: Candidate) => number {
  const pools = snapshot.pools.filter(({ disruption }) => disruption.consolidationPolicy === "Balanced");
  const balanced = pools.length === 0 ? [] : candidatesOf({ ...snapshot, pools });
  const rates = new Map(
    [...groupBy(balanced, ({ pool }) => pool)].map(([pool, all]) => [
      pool,
      (BALANCE * total(all, ({ price }) => price)) / Math.max(total(all, disruptionCost), Number.EPSILON),
    ]),
  );
  return (candidate) => {
    const share = minSaving * Math.sqrt(Math.max(candidate.evictions / ORDINARY_EVICTIONS, 1));
    const rate = rates.get(candidate.pool);
    return Math.max(share * candidate.price, rate === undefined ? 0 : rate * disruptionCost(candidate));
  };
}
