/** A running cluster at a glance. */
import type { Blocker, MoveReason } from "./move.js";
import type { Node } from "./node.js";
import type { Resources } from "./resources.js";
import type { NodeUsage, ProposedMove } from "./savings.js";

export interface NodeStatus extends NodeUsage {
  readonly phase: Node["phase"];
  readonly ready: boolean;
  readonly drift?: string;
}

export interface PoolStatus {
  readonly name: string;
  readonly servedBy: "Dovetail" | "Karpenter";
  readonly nodes: readonly NodeStatus[];
  readonly pricePerHour: number;
  readonly allocatable: Resources;
  readonly requested: Resources;
  /** What keeps the whole pool from being disrupted for some reason, besides a pause. */
  readonly holds: readonly (Blocker & { readonly reasons: readonly MoveReason[] })[];
}

/** The pods of one workload that wait for one reason. */
export interface PendingWorkload {
  readonly workload: string;
  readonly pods: readonly string[];
  readonly state: "fits" | "launches" | "unschedulable" | "karpenter";
  readonly reason: string;
}

export interface MoveStatus {
  readonly id: string;
  readonly reason: MoveReason;
  readonly startedAt: number;
  readonly savingPerHour: number;
  readonly evictions: number;
  /** Those of its nodes that are not gone yet. */
  readonly nodes: readonly string[];
  readonly replacements: readonly string[];
  readonly stage: "launching" | "checking" | "draining";
}

export interface ClusterStatus {
  readonly now: number;
  readonly pause?: Blocker;
  readonly pools: readonly PoolStatus[];
  readonly pending: readonly PendingWorkload[];
  readonly moves: readonly MoveStatus[];
  /** The moves that one pass over the cluster finds now. */
  readonly next: readonly ProposedMove[];
  /** False if the pass was cut short, or left nodes for a later one. */
  readonly searchedAll: boolean;
}
