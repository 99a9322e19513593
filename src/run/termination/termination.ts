/**
 * The one way in which a node is removed, whatever its kind of pool: it is drained, and only then is its instance
 * terminated. Each kind of pool describes its part as a `NodeRemoval`.
 */

import type { NodeRecord } from "../../api/node/record.js";
import { messageOf } from "../../model/errors.js";
import { memo } from "../../model/memo.js";
import { reportsReady } from "../../model/node.js";
import { belongsToNode } from "../../model/pod.js";
import { type DrainDeps, type DrainOptions, type DrainProgress, drain } from "./drain.js";
import { remaining } from "./waves.js";

/** The waits of a removal: for a refused eviction, for volumes and DaemonSet pods, after the drain, and for the cloud. */
export type Wait = "eviction" | "volumes" | "drained" | "cloud";

export type RemovalState =
  | { readonly stage: "draining" | "terminating" | "gone" }
  /** The caller must put the node back in service. */
  | { readonly stage: "failed"; readonly cause: string };

export interface NodeRemoval extends DrainOptions {
  /** The Node to drain, if there is one. */
  readonly node?: NodeRecord;
  /** When each wait began. A removal that has `timeouts` must keep the map from one call to the next. */
  readonly waits?: Map<Wait, number>;
  /**
   * In milliseconds. When the wait for volumes times out the removal goes on, and when another does the removal fails. A
   * wait with no timeout lasts for ever.
   */
  readonly timeouts?: Readonly<Partial<Record<Wait, number>>>;
  /** The earliest time at which the instance may be terminated, given when its drain ended. */
  notBefore(drainedAt: number): number;
  /** Whether the instance has certainly gone by itself. */
  isInstanceGone?(): Promise<boolean>;
  report?(progress: DrainProgress): Promise<void>;
  /** `isEmpty` tells whether the node still has no pod to evict, for a check at the last moment. */
  terminate(isEmpty: () => boolean): Promise<RemovalState>;
}

/** Takes a removal as far as it can go now. Call it again until the instance is gone, or the removal has failed. */
export async function advanceRemoval(deps: DrainDeps, removal: NodeRemoval): Promise<RemovalState> {
  const { cluster, clock } = deps;
  const { node, evicts, timeouts, waits = new Map<Wait, number>() } = removal;
  const since = (wait: Wait): number => memo(waits, wait, () => clock.now());
  const hasTimedOut = (wait: Wait): boolean => clock.now() >= since(wait) + (timeouts?.[wait] ?? Infinity);
  const isEmpty = (): boolean =>
    !node || remaining(cluster.podsOn(node.metadata.name), clock.now(), evicts).every(({ pod }) => belongsToNode(pod));

  async function drainNode(record: NodeRecord): Promise<DrainProgress> {
    const progress = await drain(deps, record.metadata.name, removal);
    if (progress.stage !== "done") {
      // No kubelet is left to end the pods of an instance that is gone, nor any reason to wait for their budgets.
      if (!reportsReady(record) && (await removal.isInstanceGone?.())) return { stage: "done", message: "" };
      if (!isEmpty() || !hasTimedOut("volumes")) return progress;
    }
    return clock.now() < removal.notBefore(since("drained"))
      ? { stage: "pods", message: "Waiting for pods to end" }
      : { stage: "done", message: "" };
  }

  if (node) {
    const progress = await drainNode(node);
    await removal.report?.(progress);
    if (!progress.blocked) waits.delete("eviction");
    else if (!isEmpty() && hasTimedOut("eviction")) return { stage: "failed", cause: progress.message };
    if (progress.stage !== "done") return { stage: "draining" };
  }
  try {
    return await removal.terminate(isEmpty);
  } catch (error) {
    if (!hasTimedOut("cloud")) throw error;
    return { stage: "failed", cause: messageOf(error) };
  }
}
