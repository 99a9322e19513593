/** Keeps a drain from evicting a workload's last ready replica while others are on their way, PDB or not. */

import type { NodeRecord } from "../../api/node/record.js";
import type { PodRecord } from "../../api/pod/record.js";
import { isForOneNode } from "../../api/storage/resolve.js";
import { isLastReadyReplica } from "../../decide/disruption/blockers.js";
import type { Clock } from "../../host/clock.js";
import type { KubeApi } from "../../kube/api.js";
import { timestamp } from "../../kube/conditions.js";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { HOSTNAME } from "../../model/labels.js";
import { maySelect, type Pod, serviceKeyOf, togetherKeysOf } from "../../model/pod.js";
import { editNode } from "../edit.js";
import type { Cluster } from "../state/cluster.js";

/** An evicted pod's successor is in the cache by then. */
const SUCCESSOR_MS = 20 * SECOND;
/** How long a last ready replica stays on a node that must go in any case. A spot instance has two minutes. */
const WAIT_MS = { interrupted: MINUTE, deleted: 5 * MINUTE };
/** On a Node: when the cloud said that it would take the instance. */
const INTERRUPTED_ANNOTATION = "dovetail.sh/interrupted";

/**
 * Whether the pod may be evicted now. If so, it counts as evicted from this instant, so that no other drain takes the
 * replica that was to stay. Call `releaseEviction` if the eviction is then refused.
 */
export function claimEviction(cluster: Cluster, record: PodRecord, now: number): boolean {
  const [{ pods, evictions }, { pod, metadata }] = [cluster, record];
  const service = serviceKeyOf(pod);
  if (service === undefined || !pod.ready || blocksSuccessors(cluster, record)) return true;
  for (const [uid, { at }] of evictions) if (now > at + SUCCESSOR_MS) evictions.delete(uid);
  const others = pods.byIndex("service", service).filter((other) => other.metadata.uid !== metadata.uid);
  const staying = others.filter((other) => !other.metadata.deletionTimestamp && !evictions.has(other.metadata.uid));
  const awaitsSuccessor =
    staying.length === 0 &&
    // A StatefulSet makes the successor only once the pod is gone.
    ((pod.owner?.kind === "StatefulSet" && others.length > 0) ||
      [...evictions].some(([uid, each]) => each.service === service && uid !== metadata.uid));
  const replicas = staying.map((other) => other.pod);
  if (isLastReadyReplica(pod, replicas, awaitsSuccessor)) return false;
  evictions.set(metadata.uid, { service, at: now });
  return true;
}

export function releaseEviction({ evictions }: Cluster, { metadata }: PodRecord): void {
  evictions.delete(metadata.uid);
}

/** Until when a drain of the node waits for a last ready replica. One that Dovetail chose waits as long as it takes. */
export function lastReplicaDeadline(node: NodeRecord | undefined): number {
  const { annotations = {}, deletionTimestamp } = node?.metadata ?? {};
  const interruptedAt = annotations[INTERRUPTED_ANNOTATION];
  if (interruptedAt) return Date.parse(interruptedAt) + WAIT_MS.interrupted;
  return MOVE_ANNOTATION in annotations || !deletionTimestamp
    ? Infinity
    : Date.parse(deletionTimestamp) + WAIT_MS.deleted;
}

export function markInterrupted(deps: { kube: KubeApi; cluster: Cluster; clock: Clock }, name: string): Promise<void> {
  return editNode(deps, name, ({ metadata }) => ({
    annotations: {
      [INTERRUPTED_ANNOTATION]: metadata.annotations[INTERRUPTED_ANNOTATION] ?? timestamp(deps.clock.now()),
    },
  }));
}

/** Whether no successor can start elsewhere until the last of the replicas has left. */
function blocksSuccessors(cluster: Cluster, record: PodRecord): boolean {
  return sharesVolume(cluster, record) || leavesReplicas(cluster, record);
}

/** Whether its replicas have to be on its node, or in a zone or other domain that it is planned to leave. */
function leavesReplicas(cluster: Cluster, { pod }: PodRecord): boolean {
  const leavesDomain = togetherKeysOf(pod.shape).some((key) => {
    const destination = cluster.stateNode(cluster.nominations.of(pod.id)?.to ?? "");
    const [from, to] = [cluster.stateNode(pod.nodeName ?? ""), destination].map(
      (stateNode) => stateNode && cluster.describe(stateNode).labels[key],
    );
    return key === HOSTNAME || (destination !== undefined && from !== to);
  });
  return leavesDomain && !hasStayingPeer(cluster, pod);
}

/**
 * Whether a pod that meets this one's affinity is on a node that stays. The scheduler then binds successors only beside
 * such a pod, so evicting the last replica would free none of them.
 */
function hasStayingPeer(cluster: Cluster, { shape: { affinity } }: Pod): boolean {
  const isPeer = ({ pod: { shape, deletedAt } }: PodRecord): boolean =>
    deletedAt === undefined && affinity.every((term) => maySelect(term, shape));
  return [...cluster.nodes.keys()].some((name) => cluster.podsOn(name).some(isPeer) && !cluster.isLeaving(name));
}

/** Whether it shares a volume that attaches to one node. */
function sharesVolume({ pods, volumeClaims }: Cluster, { pod, claims }: PodRecord): boolean {
  return claims.some(({ name }) => {
    const id = `${pod.shape.namespace}/${name}`;
    const claim = volumeClaims.get(id);
    return claim && isForOneNode(claim) && pods.byIndex("claim", id).length > 1;
  });
}
