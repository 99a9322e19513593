import { Inventory } from "../../api/inventory.js";
import type { RawObject } from "../../api/list.js";
import { idOf } from "../../api/object.js";
import { CAPACITY_BUFFER_KIND } from "../../api/schema/kinds.js";
import { readWorkload } from "../../api/workload/workload.js";
import type { KubeObject } from "../../kube/api.js";
import { frozen } from "../cluster/patch.js";
import type { PodSpec, Workload } from "../objects.js";

export const SCALABLE_KINDS = ["Deployment", "ReplicaSet", "StatefulSet", "Job"] as const;
const KINDS = [
  ...SCALABLE_KINDS,
  "DaemonSet",
  "Pod",
  "PodDisruptionBudget",
  "Namespace",
  "LimitRange",
  "PriorityClass",
  "RuntimeClass",
] as const;

export const REPLAYED_KINDS: readonly string[] = [...KINDS, CAPACITY_BUFFER_KIND.kind, "PodTemplate"];

/** An object as it goes into the simulated cluster. */
export interface Manifest extends KubeObject {
  readonly kind: string;
  readonly spec?: object;
}

export function keyOfManifest({ kind, metadata }: Manifest): string {
  return `${kind} ${idOf(metadata)}`;
}

/**
 * Makes an object new again: without its status, its place and its volume claims. Undefined for a kind that a replay
 * has no use for. It throws an `InputError` for a bad object.
 */
export function toManifest(raw: RawObject): Manifest | undefined {
  const checked = new Inventory();
  checked.add(raw, "");
  const isKnown = checked.all(...KINDS).length > 0 || REPLAYED_KINDS.slice(KINDS.length).includes(raw.kind);
  if (!isKnown) return undefined;
  const { status: _status, metadata, ...rest } = frozen(raw as unknown as Workload & { kind: string });
  const { name = raw.metadata?.generateName, namespace, labels, annotations } = metadata;
  const made = { ...rest, metadata: { name: String(name), namespace, labels, annotations } };
  if (raw.kind === "Pod") return { ...made, spec: unplaced(rest.spec as unknown as PodSpec) };
  if (!rest.spec?.template) return made;
  const template = { ...rest.spec.template, spec: unplaced(rest.spec.template.spec) };
  const size = raw.kind === "DaemonSet" ? {} : sizeOf(raw.kind, readWorkload(raw, raw.kind).replicas);
  return { ...made, spec: { ...rest.spec, ...size, template } };
}

/** The part of a spec that gives a workload that many pods. */
export function sizeOf(kind: string, pods: number): Pick<Workload["spec"], "replicas" | "parallelism"> {
  return kind === "Job" ? { parallelism: pods } : { replicas: pods };
}

export function podCountOf({ kind, spec }: Manifest): number {
  const { replicas, parallelism } = (spec ?? {}) as Workload["spec"];
  return kind === "Pod" ? 1 : (replicas ?? parallelism ?? 0);
}

function unplaced(spec: PodSpec): PodSpec {
  const volumes = spec.volumes?.filter(({ persistentVolumeClaim, ephemeral }) => !persistentVolumeClaim && !ephemeral);
  return { ...spec, nodeName: undefined, volumes };
}

/** Of a saved cluster it keeps the workloads, and leaves out what they or the nodes would make again. */
export function manifestsOf(objects: readonly RawObject[]): Manifest[] {
  const given = objects as readonly unknown[] as readonly Manifest[];
  const present = new Set(given.filter(({ metadata }) => metadata).map(keyOfManifest));
  const isMade = ({ metadata }: Manifest): boolean =>
    metadata?.ownerReferences?.some(({ kind, name }) => {
      const owner = keyOfManifest({ kind, metadata: { name, namespace: metadata.namespace } });
      return kind === "Node" || kind === "DaemonSet" || (REPLAYED_KINDS.includes(kind) && present.has(owner));
    }) ?? false;
  const isOver = (object: RawObject): boolean =>
    ["Succeeded", "Failed"].includes((object.status as { phase?: string })?.phase ?? "");
  const manifests = objects.flatMap((raw, index) =>
    isOver(raw) || isMade(given[index] as Manifest) ? [] : (toManifest(raw) ?? []),
  );
  return [...new Map(manifests.map((manifest) => [keyOfManifest(manifest), manifest])).values()];
}
