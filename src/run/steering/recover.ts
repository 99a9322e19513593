import { groupBy } from "../../model/group-by.js";
import { orderOf } from "../lifecycle/annotations.js";
import type { Cluster } from "../state/cluster.js";
import { reservationOf } from "./marks.js";

/** The pods that an earlier leader planned onto each member, from the claims' orders and the pods' tolerations. */
export function recoverPlaces(cluster: Cluster): Map<string, string[]> {
  const places = new Map<string, string>();
  const created = (time = ""): number => Date.parse(time) || 0;
  const claims = [...cluster.claims.values()].sort(
    (a, b) => created(a.metadata.creationTimestamp) - created(b.metadata.creationTimestamp),
  );
  const ordered = new Set<string>();
  for (const claim of claims) {
    for (const id of claim.metadata.deletionTimestamp ? [] : (orderOf(claim)?.pods ?? [])) {
      places.set(id, claim.metadata.name);
      ordered.add(id);
    }
  }
  const keys = new Map(cluster.members().map(({ key }) => [reservationOf(key), key]));
  for (const { pod, reservations } of cluster.unboundPods()) {
    const key = keys.get(reservations.at(-1) ?? "");
    // An order that the pod has no toleration for yet is newer than those that it has.
    const superseded = ordered.has(pod.id) && !reservations.includes(reservationOf(places.get(pod.id) ?? ""));
    if (key && !superseded) places.set(pod.id, key);
  }
  const byMember = groupBy(places, ([, key]) => key);
  return new Map([...byMember].map(([key, entries]) => [key, entries.map(([id]) => id)]));
}
