import type { PodRecord } from "../../api/pod/record.js";
import { hasStatus } from "../../kube/api.js";
import { POD } from "../../kube/kinds.js";
import type { WorkQueue } from "../../kube/queue.js";
import { MINUTE } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { groupBy } from "../../model/group-by.js";
import { claimPlanOf } from "../lifecycle/annotations.js";
import { type LoopDeps, workOn } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { reservationOf, reservedTaint } from "./marks.js";
import { isSteerable, type Nomination } from "./nominations.js";
import { NodeReservations, type Stranding } from "./reservations.js";

interface SteeringDeps extends LoopDeps, Uses<"kube" | "settings"> {
  readonly cluster: Cluster;
}

/** How long steering stays off after the API server has forbidden it to patch pods. */
const RETRY_DENIED_MS = 10 * MINUTE;

/**
 * Steering leads kube-scheduler to bind each pod to the node that it was planned onto. Left alone, the scheduler would
 * fill new nodes in the order that they come up, and some pods of a tightly packed plan would be left with no room.
 *
 * Each planned pod is nominated to its node. The node gets a reserved taint and the pod a matching toleration, until
 * the pod is bound or its nomination lapses. Nominations are kept even where steering is off, so that no pod gets two
 * nodes.
 */
export class Steering {
  private readonly reservations: NodeReservations;
  private readonly nodeQueue: WorkQueue;
  private readonly podQueue: WorkQueue;
  private deniedUntil = 0;
  private deferral?: Promise<unknown>;

  constructor(private readonly deps: SteeringDeps) {
    this.reservations = new NodeReservations(deps, {
      enabled: () => this.enabled,
      tolerate: ({ pod }) => this.podQueue.add(pod.id),
    });
    this.nodeQueue = workOn(deps, "steering.node", (key) => this.reservations.reconcile(key), { concurrency: 16 });
    this.podQueue = workOn(deps, "steering.pod", (id) => this.tolerate(id), { concurrency: 8 });
  }

  get enabled(): boolean {
    return this.deps.settings.steering && this.deps.clock.now() >= this.deniedUntil;
  }

  /** Puts off patching pods until `done` resolves, so that more urgent writes go first. */
  deferUntil(done: Promise<unknown>): void {
    this.deferral = done;
  }

  /** Calls `listener` for each stranded pod: one whose nomination lapses after its node has joined. */
  onStranded(listener: (stranding: Stranding) => void): void {
    this.reservations.listeners.add(listener);
  }

  /** Recovers the last leader's nominations synchronously, and then runs until this leader's term ends. */
  run(): Promise<unknown> {
    const { cluster, signal } = this.deps;
    for (const [key, podIds] of recoverNominations(cluster)) this.assign(podIds, key);
    for (const { key } of cluster.stateNodes()) this.nodeQueue.add(key);
    cluster.pods.subscribe((id, record, previous) => this.onPodChange(id, record, previous));
    cluster.nodes.subscribe((name) => this.enqueueNode(name));
    cluster.claims.subscribe((name) => this.enqueueNode(name));
    return Promise.all([this.nodeQueue.run(signal), this.podQueue.run(signal)]);
  }

  /**
   * Nominates the pods to a node. For a pod whose own node is leaving, the nomination is for the pod that will replace
   * it.
   */
  assign(podIds: Iterable<string>, nodeName: string): void {
    const { cluster } = this.deps;
    const stateNode = cluster.stateNode(nodeName);
    if (!stateNode) return;
    for (const id of podIds) {
      const record = cluster.pods.get(id);
      if (!record || record.finished || record.metadata.deletionTimestamp) continue;
      const from = record.pod.nodeName;
      if (from === undefined || cluster.isLeaving(from)) this.nominate(record, stateNode.key, from);
    }
  }

  /** The name of the node that the pod, or the pod that will replace it, is nominated to. */
  nominatedNodeOf(podId: string): string | undefined {
    const { cluster } = this.deps;
    const nomination = cluster.nominations.of(podId);
    return nomination && cluster.stateNode(nomination.to)?.name;
  }

  /**
   * Reserves, for the next 30 s, every node that evicted pods are to move to. Call it before each eviction or surge.
   */
  async reserveDestinations(): Promise<void> {
    const { nominations } = this.deps.cluster;
    const awaiting = nominations
      .destinations()
      .filter((key) => nominations.on(key).some(({ from }) => from !== undefined));
    // Steering only saves money, so a failure to reserve a node must not stop a drain.
    await Promise.allSettled(awaiting.map((key) => this.reservations.reserve(key)));
  }

  private nominate(record: PodRecord, to: string, from?: string): void {
    const { cluster, clock } = this.deps;
    cluster.nominations.add({ pod: cluster.podOf(record), uid: record.metadata.uid, to, from, since: clock.now() });
    this.nodeQueue.add(to);
  }

  private enqueueNode(name: string): void {
    this.nodeQueue.add(this.deps.cluster.stateNode(name)?.key ?? name);
  }

  private onPodChange(id: string, record: PodRecord | undefined, previous: PodRecord | undefined): void {
    const { nominations } = this.deps.cluster;
    const nodeName = record?.pod.nodeName;
    if (record?.pod.owner?.kind === "DaemonSet") {
      if (nodeName && !previous?.pod.nodeName) this.enqueueNode(nodeName);
      return;
    }
    if (record && record.metadata.uid !== previous?.metadata.uid) this.inherit(record);
    const nomination = nominations.of(id);
    if (!nomination || nomination.from !== undefined) return;
    if (nodeName) this.onBound(nomination, nodeName);
    else if (!record || record.finished || record.metadata.deletionTimestamp) this.release(nomination);
  }

  /**
   * A new pod inherits a nomination: that of the pod of the same name, else that of an evicted pod of the same owner,
   * else that of one which is about to be evicted.
   */
  private inherit(record: PodRecord): void {
    const { nominations, pods } = this.deps.cluster;
    const evicted = ({ pod }: Nomination): boolean => {
      const old = pods.get(pod.id);
      return !old || old.metadata.deletionTimestamp !== undefined;
    };
    const siblings = record.pod.owner?.kind === "StatefulSet" ? [] : nominations.leftBySiblingsOf(record.pod);
    const nomination = nominations.of(record.pod.id) ?? siblings.find(evicted) ?? siblings[0];
    if (!nomination) return;
    this.release(nomination);
    if (nomination.from !== undefined) this.nominate(record, nomination.to);
  }

  /** Ends the nomination of a pod that was bound. If it took the room of an identical pod, the two swap nodes. */
  private onBound(nomination: Nomination, nodeName: string): void {
    const { cluster, metrics } = this.deps;
    const key = cluster.stateNode(nodeName)?.key ?? nodeName;
    this.release(nomination);
    this.reservations.noteProgress();
    metrics.count("dovetail_steered_pods_total", { outcome: key === nomination.to ? "planned" : "elsewhere" });
    // Pods that share a node's DRA devices get their tolerations one by one, so the next may now be due.
    if (nomination.pod.shape.deviceClaims) this.nodeQueue.add(key);
    if (key === nomination.to) return;
    const twin = cluster.nominations.on(key).find(({ pod }) => pod.shape === nomination.pod.shape);
    if (twin) cluster.nominations.add({ ...twin, to: nomination.to });
    this.nodeQueue.add(key);
  }

  private release(nomination: Nomination): void {
    const { nominations } = this.deps.cluster;
    nominations.delete(nomination);
    if (nominations.on(nomination.to).length === 0) this.nodeQueue.add(nomination.to);
  }

  /** Patches a nominated pod with the toleration for its node's reserved taint. */
  private async tolerate(id: string): Promise<undefined> {
    const { cluster, kube, clock, log } = this.deps;
    await this.deferral;
    const nomination = cluster.nominations.of(id);
    const record = cluster.pods.get(id);
    if (!nomination || !record || !this.enabled || nomination.from !== undefined || !isSteerable(nomination)) return;
    if (record.reservations.includes(reservationOf(nomination.to))) return;
    const toleration = { ...reservedTaint(nomination.to), operator: "Equal" };
    const hasAny = record.pod.shape.tolerations.length + record.reservations.length > 0;
    const add = hasAny
      ? { path: "/spec/tolerations/-", value: toleration }
      : { path: "/spec/tolerations", value: [toleration] };
    try {
      await kube.patch(POD, record.metadata, [{ op: "add", ...add }]);
      this.reservations.noteToleration();
    } catch (error) {
      nomination.patchFailed = true;
      if (!hasStatus(error, 400, 403, 404, 422)) throw error;
      nomination.unsteerable = true;
      if (hasStatus(error, 403) && /cannot patch/.test(messageOf(error)) && this.enabled) {
        const level = this.deniedUntil === 0 ? "warn" : "debug";
        this.deniedUntil = clock.now() + RETRY_DENIED_MS;
        log[level]({ error: messageOf(error) }, "may not patch pods, so they are not steered for now");
      } else log.debug({ pod: id, error: messageOf(error) }, "could not steer a pod");
    }
    if (cluster.stateNode(nomination.to)?.node) this.nodeQueue.addAfter(nomination.to, 100);
  }
}

/**
 * The pods that an earlier leader nominated, by node key. They are read from the plans on NodeClaims and from the pods'
 * tolerations.
 */
function recoverNominations(cluster: Cluster): Map<string, string[]> {
  const nominations = new Map<string, string>();
  const created = (time = ""): number => Date.parse(time) || 0;
  const claims = [...cluster.claims.values()].sort(
    (a, b) => created(a.metadata.creationTimestamp) - created(b.metadata.creationTimestamp),
  );
  const planned = new Set<string>();
  for (const claim of claims) {
    for (const id of claim.metadata.deletionTimestamp ? [] : (claimPlanOf(claim)?.pods ?? [])) {
      nominations.set(id, claim.metadata.name);
      planned.add(id);
    }
  }
  const keys = new Map(cluster.stateNodes().map(({ key }) => [reservationOf(key), key]));
  for (const { pod, reservations } of cluster.unboundPods()) {
    const key = keys.get(reservations.at(-1) ?? "");
    // A NodeClaim's plan that the pod has no toleration for yet is newer than the tolerations that it has.
    const superseded = planned.has(pod.id) && !reservations.includes(reservationOf(nominations.get(pod.id) ?? ""));
    if (key && !superseded) nominations.set(pod.id, key);
  }
  const byNode = groupBy(nominations, ([, key]) => key);
  return new Map([...byNode].map(([key, entries]) => [key, entries.map(([id]) => id)]));
}
