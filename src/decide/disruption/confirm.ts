/** Tests a step just before it evicts, against the cluster as it is by then. */
import { refusal } from "../../check/filter.js";
import type { Host } from "../../check/host.js";
import { groupBy } from "../../model/group-by.js";
import type { Blocker, MoveReason } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { Placement, PlanSettings } from "../../model/plan.js";
import type { Pod } from "../../model/pod.js";
import { ReplicaSpread } from "../../model/replica-spread.js";
import type { Snapshot } from "../../model/snapshot.js";
import { withoutFaults } from "../plan.js";
import { destinationsOf, placementsOf, vacate } from "./apply.js";
import type { PodBlockers } from "./blockers.js";
import { allowedDisruptions, budgetsAt } from "./budgets/budgets.js";
import { type Candidate, isEmpty } from "./candidate.js";
import { GpuModels } from "./gpu-model.js";
import { blockerOf } from "./rules.js";

/** What has come to keep one of a move's nodes since it was planned. */
export function blockerSincePlanned(
  candidates: readonly Candidate[],
  reason: MoveReason,
  podBlockers: PodBlockers,
  now: number,
): Blocker | undefined {
  for (const candidate of candidates) {
    // The node is tainted, so pods can only have left it, and that is no cause to wait again.
    const settled = { ...candidate, node: { ...candidate.node, lastPodEventAt: -Infinity } };
    const blocker = blockerOf(settled, { reason, now, podBlockers, externalBlockers: [] });
    if (blocker) return blocker;
    if (reason === "Empty" && !isEmpty(candidate))
      return { rule: "not empty", message: `a pod has come to ${candidate.node.name}` };
  }
  return undefined;
}

/** Whether a step's nodes fit their budgets. `nodes` has them, and all that are not yet disrupted, as running. */
export function budgetBlockerOf(
  candidates: readonly Candidate[],
  nodes: readonly Node[],
  reason: MoveReason,
  now: number,
): Blocker | undefined {
  for (const [pool, taken] of groupBy(candidates, (candidate) => candidate.pool)) {
    const own = nodes.filter((node) => node.pool === pool.name);
    if (allowedDisruptions(budgetsAt(pool, now), own, reason) >= taken.length) continue;
    return { rule: "budget", message: `the budgets of pool ${pool.name} no longer allow it` };
  }
  return undefined;
}

/**
 * Returns the new node of each of `pods`, which are leaving `nodes`. A pod that came after the plan, or whose room has
 * been taken, gets any other node that it fits on: one with its GPU model and, if there is one, that keeps its spread.
 */
export function confirmPlaces(
  snapshot: Snapshot,
  nodes: readonly string[],
  pods: readonly Pod[],
  planned: ReadonlyMap<string, string>,
  settings: PlanSettings,
): readonly Placement[] | Blocker {
  if (pods.length === 0) return [];
  const problem = vacate(snapshot, new Set(nodes), pods);
  const known = pods.flatMap(({ id }) => {
    const name = planned.get(id);
    return name === undefined ? [] : [[id, name] as const];
  });
  const sound = withoutFaults(problem, { nodes: [], existingNodes: placementsOf(known) }, settings);
  const destinations = destinationsOf(sound.existingNodes);
  if (pods.every(({ id }) => destinations.has(id))) return placementsOf(destinations);
  const models = new GpuModels(snapshot);
  const { layout } = sound.state;
  const open = problem.nodes
    .filter(({ phase }) => phase === "running")
    .flatMap(({ name }) => layout.hosts.get(name) ?? []);
  const spread = new ReplicaSpread(snapshot, settings);
  for (const running of pods) {
    if (destinations.has(running.id)) continue;
    const pod = { ...models.keep(running), nodeName: undefined };
    const fitting = open.filter((each) => !refusal(layout, pod, each));
    const keepsSpread = ({ name }: Host): boolean =>
      !spread.worsenedBy(pods, { nodes: [], existingNodes: placementsOf([...destinations, [pod.id, name]]) });
    const host = fitting.find(keepsSpread) ?? fitting[0];
    if (!host) return { rule: "no place", pod: pod.id, message: `pod ${pod.id} has no other place` };
    layout.bind(pod, host);
    destinations.set(pod.id, host.name);
  }
  return placementsOf(destinations);
}
