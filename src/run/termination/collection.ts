import type { PodRecord } from "../../api/pod/record.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { TERMINATION_FINALIZER } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { Cloud, Instance } from "../../cloud/cloud.js";
import { isOfAnotherCluster } from "../../cloud/foreign-instance.js";
import { hasFinalizer } from "../../kube/finalizers.js";
import { NAMESPACE, NODE } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { groupBy } from "../../model/group-by.js";
import { CAPACITY_TYPE } from "../../model/labels.js";
import { reportsReady } from "../../model/node.js";
import { belongsToNode } from "../../model/pod.js";
import { editNode } from "../edit.js";
import { clusterUidOf, SYSTEM_NAMESPACE } from "../identity.js";
import { deleteClaim } from "../lifecycle/delete-claim.js";
import { type LoopDeps, repeat } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import { joinedInstances } from "../state/uncached.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { drain } from "./drain.js";
import { holdsUntagged, judgeOrphans, type OrphanVerdict, unclaimed, VERDICT_TEXT } from "./orphans.js";
import { isDrained, remaining } from "./waves.js";

interface CollectionDeps extends LoopDeps, Uses<"kube" | "events"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly cloud: Cloud;
}

const INTERVAL_MS = 2 * MINUTE;

/** Ends instances that have no claim, and deletes claims whose instance is gone. Any doubt stops either. */
export function garbageCollection(deps: CollectionDeps): Promise<void> {
  const collector = new Collector(deps);
  return repeat(deps, "garbagecollection", INTERVAL_MS, () => collector.collect());
}

class Collector {
  /** For instances whose age the cloud doesn't give. */
  private firstSeen = new Map<string, number>();
  /** By the uid of a claim, when a listing first lacked its instance. */
  private missingSince = new Map<string | undefined, number>();

  private readonly startedAt: number;
  private adopted = false;
  /** The instances that the last pass left running, by the reason. */
  private kept = new Map<OrphanVerdict | undefined, Instance[]>();

  constructor(private readonly deps: CollectionDeps) {
    this.startedAt = deps.clock.now();
    deps.metrics.gauge("dovetail_uncollected_instances", () =>
      [...this.kept].map(([reason = "", { length }]) => [{ reason }, length]),
    );
  }

  async collect(): Promise<void> {
    const { cloud, cluster, clock } = this.deps;
    // A claim that was launched while the listing was read may be missing from it.
    const launched = [...cluster.claims.values()].filter(({ status }) => status?.providerID);
    const instances = await cloud.list();
    if (cluster.problem) return;
    const now = clock.now();
    this.firstSeen = new Map(instances.map(({ providerId }) => [providerId, this.firstSeen.get(providerId) ?? now]));
    this.adopted ||= holdsUntagged(instances, launched);
    await this.sweepInstances(instances);
    const ours = instances.filter((instance) => !isOfAnotherCluster(instance, clusterUidOf(cluster)));
    await this.sweepClaims(launched, new Map(ours.map((instance) => [instance.providerId, instance])));
  }

  private async sweepInstances(instances: readonly Instance[]): Promise<void> {
    const { cloud, cluster, clock, kube, log } = this.deps;
    const isOld = ({ providerId, launchedAt = this.firstSeen.get(providerId) ?? Infinity }: Instance): boolean =>
      clock.now() >= launchedAt + cloud.collectAfterMs;
    const old = instances.filter((instance) => instance.state !== "terminating" && isOld(instance));
    const suspects = unclaimed(old, [...cluster.claims.values()]);
    const clusterUid = clusterUidOf(cluster);
    // Past the cache, which is stale in a leader that was paused and may be in any other.
    const orphans = suspects.length > 0 ? unclaimed(suspects, await listAll<NodeClaim>(kube, NODE_CLAIM_KIND)) : [];
    const hasNode = (providerId: string): boolean => cluster.nodes.byIndex("providerId", providerId).length > 0;
    const verdicts = judgeOrphans(orphans, { clusterUid, hasNode, adopted: this.adopted });
    this.kept = groupBy(orphans, (instance) => verdicts.get(instance));
    const collected = this.kept.get("collect") ?? [];
    this.kept.delete("collect");
    this.reportKept();
    // Otherwise a controller that keeps restarting would end its few instances each time.
    if (clock.now() < this.startedAt + MINUTE) return;
    const joined = collected.every(({ providerId }) => hasNode(providerId)) ? undefined : await joinedInstances(kube);
    for (const { providerId } of collected) {
      if (!hasNode(providerId) && joined?.has(providerId)) continue;
      await this.end(providerId).catch((error) =>
        log.error({ providerId, error: messageOf(error) }, "could not collect an instance"),
      );
    }
  }

  private reportKept(): void {
    const { cluster, events, log } = this.deps;
    const object = cluster.namespaces.get(SYSTEM_NAMESPACE)?.metadata ?? { name: SYSTEM_NAMESPACE };
    for (const [verdict = "unproven", [first, ...others]] of this.kept) {
      if (verdict === "collect") continue;
      const more = others.length > 0 ? ` (and ${others.length} more)` : "";
      const message = `Left running: the instance ${first?.providerId}${more} ${VERDICT_TEXT[verdict]}`;
      const event = {
        type: "Warning",
        reason: "InstancesNotCollected",
        dedupeKey: verdict,
        dedupeMs: HOUR / 2,
      } as const;
      events.record({ kind: NAMESPACE, object, message, ...event });
      log.warn({ instances: others.length + 1, reason: verdict }, message);
    }
  }

  /** Deleting a Node that has our finalizer drains it first. Any other is drained from here, a step in each pass. */
  private async end(providerId: string): Promise<void> {
    const { cloud, cluster, kube, log, signal } = this.deps;
    const [node] = cluster.nodes.byIndex("providerId", providerId);
    if (signal.aborted || node?.metadata.deletionTimestamp) return;
    if (!node && this.hasStrandedPods()) return;
    log.warn({ providerId, node: node?.metadata.name }, "collecting an instance that has no NodeClaim");
    if (!node || !hasFinalizer(node.metadata, TERMINATION_FINALIZER)) {
      if (node && !(await this.vacate(node.metadata.name))) return;
      await cloud.terminate(providerId, clusterUidOf(cluster));
    }
    if (node) await kube.delete(NODE, node.metadata);
  }

  /** Returns true once the node runs only its own DaemonSet and static pods. */
  private async vacate(name: string): Promise<boolean> {
    return (await drain(this.deps, name, { evicts: isWorkloadPod })).stage === "done";
  }

  /**
   * A pod whose Node was deleted, or is not yet in the cache, may be running on any instance that has no Node.
   * Kubernetes deletes the pods of a deleted Node within about a minute.
   */
  private hasStrandedPods(): boolean {
    const { cluster, clock } = this.deps;
    const stranded = [...cluster.pods.values()].filter(
      ({ pod, finished }) => pod.nodeName && !finished && !cluster.nodes.get(pod.nodeName),
    );
    return remaining(stranded, clock.now(), isWorkloadPod).length > 0;
  }

  /** An instance counts as gone only if two listings lack it, neither is empty, and its node is not Ready. */
  private async sweepClaims(claims: readonly NodeClaim[], listed: ReadonlyMap<string, Instance>): Promise<void> {
    const { cluster, clock } = this.deps;
    const before = this.missingSince;
    this.missingSince = new Map();
    for (const claim of listed.size > 0 ? claims : []) {
      const { name, uid } = claim.metadata;
      const stateNode = cluster.stateNode(name);
      if (!stateNode?.claim || stateNode.claim.metadata.deletionTimestamp) continue;
      const instance = listed.get(claim.status?.providerID ?? "");
      const isReady = stateNode.node && reportsReady(stateNode.node);
      if (!instance && !isReady) this.missingSince.set(uid, before.get(uid) ?? clock.now());
      const isGone = clock.now() - (this.missingSince.get(uid) ?? Infinity) >= INTERVAL_MS;
      if (isGone || instance?.state === "failed") await deleteClaim(this.deps, claim, "garbage_collected");
      else if (instance) await this.relabel(claim, instance, stateNode.name);
    }
  }

  /** When its reservation ends, an instance runs on at the on-demand price. */
  private async relabel({ metadata }: NodeClaim, { capacityType }: Instance, nodeName: string): Promise<void> {
    if (metadata.labels?.[CAPACITY_TYPE] !== "reserved" || capacityType === "reserved") return;
    const reservation = Object.keys(metadata.labels).filter((key) => key.includes("/capacity-reservation-"));
    const labels = { ...Object.fromEntries(reservation.map((key) => [key, null])), [CAPACITY_TYPE]: capacityType };
    await editNode(this.deps, nodeName, () => ({ labels }));
    await this.deps.kube.patch(NODE_CLAIM_KIND, metadata, { metadata: { uid: metadata.uid, labels } });
  }
}

function isWorkloadPod(record: PodRecord): boolean {
  return isDrained(record) && !belongsToNode(record.pod);
}
