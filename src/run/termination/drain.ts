import { toBudget } from "../../api/budget.js";
import type { PodRecord } from "../../api/pod/record.js";
import { doNotDisruptBlocker } from "../../decide/disruption/blockers.js";
import { backoffMs } from "../../host/backoff.js";
import { ApiError, hasStatus } from "../../kube/api.js";
import { NODE, POD } from "../../kube/kinds.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { guards, type PodDisruptionBudget } from "../../model/snapshot.js";
import { DISRUPTED_TAINT, withTaints } from "../../model/taint.js";
import { editNode } from "../edit.js";
import type { Cluster } from "../state/cluster.js";
import { readPodsOn } from "../state/uncached.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { claimEviction, lastReplicaDeadline, releaseEviction } from "./last-replica.js";
import { givesWay } from "./right-of-way.js";
import { firstWave, remaining } from "./waves.js";

export interface DrainDeps extends Uses<"kube" | "clock" | "signal" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
}

export const LOAD_BALANCER_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";

const EVICTION_BACKOFF = { baseMs: SECOND / 2, maxMs: 30 * SECOND };
/** Only an edit cures an overlap, and that is seen at once. */
const OVERLAP_BACKOFF = { baseMs: MINUTE, maxMs: 10 * MINUTE };

export interface DrainOptions {
  /** When the node ends, whatever is on it. Each pod is deleted its own grace period before, past any budget. */
  readonly deadline?: number;
  /** The pods to evict and wait for, where they are not Karpenter's choice. */
  readonly evicts?: (record: PodRecord) => boolean;
  /** Hears of each eviction that is tried. */
  readonly observe?: (record: PodRecord, evicted: boolean) => void;
}

export interface DrainProgress {
  readonly stage: "pods" | "volumes" | "done";
  /** Says what the drain is waiting for. */
  readonly message: string;
  /** Some pod could not be evicted. */
  readonly blocked?: boolean;
}

/** Takes a drain as far as it can go now. Call it again until it is done. */
export async function drain(
  deps: DrainDeps,
  nodeName: string,
  { deadline = Infinity, evicts, observe }: DrainOptions = {},
): Promise<DrainProgress> {
  const { cluster, clock } = deps;
  await editNode(deps, nodeName, ({ taints }) => ({
    taints: withTaints(taints, [DISRUPTED_TAINT]),
    labels: { [LOAD_BALANCER_LABEL]: "karpenter" },
  }));
  await deleteOverdue(deps, remaining(cluster.podsOn(nodeName), clock.now(), evicts), deadline);
  if (clock.now() >= deadline) return { stage: "done", message: "" };

  const pods = remaining(cluster.podsOn(nodeName), clock.now(), evicts);
  const wave = firstWave(pods);
  // Detaching a volume takes its CSI driver's pod, so DaemonSet pods stay until that is done.
  const volumes = wave.every(({ pod }) => pod.owner?.kind === "DaemonSet") ? lingeringVolumes(cluster, nodeName) : [];
  if (volumes.length > 0) {
    return report(deps, nodeName, "AwaitingVolumeDetachment", {
      stage: "volumes",
      message: `Waiting for volumes to detach: ${volumes.join(", ")}`,
    });
  }
  if (pods.length === 0 && remaining(await readPodsOn(deps, [nodeName]), clock.now(), evicts).length === 0)
    return { stage: "done", message: "" };
  const [obstacle] = await evictAll(
    deps,
    wave,
    observe,
    clock.now() < lastReplicaDeadline(cluster.nodes.get(nodeName)),
  );
  const progress: DrainProgress = { stage: "pods", message: obstacle ?? "Waiting for pods to end" };
  return obstacle ? report(deps, nodeName, "FailedDraining", { ...progress, blocked: true }) : progress;
}

/** Gives what stood in the way of those that stay. */
async function evictAll(
  deps: DrainDeps,
  wave: readonly PodRecord[],
  observe: DrainOptions["observe"],
  sparesLastReplica: boolean,
): Promise<string[]> {
  const { cluster, clock, steering } = deps;
  const pods = wave.filter(({ metadata }) => !metadata.deletionTimestamp);
  const budgets = pods.length > 0 ? [...cluster.budgets.values()].map((budget) => toBudget(budget)) : [];
  const obstacles: string[] = [];
  let reserved = false;
  for (const record of pods) {
    const { pod } = record;
    const blocker = doNotDisruptBlocker(pod, clock.now());
    const covering = budgets.filter((budget) => guards(budget, pod.shape));
    // A pod whose PodDisruptionBudget blocks it for hours must not keep other nodes reserved all that time.
    if (
      !blocker &&
      !reserved &&
      cluster.nominations.of(pod.id) &&
      covering.length <= 1 &&
      covering.every(({ disruptionsAllowed }) => disruptionsAllowed > 0)
    ) {
      await steering.reserveDestinations();
      reserved = true;
    }
    if (!blocker && sparesLastReplica && givesWay(cluster, record, wave)) continue;
    const isLast = !blocker && !claimEviction(cluster, record, clock.now()) && sparesLastReplica;
    if (isLast) {
      obstacles.push(`Can't drain yet, since pod ${pod.id} is the last ready replica, and others are on their way`);
      continue;
    }
    const obstacle = blocker?.message ?? (await evictUnlessRefused(deps, record, covering));
    if (obstacle) releaseEviction(cluster, record);
    observe?.(record, !obstacle);
    if (obstacle) obstacles.push(`Can't drain, since ${obstacle}`);
  }
  return obstacles;
}

interface RefusedEviction {
  readonly message: string;
  /** The state of the pod's budgets at the time. */
  readonly budgets: string;
  readonly count: number;
  readonly retryAt: number;
}

/** A pod's record is replaced whenever the pod changes, which forgets its refusal. */
const refusals = new WeakMap<PodRecord, RefusedEviction>();

/** An eviction that was refused is tried again once the pod or its budgets change, and otherwise ever less often. */
async function evictUnlessRefused(
  deps: DrainDeps,
  record: PodRecord,
  covering: readonly PodDisruptionBudget[],
): Promise<string | undefined> {
  const budgets = JSON.stringify(covering);
  const known = refusals.get(record);
  const last = known?.budgets === budgets ? known : undefined;
  if (last && deps.clock.now() < last.retryAt) return last.message;
  const message = await evict(deps, record, covering);
  if (message === undefined) return undefined;
  const count = (last?.count ?? 0) + 1;
  const retryAt = deps.clock.now() + backoffMs(count, covering.length > 1 ? OVERLAP_BACKOFF : EVICTION_BACKOFF);
  refusals.set(record, { message, budgets, count, retryAt });
  return message;
}

async function evict(
  { kube, events, metrics, signal }: DrainDeps,
  { pod, metadata }: PodRecord,
  budgets: readonly PodDisruptionBudget[],
): Promise<string | undefined> {
  try {
    await kube.evict(metadata);
    metrics.count("karpenter_nodes_eviction_requests_total", { code: "200" });
    events.record({
      kind: POD,
      object: metadata,
      type: "Normal",
      reason: "Evicted",
      message: "Evicted, since its node is being removed",
    });
    return undefined;
  } catch (error) {
    if (signal.aborted) throw error;
    if (error instanceof ApiError)
      metrics.count("karpenter_nodes_eviction_requests_total", { code: `${error.status}` });
    const names = budgets.map(({ id }) => id).join(", ");
    if (budgets.length > 1 && hasStatus(error, 500))
      return `pod ${pod.id} is under more than one PodDisruptionBudget (${names}), and Kubernetes evicts no such pod`;
    return names && hasStatus(error, 429)
      ? `PodDisruptionBudget ${names} allows no eviction of pod ${pod.id}`
      : `the eviction of pod ${pod.id} failed: ${messageOf(error)}`;
  }
}

async function deleteOverdue(
  { kube, clock, events }: DrainDeps,
  pods: readonly PodRecord[],
  deadline: number,
): Promise<void> {
  for (const { pod, metadata, terminationGracePeriodSeconds } of pods) {
    const leftMs = deadline - clock.now();
    if (leftMs > terminationGracePeriodSeconds * SECOND || (pod.deletedAt ?? Infinity) <= deadline + 2 * SECOND)
      continue;
    const gracePeriodSeconds = Math.max(Math.floor(leftMs / SECOND), 1);
    await kube.delete(POD, metadata, { gracePeriodSeconds });
    const message = `Deleted with ${gracePeriodSeconds}s of grace, since its node's terminationGracePeriod is running out`;
    events.record({ kind: POD, object: metadata, type: "Normal", reason: "Disrupted", message });
  }
}

function report(
  { cluster, events }: DrainDeps,
  nodeName: string,
  reason: string,
  progress: DrainProgress,
): DrainProgress {
  const object = cluster.nodes.get(nodeName)?.metadata;
  const type = progress.stage === "pods" ? "Warning" : "Normal";
  if (object) events.record({ kind: NODE, object, type, reason, message: progress.message });
  return progress;
}

/** The PersistentVolumes that are attached to a node and that no pod on it uses any more. */
function lingeringVolumes(cluster: Cluster, nodeName: string): string[] {
  const attached = cluster.attachments.byIndex("node", nodeName).flatMap(({ volume }) => volume ?? []);
  const inUse = cluster
    .podsOn(nodeName)
    .flatMap(({ claims, pod }) =>
      claims.map(({ name }) => cluster.volumeClaims.get(`${pod.shape.namespace}/${name}`)?.volumeName),
    );
  return attached.filter((volume) => !inUse.includes(volume));
}
