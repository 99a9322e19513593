import type { Diff, Rollout } from "../model/diff.js";
import { formatDuration, SECOND } from "../model/duration.js";
import { groupBy } from "../model/group-by.js";
import { formatMoney, roundPrice } from "./money.js";
import { counted, page, painter, printable, table } from "./terminal.js";

export interface DiffReport extends Diff {
  readonly currency: string;
  readonly notes: readonly string[];
}

interface DiffTable {
  readonly title: string;
  readonly columns: readonly string[];
  readonly rows: readonly (readonly string[])[];
}

/** A comment on a pull request holds 65,536 characters. */
const MAX_ROWS = 30;
const MAX_CELL_LENGTH = 300;

export function diffJson(report: DiffReport): object {
  const { drifts, possibleDrifts, reverted, held, evictions, deletedPods, unschedulable, rollouts, currency } = report;
  const settled = report.settledPricePerHour;
  return {
    ...{ drifts, possibleDrifts, reverted },
    held: held.map(({ node, blocker }) => ({ node, rule: blocker.rule, reason: blocker.message })),
    ...{ evictions, deletedPods, unschedulable },
    rollouts: rollouts.map(({ durationMs, ...rollout }) => ({
      ...rollout,
      seconds: durationMs === undefined ? null : Math.round(durationMs / SECOND),
    })),
    summary: {
      currency,
      currentPricePerHour: roundPrice(report.currentPricePerHour),
      pricePerHour: roundPrice(report.pricePerHour),
      settledPricePerHour: settled ? { before: roundPrice(settled.before), after: roundPrice(settled.after) } : null,
      complete: report.complete,
    },
  };
}

export function diffText(report: DiffReport, colour: boolean): string {
  const [headline = "", ...summary] = summaryOf(report);
  return page([
    [painter(colour)("bold", headline), ...summary],
    ...sectionsOf(report).map(({ title, columns, rows }) => [
      `${title}:`,
      ...table(
        columns.map((name, at) => ({ title: name, cell: (row: readonly string[]) => row[at] ?? "" })),
        rows.slice(0, MAX_ROWS),
      ).map((line) => `  ${line}`),
      ...moreOf(rows),
    ]),
  ]);
}

export function diffMarkdown(report: DiffReport): string {
  const [headline = "", ...summary] = summaryOf(report);
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  const notes = report.notes.map((note) => [note]);
  const sections = [
    ...sectionsOf(report),
    ...(notes.length > 0 ? [{ title: "Assumptions", columns: ["note"], rows: notes }] : []),
  ];
  return page([
    [`### Dovetail: ${headline}`],
    summary.map((sentence) => `- ${sentence.replaceAll("$", "\\$")}`),
    ...sections.flatMap(({ title, columns, rows }) => [
      [`<details><summary>${title} (${rows.length})</summary>`],
      [line(columns), line(columns.map(() => "---")), ...rows.slice(0, MAX_ROWS).map((row) => line(row.map(asCode)))],
      moreOf(rows),
      ["</details>"],
    ]),
  ]);
}

/** In a code span, text from the cluster makes no link, mention or markup. A table still needs its bars escaped. */
function asCode(text: string): string {
  return `\`${printable(text.slice(0, MAX_CELL_LENGTH)).replaceAll("`", "'").replace(/\\*\|/g, "\\|")}\``;
}

function moreOf({ length }: DiffTable["rows"]): string[] {
  return length > MAX_ROWS ? [`and ${length - MAX_ROWS} more; -o json has them all`] : [];
}

function summaryOf(report: DiffReport): string[] {
  const { drifts, possibleDrifts, reverted, evictions, deletedPods, unschedulable, currency } = report;
  const { currentPricePerHour: now, pricePerHour: then, settledPricePerHour: settled } = report;
  const change = (from: number, to: number): string =>
    `from ${formatMoney(from, currency, "hour")} to ${formatMoney(to, currency, "hour")} an hour (${to >= from - 1e-9 ? "+" : ""}${formatMoney(to - from, currency, "month")} a month)`;
  const possibly = possibleDrifts.length > 0 ? `, and ${possibleDrifts.length} may` : "";
  return [
    `${counted(drifts.length, "node")} would drift${possibly}.`,
    `${counted(evictions.length, "pod")} would be evicted, and ${unschedulable.length} would have no place.`,
    deletedPods.length > 0 && `Their own workloads would replace or remove ${counted(deletedPods.length, "pod")}.`,
    reverted.length > 0 && `${counted(reverted.length, "node")} would no longer be drifted.`,
    `The price would go ${change(now, then)}.`,
    settled && `With all consolidation done on both sides, it would go ${change(settled.before, settled.after)}.`,
    !report.complete &&
      "The search ran out of time, so some drifted nodes count at their old price; raise --time-limit.",
  ].filter((sentence) => typeof sentence === "string");
}

function sectionsOf({ drifts, possibleDrifts, held, rollouts, unschedulable, evictions }: DiffReport): DiffTable[] {
  const evicted = groupBy(evictions, ({ node }) => node);
  const driftRows = (all: Diff["drifts"]): string[][] =>
    all.map(({ node, pool, reason }) => [node, pool, reason, String(evicted.get(node)?.length ?? 0)]);
  const takes = ({ durationMs }: Rollout): string =>
    durationMs === undefined ? "never ends: the budgets allow no drift" : `about ${formatDuration(durationMs)}`;
  return [
    {
      title: "Pods with no place",
      columns: ["pod", "reason"],
      rows: unschedulable.map(({ pod, reason }) => [pod, reason]),
    },
    {
      title: "Rollouts",
      columns: ["pool", "nodes", "batches", "time"],
      rows: rollouts.map((each) => [each.pool, String(each.nodes), String(each.batches), takes(each)]),
    },
    { title: "Nodes that would drift", columns: ["node", "pool", "reason", "evictions"], rows: driftRows(drifts) },
    {
      title: "Nodes that may drift",
      columns: ["node", "pool", "depends on", "evictions"],
      rows: driftRows(possibleDrifts),
    },
    {
      title: "Drifted nodes that would stay",
      columns: ["node", "reason"],
      rows: held.map(({ node, blocker }) => [node, blocker.message]),
    },
  ].filter(({ rows }) => rows.length > 0);
}
