import type { Plan } from "../../model/plan.js";
import type { Snapshot } from "../../model/snapshot.js";
import { destinationsOf, withLaunches } from "../disruption/apply.js";

/** The cluster once a plan's nodes are launched and its pods are bound. Those with no place are left out. */
export function withPlan(snapshot: Snapshot, plan: Plan): Snapshot {
  const places = destinationsOf([...plan.nodes, ...plan.existingNodes]);
  const grown = withLaunches(snapshot, plan.nodes, "starting");
  const pods = grown.pods.flatMap((pod) => {
    const nodeName = pod.nodeName ?? places.get(pod.id);
    return nodeName === undefined ? [] : [{ ...pod, nodeName }];
  });
  return { ...grown, pods };
}
