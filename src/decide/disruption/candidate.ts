import { memo } from "../../model/memo.js";
import { karpenterEvictionCost } from "../../model/move-cost.js";
import type { Node } from "../../model/node.js";
import { belongsToNode, type Pod } from "../../model/pod.js";
import { podsByNode } from "../../model/pods-by-node.js";
import type { Pool } from "../../model/pool.js";
import type { Snapshot } from "../../model/snapshot.js";
import { isVirtual } from "./headroom.js";

/** A node of a pool, with what removing it would take. */
export interface Candidate {
  readonly node: Node;
  readonly pool: Pool;
  readonly pods: readonly Pod[];
  /** The pods that would need another node. They are in the order of their ids, since a plan depends on its pods' order. */
  readonly movable: readonly Pod[];
  readonly evictions: number;
  /** 0 where it is unknown, so that such a node is never replaced to save money. */
  readonly price: number;
}

/** A node's list of pods outlasts a pass, unless a pod comes or goes. */
const movableOfLists = new WeakMap<readonly Pod[], Pick<Candidate, "movable" | "evictions">>();

export function candidatesOf(snapshot: Snapshot): Candidate[] {
  const pools = new Map(snapshot.pools.map((pool) => [pool.name, pool]));
  const podsOn = podsByNode(snapshot);
  return snapshot.nodes.flatMap((node) => {
    const pool = node.pool === undefined ? undefined : pools.get(node.pool);
    return pool ? [candidateOf(node, pool, podsOn.get(node.name) ?? [])] : [];
  });
}

export function candidateOf(node: Node, pool: Pool, pods: readonly Pod[]): Candidate {
  const { movable, evictions } = memo(movableOfLists, pods, () => {
    const own = pods.filter(isMovable).sort((a, b) => (a.id < b.id ? -1 : 1));
    return { movable: own, evictions: own.filter((pod) => !isVirtual(pod)).length };
  });
  return { node, pool, pods, movable, evictions, price: node.pricePerHour ?? 0 };
}

/** A StatefulSet replaces a pod only once the pod is gone, so a terminating pod of one still needs a node. */
export function isMovable(pod: Pod): boolean {
  return !belongsToNode(pod) && !pod.expendable && (pod.deletedAt === undefined || pod.owner?.kind === "StatefulSet");
}

export function isEmpty({ movable }: Candidate): boolean {
  return movable.every((pod) => evictionCost(pod) <= 0);
}

/** What Karpenter counts for evicting all of a node's pods. */
export function disruptionCost({ movable }: Candidate): number {
  return movable.reduce((cost, pod) => cost + Math.max(evictionCost(pod), 0), 0);
}

function evictionCost(pod: Pod): number {
  return isVirtual(pod) ? 0 : karpenterEvictionCost(pod);
}

/** Unless a group opts in, its nodes are never replaced to save money, and replace no others. */
export function onlyShrinks({ group }: Pool): boolean {
  return group !== undefined && !group.consolidates;
}

export function total<T>(items: readonly T[], amount: (item: T) => number): number {
  return items.reduce((sum, item) => sum + amount(item), 0);
}
