import type { Placement, Plan, PlanSettings, Solution } from "../model/plan.js";
import { type Pod, successorOf } from "../model/pod.js";
import { podsByNode, withPodsOn } from "../model/pods-by-node.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks, Solver } from "../model/solver.js";
import { makePlan, withoutFaults } from "./plan.js";

export interface Demand {
  readonly snapshot: Snapshot;
  /** The pods to place: pending ones, those of nodes that are being deleted, and any that are not in the snapshot. */
  readonly pods: readonly Pod[];
  readonly settings: PlanSettings;
}

export type PlanActions = Pick<Plan, "nodes" | "existingNodes">;

/** Plans for the pods that are asked for. Other pending pods are still the scheduler's to try. */
export function provision(solve: Solver, demand: Demand, hooks?: SolveHooks): Plan {
  return makePlan((...given) => withPriceBoundOnly(solve(...given)), pendingIn(demand), demand.settings, hooks);
}

/** Each bound is proved when it is read, and the controller reports only this one. */
function withPriceBoundOnly(solution: Solution): Solution {
  const { nodes, existingNodes, unplaced, pricePerHour } = solution;
  return {
    nodes,
    existingNodes,
    unplaced,
    pricePerHour,
    get lowerBoundPerHour(): number {
      return solution.lowerBoundPerHour;
    },
  };
}

/**
 * The part of a plan that is still valid now that the cluster has changed. A new node that has lost pods is dropped
 * whole, since a cheaper one may do for the rest.
 */
export function recheck(_solve: Solver, { plan, ...demand }: Demand & { readonly plan: PlanActions }): PlanActions {
  const wanted = new Set(demand.pods.map(({ id }) => id));
  const isWhole = ({ pods }: Placement): boolean => pods.every((id) => wanted.has(id));
  const stillWanted = ({ name, pods }: Placement): Placement => ({ name, pods: pods.filter((id) => wanted.has(id)) });
  const actions = { nodes: plan.nodes.filter(isWhole), existingNodes: plan.existingNodes.map(stillWanted) };
  const { nodes, existingNodes } = withoutFaults(pendingIn(demand), actions, demand.settings);
  return { nodes, existingNodes: existingNodes.filter(({ pods }) => pods.length > 0) };
}

function pendingIn({ snapshot, pods }: Demand): Snapshot {
  const wanted = new Set(pods.map(({ id }) => id));
  const changed = new Map<string | undefined, readonly Pod[]>();
  // Any other node keeps its list, and so what the solver has worked out from it.
  for (const [name, own] of podsByNode(snapshot))
    if (own.some(({ id }) => wanted.has(id)))
      changed.set(
        name,
        own.filter(({ id }) => !wanted.has(id)),
      );
  return withPodsOn(
    snapshot,
    changed.set(
      undefined,
      pods.map((pod) => ({ ...successorOf(pod), nodeName: undefined })),
    ),
  );
}
