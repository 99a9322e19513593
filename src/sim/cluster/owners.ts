import type { KubeObject, OwnerReference } from "../../kube/api.js";
import type { VirtualClock } from "../clock.js";
import type { Workload } from "../objects.js";
import { backlog } from "./backlog.js";
import type { Registry } from "./registry.js";

export function referenceTo({ apiVersion = "", kind = "", metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "", controller: true };
}

export function ownerUids({ metadata }: KubeObject): string[] {
  return metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
}

export function controllerOf(registry: Registry, object: KubeObject | undefined): Workload | undefined {
  const reference = object?.metadata.ownerReferences?.find(({ controller }) => controller);
  return reference && ownerOf<Workload>(registry, reference, object?.metadata.namespace);
}

function ownerOf<T extends KubeObject>(
  registry: Registry,
  { kind, name, uid }: OwnerReference,
  namespace: string | undefined,
): T | undefined {
  const owner = registry.find<T>(kind, { name, namespace }) ?? registry.find<T>(kind, { name });
  return owner?.metadata.uid === uid ? owner : undefined;
}

/** Deletes an object once all its owners are gone, in the background. */
export function collectGarbage(registry: Registry, clock: VirtualClock): void {
  const dependents = new Map<string, Map<string | undefined, KubeObject>>();
  const review = backlog(clock, ({ kind = "", metadata }: KubeObject) => {
    const { ownerReferences = [], namespace, uid } = registry.find(kind, metadata)?.metadata ?? {};
    const isOrphan =
      ownerReferences.length > 0 && !ownerReferences.some((owner) => ownerOf(registry, owner, namespace));
    if (isOrphan && uid === metadata.uid) registry.delete(kind, metadata);
  });
  registry.store.listeners.add((_kind, after, before) => {
    if (after && after.metadata.ownerReferences === before?.metadata.ownerReferences) return;
    for (const uid of before ? ownerUids(before) : []) dependents.get(uid)?.delete(before?.metadata.uid);
    if (after) {
      for (const uid of ownerUids(after))
        dependents.set(uid, (dependents.get(uid) ?? new Map()).set(after.metadata.uid, after));
      if (after.metadata.ownerReferences) review(after);
    } else if (before?.metadata.uid) {
      for (const dependent of dependents.get(before.metadata.uid)?.values() ?? []) review(dependent);
      dependents.delete(before.metadata.uid);
    }
  });
}
