/** What a cluster's objects ask of its nodes: its workloads, with those that only their pods tell of, and where each pod runs. */
import { createHash } from "node:crypto";
import type { RawObject } from "../../api/list.js";
import { idOf, namespaceOf, timeOf } from "../../api/object.js";
import type { KubeObject, Metadata, OwnerReference } from "../../kube/api.js";
import { groupBy } from "../../model/group-by.js";
import { NODE_POOL } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { CLAIM, VOLUME } from "../cluster/volumes.js";
import { isActive, type PodObject, type PodSpec, type Workload } from "../objects.js";
import {
  keyOfManifest,
  leanTemplate,
  type Manifest,
  podCountOf,
  REPLAYED_KINDS,
  resized,
  type Template,
  templateOf,
  toManifest,
  withSpec,
} from "./manifests.js";

/** On each ReplicaSet of a Deployment that has pods. */
const DESIRED_REPLICAS = "deployment.kubernetes.io/desired-replicas";
const REVISION = "deployment.kubernetes.io/revision";
const CONTROLLERS = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job"];

/** A pod that runs. */
export interface Resident {
  /** A pod with no controller is its own workload. */
  readonly workload: Manifest;
  readonly name: string;
  readonly nodeName: string;
  readonly createdAt?: number;
  /** Its own, which a webhook or a resize may have made unlike its workload's. */
  readonly template: Template;
}

export interface ReplayDemand {
  /** In the order to create them. A workload that has pods has the template of its newest, with what webhooks added. */
  readonly manifests: readonly Manifest[];
  /** The manifests that were laid over a running workload, and so replace its pods. */
  readonly revised: readonly Manifest[];
  readonly residents: readonly Resident[];
  /** By a workload's key, a value that changes when it is rolled out. */
  readonly revisions: ReadonlyMap<string, string | undefined>;
  /** The keys of the claims that pods mount and that the objects lack, or whose volumes they lack. Those mounts are left out. */
  readonly missingClaims: ReadonlySet<string>;
}

interface DemandOptions {
  /** A node's pool. */
  poolOf?(node: string): string | undefined;
  /** Whether a node's pods are no part of the demand. */
  isLeftOut?(node: string): boolean;
}

const manifestCache = new WeakMap<object, Manifest | undefined>();
const templateCache = new WeakMap<object, Template>();

/** A later object replaces its namesake. It throws an `InputError` for a bad object. */
export function demandOf(objects: readonly RawObject[], options: DemandOptions = {}): ReplayDemand {
  const given = new Map<string, Manifest>();
  for (const raw of objects as readonly (RawObject & Manifest)[]) {
    if (!REPLAYED_KINDS.includes(raw.kind) || !raw.metadata) continue;
    const name = String(raw.metadata.name ?? raw.metadata.generateName);
    given.set(keyOfManifest({ kind: raw.kind, metadata: { ...raw.metadata, name } }), raw);
  }
  const reader = new DemandReader(given, options);
  const pods = [...given.values()].filter(({ kind }) => kind === "Pod") as (PodObject & Manifest)[];
  for (const [key, own] of groupBy(pods.filter(isActive), (pod) => keyOfManifest(workloadOf(pod, given))))
    reader.addPods(key, own);
  return reader.demand();
}

class DemandReader {
  readonly #manifests = new Map<string, Manifest>();
  readonly #revised: Manifest[] = [];
  readonly #residents: Resident[] = [];
  readonly #revisions = new Map<string, string | undefined>();
  readonly #mounts: Mounts;
  /** By the key of their Deployment. */
  readonly #sets: ReadonlyMap<string, readonly Workload[]>;

  constructor(
    private readonly given: ReadonlyMap<string, Manifest>,
    private readonly options: DemandOptions,
  ) {
    this.#mounts = new Mounts(given);
    const sets = [...given.values()].filter(({ kind }) => kind === "ReplicaSet") as (Workload & Manifest)[];
    this.#sets = groupBy(sets, (set) => keyOfOwner(controllerOf(set), set));
    for (const [key, object] of given) {
      // A Deployment makes its own ReplicaSets.
      const isMade = object.kind === "Pod" || controllerOf(object)?.kind === "Deployment";
      const manifest = isMade ? undefined : manifestOf(object);
      if (manifest) this.#manifests.set(key, manifest);
    }
  }

  demand(): ReplayDemand {
    const manifests = [...this.#manifests.values()]
      .map((manifest) => this.#mounts.mountable(manifest))
      .sort((a, b) => REPLAYED_KINDS.indexOf(a.kind) - REPLAYED_KINDS.indexOf(b.kind));
    const [revised, residents, revisions] = [this.#revised, this.#residents, this.#revisions];
    return { manifests, revised, residents, revisions, missingClaims: this.#mounts.missing };
  }

  /** `all` are the active pods of the workload with that key. */
  addPods(key: string, all: readonly PodObject[]): void {
    const { given, options } = this;
    const own = all.filter(({ spec }) => !spec.nodeName || !options.isLeftOut?.(spec.nodeName));
    const rank = (pod: PodObject): number =>
      Number(given.get(keyOfOwner(controllerOf(pod), pod))?.metadata.annotations?.[REVISION] ?? 0);
    const newest = own.toSorted((a, b) => rank(a) - rank(b) || (createdAt(a) ?? 0) - (createdAt(b) ?? 0)).at(-1);
    const stated = this.#manifests.get(key);
    if (!newest) {
      if (stated?.kind !== "DaemonSet") this.#manifests.delete(key);
      return;
    }
    const wanted = stated ? podCountOf(stated) : (replicasOf(this.#sets.get(key) ?? []) ?? all.length);
    const isRevised = this.#noteRevision(key, newest, own.length);
    const replicas = isRevised ? own.length : Math.max(wanted - (all.length - own.length), 0);
    const pools = own.flatMap(({ spec }) => options.poolOf?.(spec.nodeName ?? "") ?? []);
    const workload = fromPod(stated ?? workloadOf(newest, given), newest, replicas, pools, given);
    this.#manifests.set(key, workload);
    this.#revisions.set(key, newest.metadata.labels?.["controller-revision-hash"] ?? controllerOf(newest)?.name);
    for (const pod of own.filter(({ spec }) => spec.nodeName)) {
      const {
        metadata,
        spec: { nodeName = "" },
      } = pod;
      const template = this.#mounts.mounted(leanOf(pod), namespaceOf(metadata));
      this.#residents.push({ workload, name: metadata.name, nodeName, createdAt: createdAt(pod), template });
    }
  }

  /** Only the API server gives an object a uid, so a workload without one, whose pods have one, is an edit from a file. */
  #noteRevision(key: string, pod: PodObject, running: number): boolean {
    const [stated, given] = [this.#manifests.get(key), this.given.get(key) as Workload | undefined];
    if (!stated || !given || given.metadata.uid || !pod.metadata.uid || stated.kind === "DaemonSet") return false;
    const hasSize = given.spec.replicas !== undefined || stated.kind === "Job";
    this.#revised.push(this.#mounts.mountable(hasSize ? stated : resized(stated, running)));
    return true;
  }
}

function manifestOf(object: Manifest): Manifest | undefined {
  return memo(manifestCache, object, () => toManifest(object as unknown as RawObject));
}

function leanOf(pod: PodObject): Template {
  return memo(templateCache, pod, () => leanTemplate(pod));
}

function createdAt({ metadata }: KubeObject): number | undefined {
  return timeOf(metadata.creationTimestamp);
}

function controllerOf({ metadata: { ownerReferences: owners } }: KubeObject): OwnerReference | undefined {
  return owners?.find(({ controller }) => controller) ?? owners?.find(({ controller }) => controller !== false);
}

function keyOfOwner(owner: OwnerReference | undefined, { metadata: { namespace } }: KubeObject): string {
  return owner ? keyOfManifest({ kind: owner.kind, metadata: { name: owner.name, namespace } }) : "";
}

/** The kind and name of the workload that would make the pod again. Any other controller's like pods are a ReplicaSet. */
function workloadOf(pod: PodObject, given: ReadonlyMap<string, Manifest>): Manifest {
  const { name, namespace, labels } = pod.metadata;
  const named = (kind: string, name: string): Manifest => ({
    ...{ apiVersion: { Pod: "v1", Job: "batch/v1" }[kind] ?? "apps/v1", kind },
    metadata: { name, namespace },
  });
  const owner = controllerOf(pod);
  if (!owner) return named("Pod", name ?? (pod.metadata as Metadata & { generateName: string }).generateName);
  if (owner.kind === "Node") return named("DaemonSet", name.replace(`-${owner.name}`, ""));
  if (!CONTROLLERS.includes(owner.kind)) {
    const digest = createHash("sha256")
      .update(JSON.stringify(leanOf(pod).spec))
      .digest("hex");
    return named("ReplicaSet", `${owner.name}-${digest.slice(0, 5)}`);
  }
  const set = owner.kind === "ReplicaSet" ? given.get(keyOfOwner(owner, pod)) : undefined;
  const above = set && controllerOf(set);
  if (above?.kind === "Deployment") return named(above.kind, above.name);
  const hash = `-${labels?.["pod-template-hash"]}`;
  const isOfDeployment = owner.kind === "ReplicaSet" && !set && owner.name.endsWith(hash);
  return isOfDeployment ? named("Deployment", owner.name.slice(0, -hash.length)) : named(owner.kind, owner.name);
}

/** A Deployment's replicas, as its ReplicaSets tell. A count of its pods would be off during a rollout or a drain. */
function replicasOf(sets: readonly Workload[]): number | undefined {
  const stated = sets.findLast(({ spec }) => spec.replicas)?.metadata.annotations?.[DESIRED_REPLICAS];
  if (stated !== undefined) return Number(stated);
  return sets.length > 0 ? sets.reduce((total, { spec }) => total + (spec.replicas ?? 1), 0) : undefined;
}

function fromPod(
  workload: Manifest,
  pod: PodObject,
  replicas: number,
  pools: readonly string[],
  given: ReadonlyMap<string, Manifest>,
): Manifest {
  const template = leanOf(pod);
  if (workload.kind === "Pod") {
    const isManifest = !pod.spec.nodeName && !pod.metadata.uid;
    const lean = { ...workload, metadata: { ...workload.metadata, ...template.metadata }, spec: template.spec };
    return (isManifest && manifestOf({ ...pod, kind: "Pod" })) || lean;
  }
  if (workload.kind === "DaemonSet") {
    if (workload.spec) return workload;
    // A DaemonSet's pod has lost its node affinity, so the DaemonSet is taken to run in the pools where it has pods.
    const values = [...new Set(pools)];
    const matchExpressions = [{ key: NODE_POOL, operator: "In", values: values.length > 0 ? values : ["none"] }];
    const nodeAffinity = {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    };
    return withSpec(workload, {
      template: { ...template, spec: { ...template.spec, affinity: { nodeAffinity } } as PodSpec },
    });
  }
  const sized = resized(withSpec(workload, { template }), replicas);
  if (workload.kind !== "StatefulSet" || workload.spec) return sized;
  const volumeClaimTemplates = (template.spec.volumes ?? []).flatMap(({ name = "", persistentVolumeClaim }) => {
    const claim = given.get(`${CLAIM} ${idOf({ ...pod.metadata, name: `${name}-${pod.metadata.name}` })}`);
    const isOwn = claim && persistentVolumeClaim?.claimName === claim.metadata.name;
    return isOwn ? { metadata: { name }, spec: { ...claim.spec, volumeName: undefined } } : [];
  });
  return withSpec(sized, { volumeClaimTemplates });
}

/** Drops the mounts of claims that the objects don't describe, which would keep their pods pending for ever. */
export class Mounts {
  readonly missing = new Set<string>();

  constructor(private readonly objects: ReadonlyMap<string, Manifest>) {}

  mountable(manifest: Manifest): Manifest {
    const template = manifest.kind === "Pod" ? (manifest as unknown as Template) : templateOf(manifest);
    const own = (manifest.spec as Workload["spec"] | undefined)?.volumeClaimTemplates?.map(
      ({ metadata }) => metadata.name,
    );
    const mounted = template && this.mounted(template, namespaceOf(manifest.metadata), own);
    if (mounted === template) return manifest;
    return manifest.kind === "Pod" ? { ...manifest, spec: mounted?.spec } : withSpec(manifest, { template: mounted });
  }

  /** `templated` names the volumes that a StatefulSet makes for each pod. */
  mounted(template: Template, namespace: string, templated: readonly string[] = []): Template {
    const volumes = template.spec.volumes?.filter(({ name = "", persistentVolumeClaim }) => {
      if (!persistentVolumeClaim || templated.includes(name)) return true;
      const id = idOf({ namespace, name: persistentVolumeClaim.claimName });
      const claim = this.objects.get(`${CLAIM} ${id}`);
      const { volumeName } = (claim?.spec ?? {}) as { volumeName?: string };
      const isKnown = claim && (!volumeName || this.objects.has(`${VOLUME} ${idOf({ name: volumeName })}`));
      if (!isKnown) this.missing.add(id);
      return isKnown;
    });
    return volumes?.length === template.spec.volumes?.length
      ? template
      : { ...template, spec: { ...template.spec, volumes } };
  }
}
