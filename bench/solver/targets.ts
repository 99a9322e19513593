/** What each effort must reach, against a workload's baseline. */
import type { Effort } from "../../src/model/plan.js";
import type { PlanOutput } from "../../src/report/plan-output.js";
import type { Baseline } from "./folder.js";

const PRICE_OVER_BEST: Readonly<Record<Effort, number>> = { fast: Infinity, normal: 1.02, thorough: 1.002 };
const SHARE_OF_BOUND: Readonly<Record<Effort, number>> = { fast: 0, normal: 0.95, thorough: 0.99 };
/** Over all workloads, in the geometric mean, at `normal`. */
export const MEAN_PRICE_OVER_BEST = 1.01;
const SLOW_PEER_MS = 5000;

/** What the plan misses, time apart. */
export function misses({ summary, unschedulable }: PlanOutput, effort: Effort, baseline: Baseline = {}): string[] {
  const { peerPricePerHour, bestKnownPerHour = Infinity, lowerBoundPerHour = 0 } = baseline;
  const maxPrice = Math.min(peerPricePerHour ?? Infinity, bestKnownPerHour * PRICE_OVER_BEST[effort]);
  const maxBound = Math.min(summary.pricePerHour, bestKnownPerHour + 1e-4);
  const { lowerBoundPerHour: bound } = summary;
  return [
    ...(unschedulable.length > 0 ? ["pods"] : []),
    ...(summary.pricePerHour > maxPrice ? ["price"] : []),
    ...(bound < lowerBoundPerHour * SHARE_OF_BOUND[effort] || bound > maxBound ? ["bound"] : []),
  ];
}

export function timeLimitMs(effort: Effort, { peerSolveMs }: Baseline = {}): number {
  if (effort === "thorough") return 60_000;
  if (effort === "fast") return peerSolveMs && peerSolveMs > SLOW_PEER_MS ? peerSolveMs / 30 : Infinity;
  // The controller's deadline stands in for a peer that is unknown or did not finish.
  if (!peerSolveMs) return 10_000;
  return peerSolveMs > SLOW_PEER_MS ? peerSolveMs / 10 : peerSolveMs;
}
