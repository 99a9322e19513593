/** What the text and the page of a plan both say. */

import { groupBy } from "../model/group-by.js";
import { totalPrice } from "../model/objective.js";
import type { Plan, PlannedNode } from "../model/plan.js";
import { describeEstimates, describeTerms } from "./bill.js";
import { describePrice, formatMoney, roundDown } from "./money.js";
import { countPods, type PlanReport } from "./plan-report.js";
import { type Column, counted, withSeparators } from "./terminal.js";

/** The new nodes of one pool, type and capacity type. */
export interface LaunchRow {
  readonly pool: string;
  readonly type: string;
  readonly capacityType: string;
  readonly nodes: readonly PlannedNode[];
}

export function headline({ plan, estimatedNodes }: PlanReport): string {
  const { nodes, existingNodes, unschedulable } = plan;
  const parts = [
    nodes.length > 0 && `${counted(countPods(nodes), "pod")} on ${counted(nodes.length, "new node")}`,
    existingNodes.length > 0 &&
      `${counted(countPods(existingNodes), "pod")} on ${counted(existingNodes.length, "existing node")}`,
    unschedulable.length > 0 && `${counted(unschedulable.length, "pod")} with no place`,
  ].filter(Boolean);
  if (parts.length === 0) return "No pod is pending, so no node is needed.";
  return `Plan: ${parts.join(", ")}.${describeEstimates(estimatedNodes)}`;
}

/** The dearest come first. */
export function rowsOf(nodes: readonly PlannedNode[]): LaunchRow[] {
  const groups = groupBy(nodes, ({ pool, instanceType, capacityType }) =>
    JSON.stringify([pool, instanceType, capacityType]),
  );
  return [...groups.values()]
    .sort((a, b) => totalPrice(b) - totalPrice(a))
    .flatMap((group) =>
      group
        .slice(0, 1)
        .map(({ pool, instanceType, capacityType }) => ({ pool, type: instanceType, capacityType, nodes: group })),
    );
}

export function rowColumns(currency: string): Column<LaunchRow>[] {
  return [
    { title: "Pool", cell: (row) => row.pool },
    { title: "Type", cell: (row) => row.type },
    { title: "Capacity", cell: (row) => row.capacityType },
    { title: "Nodes", numeric: true, cell: (row) => withSeparators(String(row.nodes.length)) },
    { title: "Pods", numeric: true, cell: (row) => withSeparators(String(countPods(row.nodes))) },
    { title: "An hour", numeric: true, cell: (row) => formatMoney(totalPrice(row.nodes), currency, "hour") },
    { title: "A month", numeric: true, cell: (row) => formatMoney(totalPrice(row.nodes), currency, "month") },
  ];
}

export function describeBill({ bill, pricing: { currency } }: PlanReport): string[] {
  const terms = describeTerms(bill, currency);
  return terms ? [`Bill: ${describePrice(bill.total, currency)}, ${terms}.`] : [];
}

/** It speaks of what the plan minimised. A cost is not a sum that anyone pays, so only its gap is shown. */
export function describeBound(plan: Plan, currency: string): string[] {
  const { lowerBoundPerHour } = plan.cost ?? plan;
  const cost = plan.cost?.perHour ?? plan.pricePerHour;
  // Rounded up, so that the sentence stays true.
  const percentOver = (bound: number): string | undefined =>
    cost - bound < 1e-7 ? undefined : (Math.ceil((cost / bound - 1) * 1000) / 10).toFixed(1);
  const percent = percentOver(lowerBoundPerHour);
  if (!percent) return ["Bound: no plan for these pods costs less."];
  if (lowerBoundPerHour <= 0) return [];
  const detail = plan.cost
    ? ", with every term of a node's cost counted"
    : `; no plan for these pods costs under ${formatMoney(roundDown(lowerBoundPerHour), currency, "hour")} an hour`;
  const plain = `within ${percent}% of the optimum${detail}.`;
  const preferred = percentOver(plan.boundWithPreferencesPerHour ?? lowerBoundPerHour);
  if (preferred === percent) return [`Bound: ${plain}`];
  return [
    `Bound: ${preferred ? `within ${preferred}% of ` : ""}the optimum, of plans that spread replicas and meet preferences as this one does.`,
    `Of all plans: ${plain}`,
  ];
}

export function describeRunning({ runningPricePerHour: price, pricing }: PlanReport): string[] {
  return price > 0 ? [`The nodes that pools already have cost ${describePrice(price, pricing.currency)}.`] : [];
}

/** The pods that have no place, the commonest reason first. */
export function refusalsOf({ unschedulable }: Plan): { reason: string; pods: string[] }[] {
  return [...groupBy(unschedulable, ({ reason }) => reason)]
    .map(([reason, entries]) => ({ reason, pods: entries.map(({ pod }) => pod) }))
    .sort((a, b) => b.pods.length - a.pods.length);
}
