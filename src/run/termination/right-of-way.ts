/**
 * A move's destination can't always be reserved: a group's node that is in use never is. The scheduler might then give a
 * small pod the room that was meant for a larger one, for which a node would be bought again. So the larger goes first.
 */
import type { PodRecord } from "../../api/pod/record.js";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import type { Pod } from "../../model/pod.js";
import { amountOf } from "../../model/resources.js";
import type { Cluster } from "../state/cluster.js";
import { isReserved } from "../steering/marks.js";
import type { Nomination } from "../steering/nominations.js";
import { misfits } from "../steering/reservations.js";

/** Whether the pod should stay until a larger one has its place. `wave` has the pods that are being evicted with it. */
export function givesWay(cluster: Cluster, { pod }: PodRecord, wave: readonly PodRecord[]): boolean {
  const own = cluster.nominations.of(pod.id);
  if (!own || !cluster.nodes.get(pod.nodeName ?? "")?.metadata.annotations[MOVE_ANNOTATION]) return false;
  const isUnderWay = ({ from, pod: { id } }: Nomination): boolean =>
    from === undefined || wave.some((record) => record.pod.id === id);
  return cluster.nominations.destinations().some((key) => {
    const stateNode = cluster.stateNode(key);
    if (key === own.to || !stateNode?.node || isReserved(stateNode.node)) return false;
    const awaited = cluster.nominations.on(key);
    const larger = awaited.filter((other) => isLarger(other.pod, pod) && isUnderWay(other));
    if (larger.length === 0) return false;
    const displaced = misfits(cluster, stateNode, cluster.describe(stateNode), [own, ...awaited]);
    return !displaced.includes(own) && larger.some((other) => displaced.includes(other));
  });
}

/** A strict order, so that no two pods wait for each other. */
function isLarger(a: Pod, b: Pod): boolean {
  const excess = (resource: string): number =>
    amountOf(a.shape.requests, resource) - amountOf(b.shape.requests, resource);
  return (excess("cpu") || excess("memory")) > 0;
}
