/** What moves do to a snapshot. */

import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { type Move, nodesOf, type Step } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { Placement, PlannedNode } from "../../model/plan.js";
import { daemonSetsOn, type Pod, successorOf } from "../../model/pod.js";
import { podsOn, withPodsOn } from "../../model/pods-by-node.js";
import type { Snapshot } from "../../model/snapshot.js";

/** The cluster once the move is over. */
export function applyMove(snapshot: Snapshot, move: Move): Snapshot {
  return applySteps(withLaunches(snapshot, move.launches, "running"), move.steps);
}

export function applySteps(snapshot: Snapshot, steps: readonly Step[]): Snapshot {
  const gone = new Set(steps.flatMap(({ nodes }) => nodes));
  return { ...rehouse(snapshot, steps), nodes: snapshot.nodes.filter(({ name }) => !gone.has(name)) };
}

/** The cluster while the moves are under way: the pods are on their new nodes, but the old nodes are not gone. */
export function beginMoves(snapshot: Snapshot, moves: readonly Move[]): Snapshot {
  const grown = withLaunches(
    snapshot,
    moves.flatMap(({ launches }) => launches),
    "starting",
  );
  const steps = moves.flatMap((move) => move.steps);
  return { ...rehouse(grown, steps), nodes: markLeaving(grown.nodes, new Set(moves.flatMap(nodesOf))) };
}

/** Adds the nodes with their DaemonSet pods, but not the pods that were planned onto them. */
export function withLaunches(snapshot: Snapshot, launches: readonly PlannedNode[], phase: Node["phase"]): Snapshot {
  if (launches.length === 0) return snapshot;
  const nodes = launches.map(({ name, labels, taints, capacity, allocatable, volumeLimits, pool, pricePerHour }) => ({
    name,
    labels,
    taints,
    capacity,
    allocatable,
    volumeLimits,
    pool,
    pricePerHour,
    phase,
  }));
  const daemons = nodes.flatMap(({ name, labels, taints }) =>
    daemonSetsOn(snapshot.daemonSets, labels, taints).map(({ id, shape }) => ({
      id: `${id}-${name}`,
      shape,
      volumes: [],
      nodeName: name,
      owner: { kind: "DaemonSet", name: id.slice(id.indexOf("/") + 1) },
    })),
  );
  return {
    ...withPodsOn(
      snapshot,
      groupBy(daemons, ({ nodeName }) => nodeName),
    ),
    nodes: [...snapshot.nodes, ...nodes],
  };
}

/** The problem that removing nodes poses: they are leaving, and `displaced` are pending in place of their pods. */
export function vacate(snapshot: Snapshot, names: ReadonlySet<string>, displaced: readonly Pod[]): Snapshot {
  const changed = new Map<string | undefined, Pod[]>([...names].map((name) => [name, []]));
  changed.set(
    undefined,
    displaced.map((pod) => ({ ...successorOf(pod), nodeName: undefined, deletedAt: undefined })),
  );
  return { ...withPodsOn(snapshot, changed), nodes: markLeaving(snapshot.nodes, names) };
}

/** Node names by pod id. */
export function destinationsOf(placements: readonly Placement[]): Map<string, string> {
  return new Map(placements.flatMap(({ name, pods }) => pods.map((id) => [id, name] as const)));
}

export function placementsOf(destinations: Iterable<readonly [pod: string, node: string]>): Placement[] {
  return [...groupBy(destinations, ([, node]) => node)].map(([name, pairs]) => ({
    name,
    pods: pairs.map(([id]) => id),
  }));
}

function rehouse(snapshot: Snapshot, steps: readonly Step[]): Snapshot {
  const emptied = new Set(steps.flatMap(({ nodes }) => nodes));
  const destinations = destinationsOf(steps.flatMap(({ placements }) => placements));
  const changed = new Map<string | undefined, Pod[]>([...emptied].map((name) => [name, []]));
  for (const pod of [...emptied].flatMap((name) => podsOn(snapshot, name))) {
    const nodeName = destinations.get(pod.id);
    if (nodeName === undefined) continue;
    memo(changed, nodeName, () => [...podsOn(snapshot, nodeName)]).push({
      ...successorOf(pod),
      nodeName,
      deletedAt: undefined,
    });
  }
  return withPodsOn(snapshot, changed);
}

export function markLeaving(nodes: readonly Node[], names: ReadonlySet<string>): Node[] {
  return nodes.map((node) => (names.has(node.name) ? { ...node, phase: "leaving" } : node));
}
