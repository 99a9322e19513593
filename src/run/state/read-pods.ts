import type { PodRecord } from "../../api/pod/record.js";
import { POD } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import type { Context } from "../context.js";
import { readAnyPod } from "./caches.js";

/** From the API server itself: the cache may not show a pod that was bound just before the taint. */
export async function readPodsOn({ kube }: Context, names: readonly string[]): Promise<PodRecord[]> {
  const lists = await Promise.all(names.map((name) => listAll(kube, POD, { fieldSelector: `spec.nodeName=${name}` })));
  return lists.flatMap((pods) => pods.map(readAnyPod)).filter(({ finished }) => !finished);
}
