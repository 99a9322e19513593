import { ApiError } from "../../kube/api.js";
import { keyOf } from "../../kube/key.js";
import { memo } from "../../model/memo.js";
import { isSameJson } from "../../model/same-json.js";
import type { VirtualClock } from "../clock.js";
import { isActive, isReady, type PodObject, type PodSpec, type Workload } from "../objects.js";
import { backlog } from "./backlog.js";
import { ownerUids, referenceTo } from "./owners.js";
import type { Draft, Registry } from "./registry.js";
import { CLAIM } from "./volumes.js";

/** Calls `sync` for a workload whenever it or one of its dependents changes. */
export function control<T extends PodObject | Workload>(
  registry: Registry,
  clock: VirtualClock,
  kinds: { readonly owner: string; readonly dependent: string; readonly ignoresUpdates?: boolean },
  sync: (workload: Workload, dependents: T[]) => void,
): (workload: Workload) => void {
  const owners = registry.store.of<Workload>(kinds.owner);
  const dependents = registry.store.of<T>(kinds.dependent);
  const dependentsOf = dependents.index((dependent) =>
    dependent.metadata.ownerReferences?.[0]?.kind === kinds.owner ? ownerUids(dependent) : [],
  );
  const review = backlog(clock, (key: string) => {
    const workload = owners.objects.get(key);
    if (workload && !workload.metadata.deletionTimestamp) sync(workload, dependentsOf(workload.metadata.uid ?? ""));
  });
  owners.listen((after, before) => {
    if (after && after.spec !== before?.spec) review(keyOf(after.metadata));
  });
  dependents.listen((after, before) => {
    if (kinds.ignoresUpdates && after && before) return;
    const { namespace, ownerReferences = [] } = (after ?? before)?.metadata ?? {};
    for (const { kind, name } of ownerReferences) if (kind === kinds.owner) review(keyOf({ namespace, name }));
  });
  return (workload) => review(keyOf(workload.metadata));
}

/** A pod that admission refuses is not made, as in a real cluster. */
export function createPod(
  registry: Registry,
  workload: Workload,
  name?: string,
  spec = workload.spec.template.spec,
): void {
  const { namespace, name: owner } = workload.metadata;
  const { labels, annotations } = workload.spec.template.metadata ?? {};
  const metadata = {
    name,
    generateName: `${owner}-`,
    namespace,
    labels,
    annotations,
    ownerReferences: [referenceTo(workload)],
  };
  try {
    registry.create("Pod", { apiVersion: "v1", metadata, spec } as Draft);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
  }
}

/** Keeps the pods of ReplicaSets, StatefulSets and Jobs. */
export function keepReplicas(registry: Registry, clock: VirtualClock): void {
  /** The template that each StatefulSet's pod was made from, by the pod's key. */
  const revisions = new Map<string, object>();
  for (const owner of ["ReplicaSet", "Job", "StatefulSet"]) {
    control<PodObject>(registry, clock, { owner, dependent: "Pod" }, (workload, pods) => {
      const wanted = workload.spec.replicas ?? 1;
      const active = pods.filter(isActive);
      const status = { replicas: active.length, readyReplicas: active.filter(isReady).length };
      registry.patch(owner, workload.metadata, { status }, "status");
      if (owner === "StatefulSet") keepOrdinals(registry, workload, pods, wanted, revisions);
      else if (owner === "Job") runJob(registry, workload, pods);
      else keepCount(registry, workload, active, wanted);
    });
  }
}

/** A pod that has succeeded is counted and deleted, and so is a Job that is complete. */
function runJob(registry: Registry, job: Workload, pods: PodObject[]): void {
  const { parallelism = 1, completions } = job.spec;
  const [active, done] = [pods.filter(isActive), pods.filter(({ status }) => status?.phase === "Succeeded")];
  for (const pod of done) registry.delete("Pod", pod.metadata);
  const succeeded = (job.status?.succeeded ?? 0) + done.length;
  if (done.length > 0) registry.patch("Job", job.metadata, { status: { succeeded } }, "status");
  // With no count of completions, no pod is made after the first success.
  const left = completions === undefined ? (succeeded > 0 ? active.length : Infinity) : completions - succeeded;
  if (left <= 0) registry.delete("Job", job.metadata);
  else keepCount(registry, job, active, Math.min(parallelism, left));
}

function keepCount(registry: Registry, workload: Workload, pods: PodObject[], wanted: number): void {
  for (let count = pods.length; count < wanted; count++) createPod(registry, workload);
  if (pods.length <= wanted) return;
  for (const pod of inDeletionOrder(pods, registry.clock.now()).slice(0, pods.length - wanted))
    registry.delete("Pod", pod.metadata);
}

/**
 * As with `podManagementPolicy: Parallel`. A pod comes back only once its namesake is gone. A new template replaces
 * the pods one at a time, from the last.
 */
function keepOrdinals(
  registry: Registry,
  workload: Workload,
  pods: PodObject[],
  wanted: number,
  revisions: Map<string, object>,
): void {
  const { name: prefix, namespace } = workload.metadata;
  const { template, updateStrategy } = workload.spec;
  const names = Array.from({ length: wanted }, (_, ordinal) => `${prefix}-${ordinal}`);
  const missing = new Set(names);
  for (const pod of pods) if (!missing.delete(pod.metadata.name)) registry.delete("Pod", pod.metadata);
  for (const name of missing) {
    revisions.set(keyOf({ name, namespace }), template);
    createPod(registry, workload, name, withClaims(registry, workload, name));
  }
  const isOutdated = (name: string): boolean =>
    !isSameJson(
      memo(revisions, keyOf({ name, namespace }), () => template),
      template,
    );
  const name = names.filter(isOutdated).at(-1);
  const isSettled = missing.size === 0 && pods.every((pod) => isActive(pod) && isReady(pod));
  if (name && isSettled && updateStrategy?.type !== "OnDelete") registry.delete("Pod", { name, namespace });
}

/** Makes those of the pod's own claims that are missing, and gives the spec that mounts them. */
function withClaims(registry: Registry, { metadata: { namespace }, spec }: Workload, pod: string): PodSpec {
  const own = (spec.volumeClaimTemplates ?? []).map(({ metadata: { name }, spec }) => {
    const metadata = { name: `${name}-${pod}`, namespace };
    if (!registry.find(CLAIM, metadata)) registry.create(CLAIM, { apiVersion: "v1", metadata, spec } as Draft);
    return { name, persistentVolumeClaim: { claimName: metadata.name } };
  });
  const { volumes = [] } = spec.template.spec;
  const others = volumes.filter(({ name }) => !own.some((volume) => volume.name === name));
  return own.length > 0 ? { ...spec.template.spec, volumes: [...others, ...own] } : spec.template.spec;
}

/**
 * The ReplicaSet controller's order: unbound, unready, cheap to delete, crowded on a node, new. It compares ages by
 * their power of two, and leaves the rest to chance, so a scale-down thins out many nodes and empties few.
 */
function inDeletionOrder(pods: readonly PodObject[], now: number): PodObject[] {
  const crowds = new Map<string | undefined, number>();
  for (const { spec } of pods) crowds.set(spec.nodeName, (crowds.get(spec.nodeName) ?? 0) + 1);
  const ranked = pods.map((pod) => {
    const { annotations, creationTimestamp = "" } = pod.metadata;
    const cost = Number(annotations?.["controller.kubernetes.io/pod-deletion-cost"] ?? 0);
    const crowd = crowds.get(pod.spec.nodeName) ?? 0;
    const age = Math.floor(Math.log2(Math.max(now - Date.parse(creationTimestamp), 1)));
    return { pod, rank: [pod.spec.nodeName ? 1 : 0, isReady(pod) ? 1 : 0, cost, -crowd, age] };
  });
  ranked.sort(
    (a, b) =>
      a.rank.map((value, index) => value - (b.rank[index] ?? 0)).find((gap) => gap !== 0) ??
      // A name ends in random letters.
      (a.pod.metadata.name < b.pod.metadata.name ? -1 : 1),
  );
  return ranked.map(({ pod }) => pod);
}
