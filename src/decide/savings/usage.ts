import { CAPACITY_TYPE, INSTANCE_TYPE, labelOf, ZONE } from "../../model/labels.js";
import type { Blocker } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { Plan } from "../../model/plan.js";
import { belongsToNode, type Pod } from "../../model/pod.js";
import { podsByNode } from "../../model/pods-by-node.js";
import { sum } from "../../model/resources.js";
import type { NodeUsage, Savings } from "../../model/savings.js";
import type { Snapshot } from "../../model/snapshot.js";
import { destinationsOf, withLaunches } from "../disruption/apply.js";

/** Each node of a pool, with its pods. */
export function usagesOf({ nodes, pods }: Snapshot, blockers?: ReadonlyMap<string, Blocker>): NodeUsage[] {
  const podsOn = podsByNode({ pods });
  return nodes
    .filter(({ pool }) => pool !== undefined)
    .map((node) => ({ ...usageOf(node, podsOn.get(node.name) ?? []), blocker: blockers?.get(node.name) }));
}

/** The nodes of pools, and any other that gets a pod, before a plan and after it. */
export function usagesAround(snapshot: Snapshot, plan: Plan): Pick<Savings, "before" | "after"> {
  const hosts = new Set(plan.existingNodes.map(({ name }) => name));
  const nodes = snapshot.nodes.map((node) => (hosts.has(node.name) ? { ...node, pool: node.pool ?? "" } : node));
  const before = { ...snapshot, nodes };
  return { before: usagesOf(before), after: usagesOf(withPlan(before, plan)) };
}

export function usageOf({ name, pool = "", labels, pricePerHour, allocatable }: Node, pods: readonly Pod[]): NodeUsage {
  return {
    name,
    pool,
    instanceType: labels[INSTANCE_TYPE],
    zone: labels[ZONE],
    capacityType: labels[CAPACITY_TYPE] ?? "on-demand",
    pricePerHour,
    allocatable,
    requested: sum(pods.map(({ shape }) => shape.requests)),
    pods: pods.map((pod) => ({
      id: pod.id,
      workload: workloadOf(pod),
      requests: pod.shape.requests,
      daemon: belongsToNode(pod),
    })),
  };
}

/** The name of a pod's workload, such as `Deployment shop/web`. A pod with no controller is its own workload. */
export function workloadOf({ id, owner, shape: { namespace, labels } }: Pod): string {
  if (!owner) return `Pod ${id}`;
  if (owner.kind === "Node") return `Pod ${id.replace(`-${owner.name}`, "")}`;
  const hash = `-${labelOf(labels, "pod-template-hash")}`;
  return owner.kind === "ReplicaSet" && owner.name.endsWith(hash)
    ? `Deployment ${namespace}/${owner.name.slice(0, -hash.length)}`
    : `${owner.kind} ${namespace}/${owner.name}`;
}

/** The cluster once a plan's nodes are launched and its pods are bound. Unschedulable pods are left out. */
export function withPlan(snapshot: Snapshot, plan: Plan): Snapshot {
  const places = destinationsOf([...plan.nodes, ...plan.existingNodes]);
  const grown = withLaunches(snapshot, plan.nodes, "starting");
  const pods = grown.pods.flatMap((pod) => {
    const nodeName = pod.nodeName ?? places.get(pod.id);
    return nodeName === undefined ? [] : [{ ...pod, nodeName }];
  });
  return { ...grown, pods };
}
