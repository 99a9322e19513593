import type { Blocker, Move, MoveReason } from "../../model/move.js";
import type { PlanSettings } from "../../model/plan.js";
import type { Pod } from "../../model/pod.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Cursor } from "./round-robin.js";

export interface DisruptionSettings {
  readonly plan: PlanSettings;
  /** The share of their price that replacing nodes must save. */
  readonly minSaving: number;
  /** What an ordinary eviction costs, in running time of its pool's median pod. */
  readonly evictionCostMs: number;
  readonly spotToSpot: boolean;
}

/** A blocker that a snapshot doesn't show, such as the pause switch. A field that is absent matches all. */
export interface ExternalBlocker {
  readonly blocker: Blocker;
  readonly pool?: string;
  readonly nodes?: readonly string[];
  readonly reasons?: readonly MoveReason[];
}

/** Where each of a pass's searches goes on from, when the pass before had no time to try everything. */
export type Cursors = Readonly<Partial<Record<MoveReason, Cursor>>>;

export interface DisruptionInput {
  /** A pass ignores the snapshot's pending pods. */
  readonly snapshot: Snapshot;
  readonly now: number;
  readonly settings: DisruptionSettings;
  readonly externalBlockers?: readonly ExternalBlocker[];
  /** How long the workload has been much the same. Absent for a cluster that is taken to be at rest. */
  readonly quietMs?: number;
  /** By pod id, when a move evicted its predecessor. */
  readonly moved?: ReadonlyMap<string, number>;
  /** The virtual pods of CapacityBuffers. Every move leaves room for those that have it now. */
  readonly headroom?: readonly Pod[];
  readonly cursors?: Cursors;
  /** How many times its usual work the pass may do. The controller keeps to 1, so that its moves are fresh. */
  readonly workScale?: number;
}

export interface Decision {
  /** In the order to start them. Together they fit the budgets, and each may use the nodes that earlier ones launch. */
  readonly moves: readonly Move[];
  /** Why each other running node of a pool stays, by name. */
  readonly blockers: ReadonlyMap<string, Blocker>;
  /** The names of the nodes that nothing but a budget or the lack of a saving keeps. */
  readonly eligible: Readonly<Partial<Record<MoveReason, readonly string[]>>>;
  /** The ids of the virtual pods that have room on the nodes that are there. */
  readonly placedHeadroom: readonly string[];
  readonly cursors: Cursors;
  /** Whether every node has had its turn. Otherwise another pass over the same snapshot may find more. */
  readonly finished: boolean;
  /** When time alone could change the decision. */
  readonly wakeAt: number;
}
