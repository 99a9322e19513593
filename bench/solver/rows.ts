import type { Effort } from "../../src/model/plan.js";
import type { Workload } from "./folder.js";
import type { Measurement } from "./measure.js";
import { misses, timeLimitMs } from "./targets.js";

export interface Result extends Measurement {
  readonly workload: Workload;
  readonly planner: Effort | "peer";
}

const COLUMNS = [
  "Price",
  "To best known",
  "Bound",
  "To known bound",
  "Nodes",
  "Solve ms",
  "Limit ms",
  "Process ms",
  "Peak MiB",
];

export const HEAD = [
  line(["Workload", "Planner", ...COLUMNS, "Misses"]),
  line(["---", "---", ...COLUMNS.map(() => "---:"), "---"]),
].join("\n");

/** A row of a Markdown table, padded so that a terminal shows columns too. */
function line([name = "", planner = "", ...figures]: readonly string[]): string {
  const padded = figures.map((cell, at) => cell.padStart(Math.max(COLUMNS[at]?.length ?? 0, at < 3 ? 9 : 0)));
  return `| ${[name.padEnd(14), planner.padEnd(14), ...padded].join(" | ")} |`;
}

function figure(value: number | null | undefined, digits = 0): string {
  return typeof value === "number" && Number.isFinite(value) ? value.toFixed(digits) : "";
}

function priceCells(price: number | null | undefined, best: number | undefined): string[] {
  return [figure(price, 3), figure(price && best && price / best, 4)];
}

export function missesOf({ workload: { baseline }, planner, plan }: Result): string[] {
  if (planner === "peer") return plan.unschedulable?.length > 0 ? ["pods"] : [];
  const isLate = plan.summary.solveMs > timeLimitMs(planner, baseline);
  return [...misses(plan, planner, baseline), ...(isLate ? ["time"] : [])];
}

export function rowOf(result: Result): string {
  const { workload, planner, plan, processMs, peakMiB } = result;
  const { name, baseline } = workload;
  return line([
    name,
    planner,
    ...priceCells(plan.summary.pricePerHour, baseline?.bestKnownPerHour),
    ...priceCells(plan.summary.lowerBoundPerHour, baseline?.lowerBoundPerHour),
    ...[plan.nodes?.length, plan.summary.solveMs].map((value) => figure(value)),
    planner === "peer" ? "" : figure(timeLimitMs(planner, baseline)),
    ...[processMs, peakMiB].map((value) => figure(value)),
    missesOf(result).join(", "),
  ]);
}

export function recordedRows({ name, baseline }: Workload): string[] {
  if (!baseline?.peerPricePerHour) return [];
  const { peerPricePerHour, peerTunedPricePerHour, peerNodes, peerSolveMs, peerPeakRssMiB } = baseline;
  const row = (
    planner: string,
    price: number | null | undefined,
    rest: readonly (number | null | undefined)[],
  ): string =>
    line([
      ...[name, planner, ...priceCells(price, baseline.bestKnownPerHour), "", ""],
      ...Array.from({ length: 6 }, (_, at) => figure(rest[at])),
    ]);
  return [
    row("recorded peer", peerPricePerHour, [peerNodes, peerSolveMs, null, null, peerPeakRssMiB]),
    ...(peerTunedPricePerHour ? [row("recorded tuned", peerTunedPricePerHour, [])] : []),
  ];
}
