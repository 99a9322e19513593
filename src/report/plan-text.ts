import { groupBy } from "../model/group-by.js";
import type { Plan, PlannedNode } from "../model/plan.js";
import { describePrice, formatMoney } from "./money.js";
import { countPods, describePricing, type PlanReport } from "./plan-report.js";
import {
  type Column,
  counted,
  listed,
  type Paint,
  page,
  painter,
  printable,
  table,
  withSeparators,
} from "./terminal.js";

const MAX_ROWS = 25;
const MAX_REASONS = 10;
const PODS_NAMED = 3;

interface Row {
  readonly pool: string;
  readonly type: string;
  readonly capacityType: string;
  readonly nodes: readonly PlannedNode[];
}

export function planText({ plan, pricing, notes, runningPricePerHour }: PlanReport, colour: boolean): string {
  const paint = painter(colour);
  return page([
    [paint("bold", headline(plan))],
    plan.nodes.length > 0 ? nodeTable(plan.nodes, pricing.currency, paint) : [],
    plan.nodes.length > 0 ? [...priceLines(plan, pricing.currency, paint), printable(describePricing(pricing))] : [],
    runningPricePerHour > 0
      ? [`The nodes that pools already have cost ${describePrice(runningPricePerHour, pricing.currency)}.`]
      : [],
    unschedulableLines(plan, paint),
    notes.map((note) => paint("dim", `Note: ${printable(note)}`)),
  ]);
}

function headline({ nodes, existingNodes, unschedulable }: Plan): string {
  const parts = [
    nodes.length > 0 && `${counted(countPods(nodes), "pod")} on ${counted(nodes.length, "new node")}`,
    existingNodes.length > 0 &&
      `${counted(countPods(existingNodes), "pod")} on ${counted(existingNodes.length, "existing node")}`,
    unschedulable.length > 0 && `${counted(unschedulable.length, "pod")} with no place`,
  ].filter(Boolean);
  return parts.length > 0 ? `Plan: ${parts.join(", ")}.` : "No pod is pending, so no node is needed.";
}

function priceOf(nodes: readonly PlannedNode[]): number {
  return nodes.reduce((total, { pricePerHour }) => total + pricePerHour, 0);
}

/** By pool, the dearest first. Where there are too many, the cheapest of all share a row. */
function rowsOf(nodes: readonly PlannedNode[]): Row[] {
  const groups = groupBy(nodes, ({ pool, instanceType, capacityType }) =>
    JSON.stringify([pool, instanceType, capacityType]),
  );
  const rows = [...groups.values()]
    .sort((a, b) => priceOf(b) - priceOf(a))
    .flatMap((group) =>
      group
        .slice(0, 1)
        .map(({ pool, instanceType, capacityType }) => ({ pool, type: instanceType, capacityType, nodes: group })),
    );
  const rest = rows.length > MAX_ROWS ? rows.splice(MAX_ROWS - 1) : [];
  const shown: Row[] = rows.sort((a, b) => Number(a.pool > b.pool) - Number(a.pool < b.pool));
  const others = { pool: "", type: `${rest.length} more`, capacityType: "", nodes: rest.flatMap((row) => row.nodes) };
  return rest.length > 0 ? [...shown, others] : shown;
}

function nodeTable(nodes: readonly PlannedNode[], currency: string, paint: Paint): string[] {
  const columns: Column<Row>[] = [
    { title: "POOL", cell: (row) => row.pool },
    { title: "TYPE", cell: (row) => row.type },
    { title: "CAPACITY", cell: (row) => row.capacityType },
    { title: "NODES", numeric: true, cell: (row) => withSeparators(String(row.nodes.length)) },
    { title: "PODS", numeric: true, cell: (row) => withSeparators(String(countPods(row.nodes))) },
    { title: "AN HOUR", numeric: true, cell: (row) => formatMoney(priceOf(row.nodes), currency, "hour") },
    { title: "A MONTH", numeric: true, cell: (row) => formatMoney(priceOf(row.nodes), currency, "month") },
  ];
  return table(columns, rowsOf(nodes)).map((line, index) => (index === 0 ? paint("dim", line) : line));
}

function priceLines({ pricePerHour, lowerBoundPerHour }: Plan, currency: string, paint: Paint): string[] {
  const lines = [`Price: ${paint("bold", describePrice(pricePerHour, currency))}.`];
  const gap = pricePerHour - lowerBoundPerHour;
  if (gap < 1e-7) return [...lines, "Bound: no plan for these pods costs less."];
  if (lowerBoundPerHour <= 0) return lines;
  // Rounded up, so that the sentence stays true.
  const percent = (Math.ceil((gap / lowerBoundPerHour) * 1000) / 10).toFixed(1);
  const bound = formatMoney(Math.floor(lowerBoundPerHour * 1e4) / 1e4, currency, "hour");
  return [...lines, `Bound: within ${percent}% of the optimum; no plan for these pods costs under ${bound} an hour.`];
}

function unschedulableLines({ unschedulable }: Plan, paint: Paint): string[] {
  const groups = [...groupBy(unschedulable, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  const lines = groups.slice(0, MAX_REASONS).flatMap(([reason, entries]) => {
    const pods = entries.map(({ pod }) => pod);
    return [`  ${printable(listed(pods, PODS_NAMED))}`, `    ${printable(reason)}`];
  });
  if (groups.length > MAX_REASONS)
    lines.push(`  and ${counted(groups.length - MAX_REASONS, "more reason")}; -o json lists every pod`);
  return lines.length > 0 ? [paint("red", "No place:"), ...lines] : [];
}
