import type { PodRecord } from "../../api/pod/record.js";
import { karpenterPoolFor } from "../../decide/karpenter-pools.js";
import type { Demand } from "../../decide/provision.js";
import type { Pod } from "../../model/pod.js";
import { isDeleting } from "../capacity-provider.js";
import type { RunSettings } from "../settings.js";
import type { Cluster } from "../state/cluster.js";
import { isDrained } from "../termination/waves.js";

interface DemandDeps {
  readonly settings: RunSettings;
  readonly cluster: Cluster;
}

/** A pod that the scheduler has given up on. One that is preempting others has its node already. */
export function needsNode({ unschedulable, nominatedNodeName, gated, metadata, pod }: PodRecord): boolean {
  const isPending = pod.nodeName === undefined && !gated && !metadata.deletionTimestamp;
  return isPending && unschedulable && !nominatedNodeName && pod.owner?.kind !== "DaemonSet";
}

/** A gang's scheduler may hold its pods back until there is room for them all, and never mark one unschedulable. */
export function waitsInGang(
  cluster: Pick<Cluster, "podGroupOf">,
  { pod, gated, nominatedNodeName }: PodRecord,
): boolean {
  return (
    pod.nodeName === undefined && !gated && !nominatedNodeName && (cluster.podGroupOf(pod)?.spec.minMember ?? 0) > 1
  );
}

/** The input for a plan, or undefined if no pod needs a node. */
export function demandOf(deps: DemandDeps, isDue: (pod: Pod) => boolean = () => true): Demand | undefined {
  const pods = podsToPlace(deps).filter(isDue);
  return pods.length > 0 ? { snapshot: deps.cluster.snapshot(), pods, settings: deps.settings.plan } : undefined;
}

/** Whether a pod can be in a plan before the scheduler has tried it. */
export function mayJoin({ untried, pod, claims }: PodRecord): boolean {
  return untried && claims.length === 0 && pod.owner?.kind !== "DaemonSet";
}

/**
 * The scheduler tries a few hundred pods a second, and one plan for a whole burst is cheaper than one for each part.
 * So the pods that it has yet to try join those that it has failed, unless they might preempt or wait for a volume.
 */
function withUntried(cluster: Cluster, unbound: readonly PodRecord[]): PodRecord[] {
  const failed = unbound.filter(needsNode).reduce((top, { pod }) => Math.max(top, pod.shape.priority), -Infinity);
  const joins = (record: PodRecord): boolean => mayJoin(record) && record.pod.shape.priority <= failed;
  return unbound.filter((record) => needsNode(record) || joins(record) || waitsInGang(cluster, record));
}

/**
 * The pods to plan for: pending pods, pods of nodes that are being deleted, and virtual pods such as a
 * CapacityBuffer's. Pods that are nominated already are left out.
 */
export function podsToPlace({ cluster, settings }: DemandDeps): Pod[] {
  const displaced = cluster
    .stateNodes()
    .filter((stateNode) => stateNode.provider && isDeleting(stateNode))
    .flatMap(({ name }) => cluster.podsOn(name))
    .filter(
      (record) => isDrained(record) && record.pod.owner?.kind !== "DaemonSet" && !record.metadata.deletionTimestamp,
    );
  const deferrals = [...cluster.deferrals];
  const isDue = ({ pod }: PodRecord): boolean => !deferrals.some((defers) => defers(pod));
  const real = [...withUntried(cluster, cluster.unboundPods().filter(isDue)), ...displaced]
    .filter(({ pod }) => pod.shape.priority >= settings.priorityCutoff && !cluster.nominations.of(pod.id))
    .map((record) => cluster.podOf(record));
  const pods = [...real, ...[...cluster.extraPods].flatMap((extra) => extra())];
  const karpenterPools = cluster.karpenterPools();
  return pods.filter((pod) => !karpenterPoolFor(karpenterPools, pod) && !cluster.waitingGangs.has(pod.group ?? ""));
}
