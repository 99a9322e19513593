import type { KubeApi, KubeObject } from "../kube/api.js";
import { NODE } from "../kube/kinds.js";

/** The instances that have a Node, read past the cache. One that joined a moment ago may already run pods. */
export async function joinedInstances(kube: KubeApi): Promise<Set<string | undefined>> {
  const ids = new Set<string | undefined>();
  for await (const { items } of kube.list<KubeObject & { spec?: { providerID?: string } }>(NODE))
    for (const { spec } of items) ids.add(spec?.providerID);
  return ids;
}
