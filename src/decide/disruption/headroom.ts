/** A CapacityBuffer's virtual pods are bound to no node, so each pass fits them into the room that real pods leave. */
import { groupBy } from "../../model/group-by.js";
import type { PlanSettings } from "../../model/plan.js";
import type { Pod } from "../../model/pod.js";
import { podsOn, withPodsOn } from "../../model/pods-by-node.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Solver } from "../../model/solver.js";
import { destinationsOf } from "./apply.js";

export const BUFFER_KIND = "CapacityBuffer";
/** A ProvisioningRequest's virtual pods are treated alike, while their room is booked. */
export const REQUEST_KIND = "ProvisioningRequest";

/**
 * The priority of a virtual pod, so that it never takes the room, or the share of a limit, that a pending pod needs.
 */
export const LEAST_PRIORITY = -(2 ** 31);

export function isVirtual({ owner }: Pod): boolean {
  return owner?.kind === BUFFER_KIND || owner?.kind === REQUEST_KIND;
}

/** The virtual pods that fit on the nodes that are there, each with its node. */
export function placeHeadroom(
  solve: Solver,
  snapshot: Snapshot,
  headroom: readonly Pod[],
  settings: PlanSettings,
): Pod[] {
  if (headroom.length === 0) return [];
  const real = snapshot.pods.filter((pod) => pod.nodeName !== undefined && !isVirtual(pod));
  const destinations = destinationsOf(solve({ ...snapshot, pods: [...real, ...headroom] }, settings).existingNodes);
  return headroom.flatMap((pod) => (destinations.has(pod.id) ? [{ ...pod, nodeName: destinations.get(pod.id) }] : []));
}

/** With the placed virtual pods, and no pending pod. Any other node keeps its list, and what was worked out from it. */
export function withHeadroom(snapshot: Snapshot, placed: readonly Pod[]): Snapshot {
  const changed = new Map<string | undefined, Pod[]>([[undefined, []]]);
  for (const [name, pods] of groupBy(placed, ({ nodeName }) => nodeName))
    changed.set(name, [...podsOn(snapshot, name), ...pods]);
  return withPodsOn(snapshot, changed);
}
