/** Keeps the share of a workload's replicas that it asks for off spot nodes. */

import { ON_DEMAND_PERCENT } from "../../model/annotations.js";
import { groupBy } from "../../model/group-by.js";
import { CAPACITY_TYPE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { ownerKeyOf, type Pod, type PodShape } from "../../model/pod.js";
import { pendingPods } from "../../model/pods-by-node.js";
import type { Requirement } from "../../model/requirement.js";
import type { Snapshot } from "../../model/snapshot.js";
import { type Assignment, compareUnplaced } from "../place/assignment.js";

const NOT_SPOT: Requirement = { key: CAPACITY_TYPE, operator: "NotIn", values: ["spot"] };

/** Solves with enough pending replicas held off spot. A pod on spot is better than none, so the share yields to that. */
export function withOnDemandShares<Solved extends { readonly parts: readonly Assignment[] }>(
  snapshot: Snapshot,
  solve: (snapshot: Snapshot) => Solved,
): Solved {
  const held = podsToHold(snapshot);
  if (held.size === 0) return solve(snapshot);
  const shapes = new Map<PodShape, PodShape>();
  const offSpot = (shape: PodShape): PodShape =>
    memo(shapes, shape, () => ({ ...shape, nodeSelector: [...shape.nodeSelector, NOT_SPOT] }));
  const pods = snapshot.pods.map((pod) => (held.has(pod) ? { ...pod, shape: offSpot(pod.shape) } : pod));
  const strict = solve({ ...snapshot, pods });
  if (strict.parts.every(({ unplaced }) => unplaced.every((count) => count === 0))) return strict;
  const free = solve(snapshot);
  return compareUnplaced(free.parts, strict.parts) < 0 ? free : strict;
}

function podsToHold({ pods, nodes }: Snapshot): Set<Pod> {
  const asks = (pod: Pod): boolean => Boolean(pod.annotations?.[ON_DEMAND_PERCENT]) && pod.deletedAt === undefined;
  if (!pendingPods({ pods }).some(asks)) return new Set();
  const asking = pods.filter(asks);
  const steady = new Set(
    nodes.flatMap(({ name, labels, phase }) => (labels[CAPACITY_TYPE] === "spot" || phase === "leaving" ? [] : name)),
  );
  const held = [...groupBy(asking, (pod) => (pod.owner ? ownerKeyOf(pod) : pod.id)).values()].flatMap((replicas) => {
    const given = Number.parseFloat(replicas[0]?.annotations?.[ON_DEMAND_PERCENT] ?? "");
    // Its owner asked for some, so a value that is no number keeps them all.
    const percent = Number.isNaN(given) ? 100 : given;
    const running = replicas.filter(({ nodeName }) => nodeName !== undefined && steady.has(nodeName)).length;
    const lacking = Math.ceil((replicas.length * percent) / 100) - running;
    return replicas.filter(({ nodeName }) => nodeName === undefined).slice(0, Math.max(lacking, 0));
  });
  return new Set(held);
}
