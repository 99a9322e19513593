/**
 * A circuit breaker for launches. If the nodes that are launched for a pod stay unused, whatever the cause, the pod is
 * left out of plans for a growing time, so it gets at most six launches in an hour. The scheduler can still bind it
 * meanwhile.
 */
import { afterFailure, forgetOld, type Streak } from "../../host/backoff.js";
import type { KubeObject } from "../../kube/api.js";
import { type Condition, findCondition } from "../../kube/conditions.js";
import { POD } from "../../kube/kinds.js";
import { formatDuration, HOUR, MINUTE } from "../../model/duration.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Plan } from "../../model/plan.js";
import { belongsToNode, type PodShape } from "../../model/pod.js";
import type { Cluster } from "../state/cluster.js";
import type { Stranding } from "../steering/reservations.js";
import type { Uses } from "../uses.js";

interface LaunchBackoffDeps extends Uses<"kube" | "clock" | "log" | "events" | "metrics"> {
  readonly cluster: Cluster;
}

/** The first failures cost no wait, since they are how a wrong prediction is found and corrected. */
const FREE_FAILURES = 2;
const BACKOFF = { baseMs: 5 * MINUTE, maxMs: 30 * MINUTE, freeFailures: FREE_FAILURES, forgetMs: 2 * HOUR };
const QUOTE_MAX_AGE_MS = MINUTE;

export class LaunchBackoff {
  /** Each pod's launches that stayed unused, by pod id. */
  private readonly streaks = new Map<string, Streak>();
  /** By the id of a pod that isn't in the API server, such as a buffer's: the node that was last bought for it. */
  private readonly lastBought = new Map<string, string>();
  /** Replicas are refused for one reason, so it is read once for them all. */
  private readonly quotes = new WeakMap<PodShape, { at: number; text?: Promise<string> }>();

  constructor(private readonly deps: LaunchBackoffDeps) {
    const { cluster, metrics } = deps;
    cluster.pods.subscribe((id, record, previous) => {
      if (record?.metadata.uid !== previous?.metadata.uid || record?.pod.nodeName !== previous?.pod.nodeName)
        this.streaks.delete(id);
    });
    metrics.gauge("dovetail_pods_in_launch_backoff", () => [
      [{}, [...this.streaks.values()].filter(({ failures }) => failures > FREE_FAILURES).length],
    ]);
  }

  isBackingOff(podId: string): boolean {
    return this.deps.clock.now() < (this.streaks.get(podId)?.until ?? 0);
  }

  nextEndAfter(time: number): number {
    let next = Infinity;
    for (const { until } of this.streaks.values()) if (until > time) next = Math.min(next, until);
    return next;
  }

  stranded(stranding: Stranding): void {
    const waitMs = stranding.isUnused ? this.fail(stranding.pod.id) : 0;
    if (waitMs > 0 || stranding.cause === "refused") void this.report(stranding, waitMs);
  }

  /**
   * Returns the plan without the nodes that would serve only pods in backoff. A virtual pod, such as a CapacityBuffer's,
   * is never bound, so its launch counts as failed when a plan wants another node while the last one stands empty.
   */
  review(plan: Plan): Plan {
    const { cluster, clock, log } = this.deps;
    forgetOld(this.streaks, clock.now(), BACKOFF);
    const planned = new Set(plan.existingNodes.map(({ name }) => name));
    for (const id of plan.existingNodes.flatMap(({ pods }) => pods)) {
      if (this.isVirtual(id) && this.hasJoined(this.lastBought.get(id))) this.streaks.delete(id);
    }
    for (const id of plan.nodes.flatMap(({ pods }) => pods)) {
      const last = cluster.stateNode(this.lastBought.get(id) ?? "");
      if (!last?.node || planned.has(last.name) || cluster.isLeaving(last.key)) continue;
      if (cluster.podsOn(last.name).some(({ pod }) => !belongsToNode(pod))) continue;
      this.lastBought.delete(id);
      if (this.fail(id) > 0) log.warn({ pod: id, node: last.name }, "nodes that were bought as headroom can't hold it");
    }
    for (const [id, key] of this.lastBought) if (!cluster.stateNode(key)) this.lastBought.delete(id);
    const nodes = plan.nodes.filter(({ pods }) => pods.length === 0 || !pods.every((id) => this.isBackingOff(id)));
    return nodes.length === plan.nodes.length ? plan : { ...plan, nodes };
  }

  bought(podIds: readonly string[], key: string): void {
    for (const id of podIds) if (this.isVirtual(id)) this.lastBought.set(id, key);
  }

  private isVirtual(id: string): boolean {
    return !this.deps.cluster.pods.get(id);
  }

  private hasJoined(key = ""): boolean {
    const { cluster } = this.deps;
    const stateNode = cluster.stateNode(key);
    return stateNode !== undefined && cluster.describe(stateNode).phase === "running";
  }

  /** Gives the time that the pod now waits. */
  private fail(id: string): number {
    const streak = afterFailure(this.streaks.get(id), this.deps.clock.now(), BACKOFF);
    this.streaks.set(id, streak);
    return streak.until - streak.failedAt;
  }

  private async report({ pod, node, cause }: Stranding, waitMs: number): Promise<void> {
    const { cluster, events, log } = this.deps;
    const object = cluster.pods.get(pod.id)?.metadata;
    if (!object) return;
    const where = `${node.name} (${node.labels[INSTANCE_TYPE] ?? "of an unknown type"})`;
    const outcome = cause === "refused" ? "and it was not bound there" : "which turned out to be other than planned";
    const prediction = `Dovetail expected the pod to run on ${where}, ${outcome}.`;
    const quote = `The scheduler says: ${await this.quote(pod.shape, object)}`;
    if (waitMs === 0) {
      const message = `${prediction} ${quote}`;
      return events.record({ kind: POD, object, type: "Warning", reason: "NotScheduledAsPlanned", message });
    }
    const wait = formatDuration(waitMs);
    const message = `No node is launched for this pod for ${wait}, since its last ones stayed unused. ${prediction} ${quote}`;
    events.record({ kind: POD, object, type: "Warning", reason: "LaunchBackoff", message });
    log.warn({ pod: pod.id, node: node.name, wait }, "backing off launches for a pod whose nodes stay unused");
  }

  /** Reads the scheduler's reason from the pod in the API server, since the caches keep no messages. */
  private quote(shape: PodShape, address: KubeObject["metadata"]): Promise<string> {
    const { kube, clock } = this.deps;
    const known = memo(this.quotes, shape, () => ({ at: 0 }));
    if (known.text && clock.now() < known.at + QUOTE_MAX_AGE_MS) return known.text;
    known.at = clock.now();
    known.text = kube.get<KubeObject & { status?: { conditions?: Condition[] } }>(POD, address).then(
      (stored) => findCondition(stored?.status?.conditions, "PodScheduled")?.message || "nothing",
      () => "(the pod could not be read)",
    );
    return known.text;
  }
}
