import { hasStatus } from "../kube/api.js";
import { WatchCache } from "../kube/cache.js";
import { type Condition, setCondition, timestamp } from "../kube/conditions.js";
import { addressOf } from "../kube/key.js";
import { POD } from "../kube/kinds.js";
import { WorkQueue } from "../kube/queue.js";
import type { Services } from "../kube/services.js";
import { SECOND } from "../model/duration.js";
import { isActive, isReady, type PodObject } from "./objects.js";

/** A bound pod that its kubelet has yet to bring up or finish off. Pods at rest take no memory. */
interface Chore {
  readonly uid?: string;
  readonly nodeName: string;
  readonly conditions?: readonly Condition[];
  readonly startTime?: string;
  readonly readyAfterMs: number;
  /** Set once it is being deleted. */
  readonly stopsAt?: number;
}

/**
 * Does for the pods of the nodes that are up what their kubelets would. A pod is Ready after its readiness probe's
 * initial delay, and a deleted one is gone after its preStop sleep, within its grace period.
 */
export async function runPods(services: Services, isUp: (node: string) => boolean, signal: AbortSignal): Promise<void> {
  const chores = new WatchCache<PodObject, Chore>(services, POD, {
    query: { fieldSelector: "spec.nodeName!=" },
    reduce: choreOf,
  });
  const queue = new WorkQueue(services, {
    name: "kubelet.pod",
    concurrency: 16,
    backoff: { baseMs: 100, maxMs: 5 * SECOND },
    async reconcile(key): Promise<number | undefined> {
      const chore = chores.get(key);
      if (!chore || !isUp(chore.nodeName)) return undefined;
      return serve(services, key, chore).catch((error) => {
        if (!hasStatus(error, 404, 409)) throw error;
        return undefined;
      });
    },
  });
  chores.subscribe((key, chore) => chore && queue.add(key));
  await Promise.all([chores.run(signal), queue.run(signal)]);
}

function choreOf(pod: PodObject): Chore | undefined {
  const { metadata, spec, status } = pod;
  if (!spec.nodeName || (!metadata.deletionTimestamp && (isReady(pod) || !isActive(pod)))) return undefined;
  const longest = (seconds: (number | undefined)[]): number => Math.max(...seconds.map((each) => each ?? 0)) * SECOND;
  const graceMs = (metadata.deletionGracePeriodSeconds ?? 0) * SECOND;
  const stopMs = longest(spec.containers.map(({ lifecycle }) => lifecycle?.preStop?.sleep?.seconds));
  return {
    uid: metadata.uid,
    nodeName: spec.nodeName,
    conditions: status?.conditions,
    startTime: status?.startTime,
    readyAfterMs: longest(spec.containers.map(({ readinessProbe }) => readinessProbe?.initialDelaySeconds)),
    stopsAt: metadata.deletionTimestamp
      ? Date.parse(metadata.deletionTimestamp) - Math.max(graceMs - stopMs, 0)
      : undefined,
  };
}

async function serve({ api, clock }: Services, key: string, chore: Chore): Promise<number | undefined> {
  const { uid, stopsAt, startTime = timestamp(clock.now()) } = chore;
  const now = clock.now();
  if (stopsAt !== undefined) {
    if (now < stopsAt) return stopsAt - now;
    await api.delete(POD, { ...addressOf(key), uid }, { gracePeriodSeconds: 0 });
    return undefined;
  }
  const waitMs = Date.parse(startTime) + chore.readyAfterMs - now;
  if (chore.startTime && waitMs > 0) return waitMs;
  const conditions = setCondition(chore.conditions, { type: "Ready", status: waitMs > 0 ? "False" : "True" }, now);
  await api.patch(
    POD,
    addressOf(key),
    { metadata: { uid }, status: { phase: "Running", startTime, conditions } },
    "status",
  );
  return undefined;
}
