/**
 * A snapshot's pods, sorted by node. A consolidation pass solves hundreds of snapshots that differ in a few nodes, so
 * each list is made once and shared, and what is worked out from a node's list can be kept under its identity.
 */
import { groupBy } from "./group-by.js";
import { memo } from "./memo.js";
import type { Pod } from "./pod.js";
import { carryOver } from "./running-pods.js";
import type { Snapshot } from "./snapshot.js";

/** By node name. The pending pods are under `undefined`. */
export type PodsByNode = ReadonlyMap<string | undefined, readonly Pod[]>;

const NO_PODS: readonly Pod[] = [];
const sorted = new WeakMap<readonly Pod[], PodsByNode>();

export function podsByNode({ pods }: Pick<Snapshot, "pods">): PodsByNode {
  return memo(sorted, pods, () => groupBy(pods, ({ nodeName }) => nodeName));
}

export function podsOn(snapshot: Pick<Snapshot, "pods">, nodeName: string | undefined): readonly Pod[] {
  return podsByNode(snapshot).get(nodeName) ?? NO_PODS;
}

export function pendingPods(snapshot: Pick<Snapshot, "pods">): readonly Pod[] {
  return podsOn(snapshot, undefined);
}

/** The snapshot with other pods on some of its nodes. */
export function withPodsOn(snapshot: Snapshot, changed: PodsByNode): Snapshot {
  const byNode = new Map(podsByNode(snapshot));
  for (const [name, own] of changed) byNode.set(name, own);
  const pods = joinPods(byNode);
  const replaced = [...changed.keys()].map((name) => podsOn(snapshot, name));
  carryOver(snapshot, pods, NO_PODS.concat(...replaced), NO_PODS.concat(...changed.values()));
  return { ...snapshot, pods };
}

/** A snapshot's pods, from lists that are sorted already. */
export function joinPods(byNode: PodsByNode): readonly Pod[] {
  const pods = NO_PODS.concat(...byNode.values());
  sorted.set(pods, byNode);
  return pods;
}

/** The snapshot with some of its pods replaced by others on the same nodes. */
export function withPodsReplaced(snapshot: Snapshot, replacements: ReadonlyMap<Pod, Pod>): Snapshot {
  const names = new Set([...replacements.keys()].map(({ nodeName }) => nodeName));
  const replacedOn = (name: string | undefined): Pod[] =>
    podsOn(snapshot, name).map((it) => replacements.get(it) ?? it);
  return withPodsOn(snapshot, new Map([...names].map((name) => [name, replacedOn(name)])));
}

/** Sorts the pods by node, and keeps the `earlier` list of each node whose pods are the same. */
export function sortLike(pods: readonly Pod[], earlier?: PodsByNode): PodsByNode {
  const byNode = new Map<string | undefined, readonly Pod[]>(groupBy(pods, ({ nodeName }) => nodeName));
  for (const [name, own] of byNode) {
    const known = earlier?.get(name);
    if (known?.length === own.length && known.every((pod, at) => pod === own[at])) byNode.set(name, known);
  }
  sorted.set(pods, byNode);
  return byNode;
}
