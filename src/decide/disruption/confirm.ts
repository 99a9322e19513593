/** Tests a step just before it evicts, against the cluster as it is by then. */
import { refusal } from "../../check/filter.js";
import type { Hold } from "../../model/move.js";
import type { Placement, PlanSettings } from "../../model/plan.js";
import type { Pod } from "../../model/pod.js";
import type { Snapshot } from "../../model/snapshot.js";
import { withoutFaults } from "../plan.js";
import { destinationsOf, placementsOf, vacate } from "./apply.js";

/**
 * Gives the places of `pods`, which are leaving `nodes`. A pod that came after the plan, or whose place has been
 * taken, gets any other that there is.
 */
export function confirmPlaces(
  snapshot: Snapshot,
  nodes: readonly string[],
  pods: readonly Pod[],
  planned: ReadonlyMap<string, string>,
  settings: PlanSettings,
): readonly Placement[] | Hold {
  if (pods.length === 0) return [];
  const problem = vacate(snapshot, new Set(nodes), pods);
  const known = pods.flatMap(({ id }) => {
    const name = planned.get(id);
    return name === undefined ? [] : [[id, name] as const];
  });
  const sound = withoutFaults(problem, { nodes: [], existingNodes: placementsOf(known) }, settings);
  const destinations = destinationsOf(sound.existingNodes);
  const { layout } = sound.state;
  const open = problem.nodes
    .filter(({ phase }) => phase === "running")
    .flatMap(({ name }) => layout.hosts.get(name) ?? []);
  for (const pod of problem.pods) {
    if (pod.nodeName !== undefined || destinations.has(pod.id)) continue;
    const host = open.find((each) => !refusal(layout, pod, each));
    if (!host) return { rule: "no place", pod: pod.id, message: `pod ${pod.id} has no other place` };
    layout.bind(pod, host);
    destinations.set(pod.id, host.name);
  }
  return placementsOf(destinations);
}
