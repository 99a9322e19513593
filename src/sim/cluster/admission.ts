/** What the API server adds to a new object, and the changes that it refuses. */
import { ApiError, type KubeObject } from "../../kube/api.js";
import type { Taint } from "../../model/taint.js";
import type { NodeObject, PodObject, PodSpec, Workload } from "../objects.js";
import { isSame } from "./patch.js";
import type { Store } from "./store.js";

export const NOT_READY_TAINT: Taint = { key: "node.kubernetes.io/not-ready", effect: "NoSchedule" };
export const UNREACHABLE_TAINT: Taint = { key: "node.kubernetes.io/unreachable", effect: "NoSchedule" };

const SYSTEM_PRIORITIES: Readonly<Record<string, number>> = {
  "system-cluster-critical": 2_000_000_000,
  "system-node-critical": 2_000_001_000,
};
const LABEL_VALUE = /^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$/;
const SCALED = new Set(["Deployment", "ReplicaSet", "StatefulSet"]);

export function admitted(store: Store, kind: string, object: KubeObject): KubeObject {
  if (kind === "Pod") return admittedPod(store, object as PodObject);
  if (kind === "Node") return admittedNode(object);
  if (!SCALED.has(kind)) return object;
  const { spec } = object as Workload;
  return { ...object, spec: { replicas: 1, ...spec } } as Workload;
}

function admittedNode(node: NodeObject): NodeObject {
  const taints = node.spec?.taints ?? [];
  if (taints.some(({ key }) => key === NOT_READY_TAINT.key)) return node;
  return { ...node, spec: { ...node.spec, taints: [...taints, NOT_READY_TAINT] } };
}

function admittedPod(store: Store, pod: PodObject): PodObject {
  const { spec } = pod;
  const tolerations = [NOT_READY_TAINT, UNREACHABLE_TAINT]
    .filter(({ key }) => !spec.tolerations?.some((own) => !own.key || own.key === key))
    .map(({ key }) => ({ key, operator: "Exists" as const, effect: "NoExecute" as const, tolerationSeconds: 300 }));
  return {
    ...pod,
    spec: {
      terminationGracePeriodSeconds: 30,
      ...spec,
      priority: spec.priority ?? priorityOf(store, spec),
      containers: spec.containers.map(withRequests),
      initContainers: spec.initContainers?.map(withRequests),
      tolerations: [...(spec.tolerations ?? []), ...tolerations],
    },
    status: { phase: "Pending" },
  };
}

function withRequests(container: PodSpec["containers"][number]): PodSpec["containers"][number] {
  const { limits, requests } = container.resources ?? {};
  return limits ? { ...container, resources: { limits, requests: { ...limits, ...requests } } } : container;
}

function priorityOf(store: Store, { priorityClassName: name }: PodSpec): number {
  const classes = store.of<KubeObject & { value: number; globalDefault?: boolean }>("PriorityClass").objects;
  if (!name) return [...classes.values()].find(({ globalDefault }) => globalDefault)?.value ?? 0;
  const value = classes.get(name)?.value ?? SYSTEM_PRIORITIES[name];
  if (value === undefined) throw new ApiError(403, `no PriorityClass with name ${name} was found`);
  return value;
}

/** Throws the 422 that a real API server would. */
export function validate(kind: string, after: KubeObject, before?: KubeObject): void {
  const fault = metadataFault(after, before) ?? specFault(kind, after, before);
  if (fault) throw new ApiError(422, `${kind} "${after.metadata.name}" is invalid: ${fault}`);
}

function metadataFault({ metadata }: KubeObject, before?: KubeObject): string | undefined {
  const had = before?.metadata.finalizers ?? [];
  if (metadata.deletionTimestamp && metadata.finalizers?.some((finalizer) => !had.includes(finalizer)))
    return "no new finalizers can be added if the object is being deleted";
  if (metadata.labels === before?.metadata.labels) return undefined;
  const bad = Object.entries(metadata.labels ?? {}).find(([, value]) => !LABEL_VALUE.test(value));
  return bad && `label ${bad[0]} has the invalid value "${bad[1]}"`;
}

function specFault(kind: string, after: KubeObject & { spec?: object }, before?: typeof after): string | undefined {
  if (after.spec === before?.spec) return undefined;
  if (kind === "Node") {
    const taints = (after as NodeObject).spec?.taints ?? [];
    const unique = new Set(taints.map(({ key, effect }) => `${key}:${effect}`));
    return unique.size < taints.length ? "taints must be unique by key and effect" : undefined;
  }
  if (!before) return undefined;
  if (kind === "NodeClaim") return isSame(after.spec, before.spec) ? undefined : "spec is immutable";
  return kind === "Pod" ? podSpecFault((after as PodObject).spec, (before as PodObject).spec) : undefined;
}

function podSpecFault(after: PodSpec, before: PodSpec): string | undefined {
  if (!before.tolerations?.every((old) => after.tolerations?.some((toleration) => isSame(toleration, old))))
    return "an existing toleration cannot be changed";
  const free = { tolerations: undefined, schedulingGates: undefined };
  return isSame({ ...after, ...free }, { ...before, ...free }) ? undefined : "spec is immutable";
}
