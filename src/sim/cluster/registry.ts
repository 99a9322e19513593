import { isFinished } from "../../api/pod/status.js";
import type { Clock } from "../../host/clock.js";
import { type Address, ApiError, type KubeObject, type Metadata, type Patch } from "../../kube/api.js";
import { setCondition, timestamp } from "../../kube/conditions.js";
import { keyOf } from "../../kube/key.js";
import { SECOND } from "../../model/duration.js";
import type { Random } from "../../model/random.js";
import { isSameJson } from "../../model/same-json.js";
import type { PodObject, Workload } from "../objects.js";
import { admission } from "./admission.js";
import { type Definition, storedVersion, withDefaults } from "./definitions.js";
import { frozen, patched } from "./patch.js";
import { Store } from "./store.js";
import { validate } from "./validation.js";

interface StoredObject extends KubeObject {
  spec?: unknown;
  status?: unknown;
}

/** An object to create. With `generateName` it needs no name. */
export type Draft = Omit<KubeObject, "metadata"> & { metadata: Partial<Metadata> & { generateName?: string } };

/** Kubernetes leaves vowels out, so that no suffix spells a word. */
const NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789";
const WITH_STATUS = new Set([
  "Pod",
  "Node",
  "Namespace",
  "Deployment",
  "ReplicaSet",
  "StatefulSet",
  "DaemonSet",
  "Job",
  "PodDisruptionBudget",
]);

/** The API server's rules for writes, with no transport. Every method throws the `ApiError` that a real one would. */
export class Registry {
  readonly store = new Store();
  readonly definitionOf = this.store.of<Definition>("CustomResourceDefinition").index(({ spec }) => [spec.names.kind]);
  readonly podsOn = this.store.of<PodObject>("Pod").index(({ spec }) => (spec.nodeName ? [spec.nodeName] : []));
  readonly #admit = admission(this.store);
  /** A mutating admission webhook for pods. */
  webhook: (pod: PodObject) => PodObject = (pod) => pod;
  #created = 0;

  constructor(
    readonly clock: Clock,
    private readonly random: Random,
  ) {}

  find<T extends KubeObject>(kind: string, address: Address): T | undefined {
    return this.store.of<T>(kind).objects.get(keyOf(address));
  }

  create<T extends KubeObject>(kind: string, sent: Draft, createdAt = this.clock.now()): T {
    const draft: Draft = kind === "Pod" ? this.webhook(sent as PodObject) : sent;
    const name = draft.metadata.name || this.#generateName(kind, draft.metadata);
    const metadata = {
      ...draft.metadata,
      name,
      uid: `00000000-0000-4000-8000-${String(++this.#created).padStart(12, "0")}`,
      generation: 1,
      creationTimestamp: timestamp(createdAt),
      deletionTimestamp: undefined,
    };
    if (this.find(kind, metadata)) throw new ApiError(409, `${kind} "${name}" already exists`);
    // A kubelet registers its Node with a status.
    const status = this.#hasStatus(kind) && kind !== "Node" ? { status: undefined } : {};
    const object = this.#admit(kind, this.#defaulted(kind, { ...draft, kind, metadata, ...status }));
    validate(kind, object);
    return this.store.put(kind, object as T);
  }

  patch<T extends KubeObject>(kind: string, address: Address, patch: Patch, subresource?: "status" | "scale"): T {
    const before = this.find<StoredObject>(kind, address);
    if (!before) throw new ApiError(404, `${kind} "${address.name}" not found`);
    if (subresource === "scale") {
      const { metadata, spec } = patched(scaleOf(before), patch);
      return scaleOf(this.patch(kind, address, { metadata, spec })) as KubeObject as T;
    }
    const wanted = patched(before, patch);
    const { resourceVersion, uid } = before.metadata;
    if ((wanted.metadata.resourceVersion ?? resourceVersion) !== resourceVersion || wanted.metadata.uid !== uid)
      throw new ApiError(409, `${kind} "${address.name}" has been modified`);
    const kept = subresource ? { ...before, status: wanted.status } : this.#withoutStatusChange(kind, wanted, before);
    const after = frozen(this.#defaulted(kind, kept));
    if (isSameJson(after, before)) return before as T;
    validate(kind, after, before);
    return this.#write(kind, after) as T;
  }

  delete(kind: string, address: Address & { readonly uid?: string }, gracePeriodSeconds?: number): void {
    const object = this.find<PodObject>(kind, address);
    if (!object) return;
    const { metadata } = object;
    if (address.uid && address.uid !== metadata.uid)
      throw new ApiError(409, `${kind} "${address.name}" has another uid`);
    const grace = kind === "Pod" ? graceOf(object, gracePeriodSeconds) : 0;
    const earlier = metadata.deletionGracePeriodSeconds;
    if (earlier !== undefined && earlier <= grace) return;
    const askedAt = metadata.deletionTimestamp
      ? Date.parse(metadata.deletionTimestamp) - (earlier ?? 0) * SECOND
      : this.clock.now();
    const deletion = { deletionTimestamp: timestamp(askedAt + grace * SECOND), deletionGracePeriodSeconds: grace };
    this.#write(kind, { ...object, metadata: { ...metadata, ...deletion } });
  }

  /** What only the scheduler may do. */
  bind(pod: PodObject, nodeName: string): void {
    const conditions = setCondition(pod.status?.conditions, { type: "PodScheduled", status: "True" }, this.clock.now());
    this.store.put("Pod", { ...pod, spec: { ...pod.spec, nodeName }, status: { ...pod.status, conditions } });
  }

  #write(kind: string, object: KubeObject): KubeObject {
    const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata as PodObject["metadata"];
    if (!deletionTimestamp || deletionGracePeriodSeconds || finalizers?.length) return this.store.put(kind, object);
    this.store.drop(kind, object.metadata);
    return frozen(object);
  }

  #withoutStatusChange(kind: string, wanted: StoredObject, before: StoredObject): StoredObject {
    const { name, namespace, resourceVersion, creationTimestamp, deletionTimestamp, generation = 1 } = before.metadata;
    return {
      ...wanted,
      metadata: {
        ...wanted.metadata,
        ...{ name, namespace, resourceVersion, creationTimestamp, deletionTimestamp },
        generation: generation + (isSameJson(frozen(wanted.spec), before.spec) ? 0 : 1),
      },
      status: this.#hasStatus(kind) ? before.status : wanted.status,
    };
  }

  #hasStatus(kind: string): boolean {
    return WITH_STATUS.has(kind) || this.definitionOf(kind).some((crd) => storedVersion(crd)?.subresources?.status);
  }

  #defaulted(kind: string, object: StoredObject): StoredObject {
    const [definition] = this.definitionOf(kind);
    return withDefaults(object, definition && storedVersion(definition)?.schema?.openAPIV3Schema) as StoredObject;
  }

  #generateName(kind: string, { generateName, namespace }: Draft["metadata"]): string {
    if (!generateName) throw new ApiError(422, `${kind} is invalid: name or generateName is required`);
    for (;;) {
      const suffix = Array.from({ length: 5 }, () => NAME_LETTERS[Math.floor(this.random() * NAME_LETTERS.length)]);
      const name = generateName.slice(0, 58) + suffix.join("");
      if (!this.find(kind, { name, namespace })) return name;
    }
  }
}

/** Only a pod that a kubelet may be running gets time to stop. */
function graceOf({ spec, status }: PodObject, asked: number | undefined): number {
  if (!spec.nodeName || isFinished({ status })) return 0;
  return asked ?? spec.terminationGracePeriodSeconds ?? 0;
}

export function scaleOf(object: KubeObject): StoredObject & { spec: object } {
  const { metadata, spec, status } = object as Workload;
  const { name, namespace, uid, resourceVersion } = metadata;
  return {
    apiVersion: "autoscaling/v1",
    kind: "Scale",
    metadata: { name, namespace, uid, resourceVersion },
    spec: { replicas: spec.replicas },
    status: { replicas: status?.replicas ?? 0 },
  };
}
