/** What a consolidation must save. Each node adds its own part. */
import { HOUR } from "../../../model/duration.js";
import { groupBy } from "../../../model/group-by.js";
import { memo } from "../../../model/memo.js";
import {
  evictionWeight,
  LARGE_SHARE,
  lostWorkMs,
  MAX_HORIZON_MS,
  overlapMs,
  savingHorizonMs,
} from "../../../model/move-cost.js";
import { priceOfPools, totalPrice } from "../../../model/objective.js";
import type { Pod } from "../../../model/pod.js";
import type { Pool } from "../../../model/pool.js";
import { type Candidate, candidatesOf, disruptionCost, onlyShrinks, total } from "../candidate.js";
import { isVirtual } from "../headroom.js";
import type { PassState } from "../pass-state.js";
import { type ProposalPart, savingOf } from "../proposal.js";
import type { WasteEstimates } from "./waste.js";

/** `Balanced` asks for this share of a pool's price for each share of its disruption cost. */
const BALANCE = 0.5;
/** The share of the time for which a node has had the same pods that its waste is counted on. */
const STILL_SHARE = 1 / 3;
/** To spare one more service an outage, a move gives up the price of this many median pods. */
const OUTAGE_PODS = 5;

export class Thresholds {
  private readonly byPool: ReadonlyMap<Pool, readonly Candidate[]>;
  private readonly clusterPrice: number;
  private readonly medianPods = new Map<Pool, number>();
  private readonly balancedRates = new Map<Pool, number>();
  private readonly loneShares = new Map<Pool, number>();
  private readonly reluctances = new Map<Candidate, number>();
  private readonly evictionCosts = new Map<Candidate, number>();

  constructor(
    private readonly pass: PassState,
    private readonly estimates: WasteEstimates,
  ) {
    this.clusterPrice = priceOfPools(pass.before);
    this.byPool = groupBy(candidatesOf(pass.before), ({ pool }) => pool);
  }

  /** The hourly saving that removing the node has to bring, if the saving lasts for `horizonMs`. */
  ofNode(candidate: Candidate, horizonMs: number): number {
    const { pool, price, node } = candidate;
    // A node that the changes have passed by will probably be passed by for a while yet.
    const stillMs = Math.min((this.pass.now - (node.lastPodEventAt ?? this.pass.now)) * STILL_SHARE, MAX_HORIZON_MS);
    const balanced = pool.disruption.consolidationPolicy === "Balanced" ? this.balancedRate(pool) : 0;
    // Cluster Autoscaler's timers and thresholds are what keep such a group calm.
    const evictions = onlyShrinks(pool) ? 0 : this.evictionCostOf(candidate) / (Math.max(horizonMs, stillMs) / HOUR);
    return Math.max(this.pass.settings.minSaving * price, balanced * disruptionCost(candidate), evictions);
  }

  /** The same for a whole move, which also pays for its new nodes while the old ones still run. */
  ofMove(move: ProposalPart, quietMs: number): number {
    const { removed, launches } = move;
    const horizonMs = this.horizonOf(savingOf(move), quietMs);
    const steps = [...groupBy(removed, ({ pool }) => pool)].map(
      ([pool, { length }]) => length / Math.max(this.pass.allowed(pool, "Underutilized"), 1),
    );
    const overlap = (totalPrice(launches) * overlapMs(Math.ceil(Math.max(...steps, 1)))) / horizonMs;
    return overlap + total(removed, (candidate) => this.ofNode(candidate, horizonMs));
  }

  /** The least that removing the nodes has to save, if that can't save more than `most`. */
  leastFor(removed: readonly Candidate[], most: number, quietMs: number): number {
    return total(removed, (candidate) => this.ofNode(candidate, this.horizonOf(most, quietMs)));
  }

  isLarge(saving: number): boolean {
    return saving >= LARGE_SHARE * this.clusterPrice;
  }

  horizonOf(saving: number, quietMs: number): number {
    return savingHorizonMs(quietMs, this.isLarge(saving));
  }

  /** What evicting all its pods costs, once, in money. */
  evictionCostOf(candidate: Candidate): number {
    return memo(this.evictionCosts, candidate, () => {
      const { now, moved, settings } = this.pass;
      const { pool, movable } = candidate;
      const costOf = (pod: Pod): number => {
        const weight = evictionWeight(pod, { now, isLone: this.isLone(pod, pool), movedAt: moved.get(pod.id) });
        const lostMs = lostWorkMs(pod, now);
        const lost = lostMs > 0 ? lostMs * this.estimates.valueOf(candidate, [pod]) : 0;
        return (weight * settings.evictionCostMs * this.medianPod(pool) + lost) / HOUR;
      };
      return total(movable, (pod) => (isVirtual(pod) || pod.deletedAt !== undefined ? 0 : costOf(pod)));
    });
  }

  /**
   * The hourly saving that is worth giving up to remove other nodes than this one, since it has more than its share of
   * lone replicas. It chooses among moves that pay, and keeps none from paying.
   */
  reluctanceOf(candidate: Candidate): number {
    return memo(this.reluctances, candidate, () => {
      const { pool, movable } = candidate;
      const loneOn = (each: Candidate): number => each.movable.filter((pod) => this.isLone(pod, pool)).length;
      const share = memo(this.loneShares, pool, () => {
        const all = this.byPool.get(pool) ?? [];
        return total(all, loneOn) / (total(all, (each) => each.movable.length) || 1);
      });
      return Math.max(loneOn(candidate) - share * movable.length, 0) * OUTAGE_PODS * this.medianPod(pool);
    });
  }

  private isLone(pod: Pod, pool: Pool): boolean {
    const { podBlockers } = this.pass;
    return podBlockers.replicasOf(pod) === 1 && pod.owner?.kind !== "Job" && !podBlockers.surges(pod, pool);
  }

  /** What the pool's median pod would cost each hour on well-filled nodes. It makes the threshold fit any cluster's scale. */
  private medianPod(pool: Pool): number {
    return memo(this.medianPods, pool, () => {
      const nodes = (this.byPool.get(pool) ?? [])
        .map((node) => ({ pods: node.movable.length, each: this.estimates.valueOf(node) / (node.movable.length || 1) }))
        .sort((a, b) => a.each - b.each);
      let left = total(nodes, ({ pods }) => pods) / 2;
      for (const { pods, each } of nodes) {
        left -= pods;
        if (left <= 0 && pods > 0) return each;
      }
      return 0;
    });
  }

  private balancedRate(pool: Pool): number {
    const all = this.byPool.get(pool) ?? [];
    return memo(
      this.balancedRates,
      pool,
      () => (BALANCE * total(all, ({ price }) => price)) / Math.max(total(all, disruptionCost), Number.EPSILON),
    );
  }
}
