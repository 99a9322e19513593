/**
 * The startup hold keeps ordinary pods off a new node until its DaemonSet pods are bound, so that they can't take those
 * pods' room. It still lets in whatever the node needs to start.
 *
 * The hold is a taint. Only a cordon admits DaemonSet pods and no others, but `kubectl cordon` and `kubectl drain`
 * leave no trace on a node that is cordoned already. So the cordon is used only for the moment that those pods take to
 * bind.
 */

import type { NodeRecord } from "../../api/node/record.js";
import type { PodRecord } from "../../api/pod/record.js";
import type { Clock } from "../../host/clock.js";
import { SECOND } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { withLabel } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import { daemonIdOf, NODE_NAME_FIELD, type Pod, type PodShape, wantsNode } from "../../model/pod.js";
import { lacking, sum } from "../../model/resources.js";
import { blockingTaint, sameTaint, tolerates } from "../../model/taint.js";
import type { StateNode } from "../capacity-provider.js";
import type { Cluster } from "../state/cluster.js";
import {
  type Barrier,
  HOLD_TAINT,
  hasOurCordon,
  holdDeadline,
  otherTaints,
  reservationOf,
  reservedTaint,
} from "./marks.js";
import { isSteerable } from "./nominations.js";

/** How long a node waits for its DaemonSet pods, or for a device, before other pods are let in. */
const PATIENCE_MS = 30 * SECOND;
const PENDING_MAX_AGE_MS = SECOND;

/** Whether the pods that are nominated to a node have their tolerations yet. */
export type TolerationProgress = "given" | "coming" | "stalled";

interface PendingPods {
  /** The shapes of those that the scheduler has failed. */
  readonly all: readonly PodShape[];
  /** The shapes of the pending pods that won't be given a toleration for any node. */
  readonly unsteered: readonly PodShape[];
  readonly byDaemonNode: ReadonlyMap<string | undefined, readonly PodRecord[]>;
  readonly byReservation: ReadonlyMap<string, readonly PodRecord[]>;
}

export class StartupHold {
  /** What each new node is waiting for and since when, by node key. */
  private readonly waits = new Map<string, { readonly what: string; readonly since: number }>();
  private pending?: PendingPods & { readonly at: number };

  constructor(
    private readonly cluster: Cluster,
    private readonly clock: Clock,
  ) {}

  forget(key: string): void {
    this.waits.delete(key);
  }

  /** What should keep pods off a node under its startup hold now, or `"over"` once the hold can end. */
  barrierOf(stateNode: StateNode, node: Node, tolerations: TolerationProgress): Barrier | "over" {
    const record = stateNode.node;
    const isLate = this.clock.now() >= (holdDeadline(record) ?? 0);
    // An operator has set a cordon, or lifted ours.
    if (!record || isLate || node.phase === "leaving" || record.unschedulable !== hasOurCordon(record)) return "over";
    const isHeldBack = (shape: PodShape): boolean => isHeldBackFrom(record, shape);
    // Its not-ready and startup taints keep ordinary pods off, so lifting ours lets in only those that are meant for it.
    const hasStartupTaints = otherTaints(record).some(
      (taint) => taint.effect !== "PreferNoSchedule" && !node.taints.some((lasting) => sameTaint(taint, lasting)),
    );
    const awaited = this.cluster.awaitedOn(stateNode, node);
    const daemons = awaited.filter(({ shape }) => isHeldBack(shape)).map(({ id }) => id);
    if (hasStartupTaints) {
      this.forget(stateNode.key);
      return daemons.length > 0 || this.pendingPods().all.some(isHeldBack) ? undefined : HOLD_TAINT;
    }
    const isPatient = this.waitFor(stateNode.key, `${node.phase} ${daemons}`) < PATIENCE_MS;
    if (isPatient && daemons.length > 0) return "cordon";
    if (node.phase === "running") {
      const isWaiting = tolerations === "coming" || (isPatient && (tolerations === "stalled" || awaited.length > 0));
      if (!isWaiting) return "over";
      return this.hasRoomForAll(stateNode, node, awaited) ? reservedTaint(stateNode.key) : HOLD_TAINT;
    }
    if (isPatient) return HOLD_TAINT;
    // It is Ready and still lacks a device, whose driver may be waiting for an operator's pod.
    return this.pendingPods().unsteered.some(isHeldBack) ? undefined : reservedTaint(stateNode.key);
  }

  /**
   * Whether the awaited DaemonSet pods exist, and fit beside every pod that tolerates the node's reservation. Those need
   * not wait then. In a burst the DaemonSet pods are last in the scheduler's queue, and it would fail all others first.
   */
  private hasRoomForAll({ key, name }: StateNode, node: Node, awaited: readonly Pod[]): boolean {
    const { byDaemonNode, byReservation } = this.pendingPods();
    const daemons = byDaemonNode.get(name) ?? [];
    const made = new Set(daemons.map(({ pod }) => daemonIdOf(pod)));
    const steered = [...(byReservation.get(reservationOf(key)) ?? []), ...this.cluster.nominations.on(key)];
    const all = [...daemons, ...steered, ...this.cluster.podsOn(name)];
    const requests = new Map(all.map(({ pod }) => [pod.id, pod.shape.requests]));
    return awaited.every((pod) => made.has(daemonIdOf(pod))) && !lacking(sum(requests.values()), node.allocatable);
  }

  /** How long the node has been waiting for `what`. The time starts again whenever `what` changes. */
  private waitFor(key: string, what: string): number {
    const now = this.clock.now();
    const known = this.waits.get(key);
    if (known?.what === what) return now - known.since;
    this.waits.set(key, { what, since: now });
    return 0;
  }

  /** They are cached briefly, as a burst may have thousands of nodes and pods. */
  private pendingPods(): PendingPods {
    const { cluster, clock } = this;
    if (this.pending && clock.now() < this.pending.at + PENDING_MAX_AGE_MS) return this.pending;
    const unbound = cluster.unboundPods();
    const byReservation = new Map<string, PodRecord[]>();
    for (const record of unbound)
      for (const value of record.reservations) memo(byReservation, value, () => []).push(record);
    const pods = unbound.flatMap(({ unschedulable, pod }) =>
      unschedulable && pod.owner?.kind !== "DaemonSet" ? pod : [],
    );
    const unsteered = pods.filter(({ id }) => {
      const nomination = cluster.nominations.of(id);
      return !nomination || !isSteerable(nomination);
    });
    const shapesOf = (some: typeof pods): PodShape[] => [...new Set(some.map(({ shape }) => shape))];
    this.pending = {
      at: clock.now(),
      all: shapesOf(pods),
      unsteered: shapesOf(unsteered),
      byDaemonNode: groupBy(unbound, ({ daemonNode }) => daemonNode),
      byReservation,
    };
    return this.pending;
  }
}

/** Whether the startup hold is the only thing that keeps a pod of this shape off the node. */
function isHeldBackFrom(node: NodeRecord, shape: PodShape): boolean {
  return (
    !blockingTaint(shape.tolerations, otherTaints(node)) &&
    !tolerates(shape.tolerations, HOLD_TAINT) &&
    !lacking(shape.requests, node.allocatable) &&
    wantsNode(shape, withLabel(node.metadata.labels, NODE_NAME_FIELD, node.metadata.name))
  );
}
