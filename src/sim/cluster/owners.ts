import type { KubeObject, OwnerReference } from "../../kube/api.js";
import { memo } from "../../model/memo.js";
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
  const indexes = new Map<string, (owner: string) => KubeObject[]>();
  const review = backlog(clock, ({ kind = "", metadata }: KubeObject) => {
    const { ownerReferences = [], namespace, uid } = registry.find(kind, metadata)?.metadata ?? {};
    const isOrphan = ownerReferences.length > 0 && !ownerReferences.some((each) => ownerOf(registry, each, namespace));
    if (isOrphan && uid === metadata.uid) registry.delete(kind, metadata);
  });
  registry.store.listeners.add((kind, after, before) => {
    if (!after) {
      for (const dependentsOf of indexes.values()) dependentsOf(before?.metadata.uid ?? "").forEach(review);
    } else if (after.metadata.ownerReferences !== before?.metadata.ownerReferences) {
      memo(indexes, kind, () => registry.store.of(kind).index(ownerUids));
      review(after);
    }
  });
}
