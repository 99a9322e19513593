import type { PodRecord } from "../../api/pod/record.js";
import type { Pod } from "../../model/pod.js";
import type { Context } from "../context.js";
import { isDeleting } from "../source.js";
import { isDrained } from "../termination/waves.js";

/** A pod that the scheduler has given up on. One that is preempting others has its node already. */
export function needsNode({ unschedulable, nominatedNodeName, gated, metadata, pod }: PodRecord): boolean {
  const isPending = pod.nodeName === undefined && !gated && !metadata.deletionTimestamp;
  return isPending && unschedulable && !nominatedNodeName && pod.owner?.kind !== "DaemonSet";
}

/** The pods that have no place: those that need a node, those of nodes that are being deleted, and the extra ones. */
export function podsToPlace({ cluster, settings }: Context): Pod[] {
  const displaced = cluster
    .members()
    .filter((member) => member.source && isDeleting(member))
    .flatMap(({ name }) => cluster.podsOn(name))
    .filter(
      (record) => isDrained(record) && record.pod.owner?.kind !== "DaemonSet" && !record.metadata.deletionTimestamp,
    );
  const real = [...cluster.unboundPods().filter(needsNode), ...displaced]
    .filter(({ pod }) => pod.shape.priority >= settings.priorityCutoff && !cluster.places.of(pod.id))
    .map((record) => cluster.podOf(record));
  return [...real, ...[...cluster.extraPods].flatMap((extra) => extra())];
}
