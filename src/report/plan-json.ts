import { LABEL_ALIASES } from "../model/labels.js";
import type { PlannedNode } from "../model/plan.js";
import { formatResources } from "../model/resources.js";
import { billJson } from "./bill.js";
import { roundPrice } from "./money.js";
import type { PlanOutput, PlanOutputNode } from "./plan-output.js";
import { countPods, type PlanReport } from "./plan-report.js";

export function planJson(report: PlanReport): PlanOutput {
  const { plan, pricing, notes, aliases, solveMs, resilience, bill, estimatedNodes } = report;
  const { nodes, existingNodes, unschedulable } = plan;
  const costBound = (plan.cost ?? plan).lowerBoundPerHour;
  return {
    nodes: nodes.map((node) => nodeJson(node, aliases)),
    existingNodes: existingNodes.map(({ name, pods }) => ({ name, pods: [...pods] })),
    unschedulable: unschedulable.map(({ pod, reason }) => ({ pod, reason })),
    summary: {
      pods: countPods(nodes) + countPods(existingNodes) + unschedulable.length,
      pricePerHour: roundPrice(plan.pricePerHour),
      lowerBoundPerHour: roundPrice(plan.lowerBoundPerHour),
      costPerHour: roundPrice(plan.cost?.perHour ?? plan.pricePerHour),
      costLowerBoundPerHour: roundPrice(costBound),
      costLowerBoundWithPreferencesPerHour: roundPrice(plan.boundWithPreferencesPerHour ?? costBound),
      estimatedNodes,
      solveMs,
      ...pricing,
    },
    bill: billJson(bill),
    resilience,
    notes: [...notes],
  };
}

/** The model has only the stable label keys. A real node has their `aliases` too, from its kubelet and drivers. */
function nodeJson(node: PlannedNode, aliases: readonly string[]): PlanOutputNode {
  const { name, instanceType, zone, capacityType, pricePerHour } = node;
  const aliased = aliases
    .map((alias) => [alias, node.labels[LABEL_ALIASES.get(alias) ?? alias]])
    .filter(([, value]) => value);
  const byPrice = node.alternatives.toSorted((a, b) => a.pricePerHour - b.pricePerHour);
  const alternatives = new Set(byPrice.map((purchase) => purchase.instanceType));
  alternatives.delete(instanceType);
  return {
    name,
    nodePool: node.pool,
    instanceType,
    zone,
    capacityType,
    pricePerHour,
    alternatives: [...alternatives],
    labels: { ...node.labels, ...Object.fromEntries(aliased) },
    taints: node.taints.map((taint) => ({ ...taint })),
    allocatable: formatResources(node.allocatable),
    pods: [...node.pods],
  };
}
