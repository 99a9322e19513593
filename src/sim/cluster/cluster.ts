import type { Address, KubeApi, KubeObject, Metadata, Patch } from "../../kube/api.js";
import * as kinds from "../../kube/kinds.js";
import type { Random } from "../../model/random.js";
import type { VirtualClock } from "../clock.js";
import type { Workload } from "../objects.js";
import { keepDaemons } from "./daemon-sets.js";
import { currentSet, rollDeployments } from "./deployments.js";
import { DisruptionBudgets } from "./disruption-budgets.js";
import { MemoryApi } from "./memory-api.js";
import { tendNodes } from "./node-lifecycle.js";
import { collectGarbage, referenceTo } from "./owners.js";
import { type Draft, Registry } from "./registry.js";
import { keepReplicas } from "./replicas.js";
import { Scheduler } from "./scheduler.js";
import type { ChangeListener } from "./store.js";

const NAMESPACED = new Set([
  "PodTemplate",
  ...Object.values(kinds).flatMap((kind) => ("namespaced" in kind && kind.namespaced ? [kind.kind] : [])),
]);

/**
 * A Kubernetes control plane in memory: API server, scheduler and workload controllers. Its own methods are an
 * operator's hands. They take effect at once, and a missing namespace is `default`.
 */
export class SimCluster {
  readonly api: KubeApi;
  readonly budgets: DisruptionBudgets;
  readonly scheduler: Scheduler;
  readonly #registry: Registry;

  constructor(clock: VirtualClock, random: Random) {
    const registry = new Registry(clock, random);
    this.#registry = registry;
    this.budgets = new DisruptionBudgets(registry, clock);
    this.api = new MemoryApi(registry, this.budgets);
    this.scheduler = new Scheduler(registry, clock, random);
    for (const start of [rollDeployments, keepReplicas, keepDaemons, tendNodes, collectGarbage]) start(registry, clock);
    for (const name of ["default", "kube-system"])
      this.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  }

  /** The resource version of the last write. */
  get version(): number {
    return this.#registry.store.version;
  }

  setWebhook(mutate: Registry["webhook"]): void {
    this.#registry.webhook = mutate;
  }

  /** Creates each object, or merges it into its namesake. Unlike kubectl, it writes a status too. */
  apply(...objects: readonly object[]): void {
    for (const object of objects as (Draft & { kind: string; status?: object })[]) {
      const { kind, status } = object;
      const address = this.#addressOf(kind, { ...object.metadata, name: object.metadata.name ?? "" });
      const { metadata } = this.#registry.find(kind, address)
        ? this.#registry.patch(kind, address, { ...object })
        : this.#registry.create(kind, { ...object, metadata: { ...object.metadata, ...address } });
      if (status) this.#registry.patch(kind, metadata, { status }, "status");
    }
  }

  /** Creates the object, or gives its namesake exactly its spec. A Pod's can't change, so that is made anew. */
  replace(object: KubeObject & { readonly kind: string; readonly spec?: object }): void {
    const address = this.#addressOf(object.kind, object.metadata);
    if (object.kind === "Pod") this.#registry.delete(object.kind, address, 0);
    if (!object.spec || !this.#registry.find(object.kind, address)) this.apply(object);
    else this.#registry.patch(object.kind, address, [{ op: "add", path: "/spec", value: object.spec }]);
  }

  /** Creates an object that has been there since `createdAt`, with its status. */
  restore(
    object: Draft & { readonly kind: string; readonly spec?: object; readonly status?: object },
    createdAt: number,
  ): KubeObject {
    const { kind, status } = object;
    const address = this.#addressOf(kind, { ...object.metadata, name: object.metadata.name ?? "" });
    const made = this.#registry.create(kind, { ...object, metadata: { ...object.metadata, ...address } }, createdAt);
    return status ? this.#registry.patch(kind, address, { status }, "status") : made;
  }

  /** The labels and the owner that the workload gives a pod. For a Deployment, that owner is its ReplicaSet. */
  podMetadataOf(kind: string, { name, namespace }: Address): Pick<Metadata, "labels" | "ownerReferences"> | undefined {
    const workload = this.find<Workload>(kind, name, namespace);
    const owner =
      workload && kind === "Deployment" ? currentSet(this.#registry, workload, workload.spec.replicas) : workload;
    return owner && { labels: owner.spec.template.metadata?.labels, ownerReferences: [referenceTo(owner)] };
  }

  all<T extends KubeObject>(kind: string): T[] {
    return [...this.#registry.store.of<T>(kind).objects.values()];
  }

  find<T extends KubeObject>(kind: string, name: string, namespace?: string): T | undefined {
    return this.#registry.find<T>(kind, this.#addressOf(kind, { name, namespace }));
  }

  patch(kind: string, address: Address, patch: Patch, subresource?: "status"): void {
    this.#registry.patch(kind, this.#addressOf(kind, address), patch, subresource);
  }

  remove(kind: string, address: Address): void {
    this.#registry.delete(kind, this.#addressOf(kind, address));
  }

  scale(deployment: string, replicas: number): void {
    this.patch("Deployment", { name: deployment }, { spec: { replicas } });
  }

  /** The listener is called inside each write, so it must not write. */
  onChange(listener: ChangeListener): void {
    this.#registry.store.listeners.add(listener);
  }

  #addressOf(kind: string, { name, namespace }: Address): Address {
    const namespaced = NAMESPACED.has(kind) || this.#registry.definitionOf(kind)[0]?.spec.scope === "Namespaced";
    return { name, namespace: namespaced ? (namespace ?? "default") : undefined };
  }
}
