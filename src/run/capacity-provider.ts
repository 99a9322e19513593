import type { NodeRecord } from "../api/node/record.js";
import type { NodeClaim } from "../api/schema/node-claim.js";
import type { Node } from "../model/node.js";
import type { Plan, PlannedNode } from "../model/plan.js";
import type { Pool } from "../model/pool.js";

/** A node that runs or is on its way, as the API server has it. */
export interface StateNode {
  /** The name that snapshots use: the Node's name, or `key` until the Node has registered. */
  readonly name: string;
  /** An identifier that never changes. It is the NodeClaim's name, where there is a NodeClaim. */
  readonly key: string;
  readonly claim?: NodeClaim;
  readonly node?: NodeRecord;
  /** Its provider has begun to remove it, though no object of it is being deleted. */
  readonly removed?: boolean;
  /** It came in another zone than planned, since its group had to even its zones out first. */
  readonly evensZones?: boolean;
  /** Absent for a node that is not ours. */
  readonly provider?: CapacityProvider;
}

export interface RemovalOptions {
  /** Whether to remove pods despite PodDisruptionBudgets and do-not-disrupt. */
  readonly force?: boolean;
}

/**
 * A kind of pool, such as NodePools or Auto Scaling groups. It lists its pools and nodes, and adds and removes nodes.
 * Provisioning and disruption know a pool only through this interface.
 */
export interface CapacityProvider {
  /** Rises whenever `pools` or `describe` may give another answer for a reason that no cache shows. */
  readonly revision: number;
  /** False while a pool is about to change, such as before its instance types are known. Plans wait a little for it. */
  readonly ready: boolean;
  /** The provider's pools. Each stays the same object until it changes, so that callers can cache by identity. */
  pools(): readonly Pool[];
  /** The NodePools that a Karpenter in the same cluster still serves. Their pods are left to it. */
  karpenterPools?(): readonly Pool[];
  stateNodes(): readonly StateNode[];
  /** Finds one of the provider's nodes by its name or its key. */
  stateNode(name: string): StateNode | undefined;
  describe(stateNode: StateNode): Node;
  /** Finds out what became of launches whose replies were lost. It throws while it can't, and then no plan is made. */
  settle(): Promise<void>;
  /**
   * Requests the nodes and nominates their pods. Returns each node's key, or undefined where the request was refused.
   */
  launch(nodes: readonly PlannedNode[], reason: string): Promise<(string | undefined)[]>;
  /** Called with the pods that a plan could not schedule. */
  refused?(pods: Plan["unschedulable"]): void;
  /** Makes offerings that were sold out, and whose backoff is over, fully available. A gang can't probe with one node. */
  endProbes?(): void;
  /** Starts to drain and terminate a node. Calling it again does no harm. */
  remove(stateNode: StateNode, reason: string, options: RemovalOptions): Promise<void>;
}

export function isDeleting({ claim, node, removed }: StateNode): boolean {
  return Boolean(removed) || Boolean(claim?.metadata.deletionTimestamp ?? node?.metadata.deletionTimestamp);
}
