/** Keeps the share of a workload's replicas that it asks for off spot nodes. */

import { ON_DEMAND_PERCENT } from "../../model/annotations.js";
import { groupBy } from "../../model/group-by.js";
import { CAPACITY_TYPE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { ownerKeyOf, type Pod, type PodShape } from "../../model/pod.js";
import { pendingPods, withPodsReplaced } from "../../model/pods-by-node.js";
import type { Requirement } from "../../model/requirement.js";
import { runningPods } from "../../model/running-pods.js";
import type { Snapshot } from "../../model/snapshot.js";
import { type Assignment, compareUnplaced } from "../place/assignment.js";

const NOT_SPOT: Requirement = { key: CAPACITY_TYPE, operator: "NotIn", values: ["spot"] };

/** Solves with enough pending replicas held off spot. A pod on spot is better than none, so the share yields to that. */
export function withOnDemandShares<Solved extends { readonly parts: readonly Assignment[] }>(
  snapshot: Snapshot,
  solve: (snapshot: Snapshot) => Solved,
): Solved {
  const held = podsToHold(snapshot);
  if (held.length === 0) return solve(snapshot);
  const shapes = new Map<PodShape, PodShape>();
  const offSpot = (shape: PodShape): PodShape =>
    memo(shapes, shape, () => ({ ...shape, nodeSelector: [...shape.nodeSelector, NOT_SPOT] }));
  const replacements = new Map(held.map((pod) => [pod, { ...pod, shape: offSpot(pod.shape) }]));
  const strict = solve(withPodsReplaced(snapshot, replacements));
  if (strict.parts.every(({ unplaced }) => unplaced.every((count) => count === 0))) return strict;
  const free = solve(snapshot);
  return compareUnplaced(free.parts, strict.parts) < 0 ? free : strict;
}

function podsToHold({ pods, nodes }: Snapshot): Pod[] {
  const asks = (pod: Pod): boolean => Boolean(pod.annotations?.[ON_DEMAND_PERCENT]) && pod.deletedAt === undefined;
  const asking = pendingPods({ pods }).filter(asks);
  if (asking.length === 0) return [];
  const steady = new Set(
    nodes.flatMap(({ name, labels, phase }) => (labels[CAPACITY_TYPE] === "spot" || phase === "leaving" ? [] : name)),
  );
  return [...groupBy(asking, (pod) => (pod.owner ? ownerKeyOf(pod) : pod.id))].flatMap(([workload, pending]) => {
    const running = runningPods({ pods }).byOwner.get(workload)?.filter(asks) ?? [];
    const given = Number.parseFloat(pending[0]?.annotations?.[ON_DEMAND_PERCENT] ?? "");
    // Its owner asked for some, so a value that is no number keeps them all.
    const percent = Number.isNaN(given) ? 100 : given;
    const wanted = Math.ceil(((running.length + pending.length) * percent) / 100);
    const lacking = wanted - running.filter(({ nodeName = "" }) => steady.has(nodeName)).length;
    return pending.slice(0, Math.max(lacking, 0));
  });
}
