import { groupBy } from "../model/group-by.js";
import type { Filling, ProposedMove, RuleCost, Share } from "../model/savings.js";
import { describePrice, formatMoney } from "./money.js";
import { describePricing } from "./plan-report.js";
import type { SavingsReport } from "./savings-report.js";
import { type Column, counted, listed, type Paint, page, painter, printable, table } from "./terminal.js";

const MAX_ROWS = 10;

export function savingsText(report: SavingsReport, colour: boolean): string {
  const paint = painter(colour);
  const { currency } = report.pricing;
  const section = <Row>(title: string, columns: readonly Column<Row>[], rows: readonly Row[]): string[] => {
    const [titles = "", ...lines] = table(columns, rows.slice(0, MAX_ROWS));
    const body = [paint("dim", titles), ...lines, ...rest(rows)].map((line) => `  ${line}`);
    return rows.length > 0 ? [paint("bold", title), ...body] : [];
  };
  const monthly = <Row>(title: string, price: (row: Row) => number): Column<Row> => ({
    title,
    numeric: true,
    cell: (row) => formatMoney(price(row), currency, "month"),
  });
  const ruleColumns: Column<RuleCost>[] = [
    monthly("A MONTH", (rule) => rule.savingPerHour),
    { title: "NODES", numeric: true, cell: (rule) => String(rule.nodes) },
    { title: "WHERE", cell: (rule) => rule.subject },
    { title: "CHANGE", cell: (rule) => rule.change },
  ];
  const shareColumns = (title: string): Column<Share>[] => [
    monthly("A MONTH", (share) => share.pricePerHour),
    { title: "PODS", numeric: true, cell: (share) => String(share.pods) },
    { title, cell: (share) => share.name },
  ];
  return page([
    summaryLines(report, paint),
    moveLines(report, paint),
    section("What more would be saved with other rules (estimates, which overlap):", ruleColumns, report.rules),
    section("Today's cost by namespace:", shareColumns("NAMESPACE"), report.costs.namespaces),
    section("Today's cost by workload:", shareColumns("WORKLOAD"), report.costs.workloads),
    report.notes.map((note) => paint("dim", `Note: ${printable(note)}`)),
  ]);
}

function rest(rows: readonly unknown[]): string[] {
  return rows.length > MAX_ROWS ? [`and ${rows.length - MAX_ROWS} more; -o json lists all`] : [];
}

function summaryLines(report: SavingsReport, paint: Paint): string[] {
  const { currentPricePerHour: current, pricePerHour, lowerBoundPerHour, moves, costs, pricing } = report;
  const price = (amount: number): string => describePrice(amount, pricing.currency);
  const percent = (amount: number): string => `${current > 0 ? ((100 * Math.abs(amount)) / current).toFixed(1) : 0}%`;
  const count = (nodes: readonly Filling[]): string =>
    counted(nodes.filter((node) => node.pricePerHour !== undefined).length, "node");
  const saving = current - pricePerHour;
  const evicted = new Set(moves.flatMap(({ evictions }) => evictions.map(({ pod }) => pod))).size;
  const headline =
    moves.length === 0
      ? "No move would save enough to be worth making."
      : `${saving < 0 ? "Replacing outdated nodes adds" : "Saving:"} ${price(Math.abs(saving))} (${percent(saving)}), in ${counted(moves.length, "move")} of ${counted(evicted, "pod")}.`;
  return [
    paint("bold", headline),
    "",
    `Today: ${price(current)}, for ${count(report.before)}.`,
    `Idle:  ${price(costs.idlePerHour)} (${percent(costs.idlePerHour)}) pays for room that no pod requests.`,
    `After: ${price(pricePerHour)}, for ${count(report.after)}.`,
    `Bound: ${price(Math.floor(lowerBoundPerHour * 1e4 + 1e-6) / 1e4)}; these pools can't hold these pods for less.`,
    printable(describePricing(pricing)),
  ];
}

function moveLines({ moves, pricing }: SavingsReport, paint: Paint): string[] {
  const lines = moves.slice(0, MAX_ROWS).flatMap((move) => describeMove(move, pricing.currency));
  const body = [...lines, ...rest(moves)].map((line) => `  ${printable(line)}`);
  return moves.length > 0 ? [paint("bold", "Moves, the largest saving first:"), ...body] : [];
}

export function describeMove(move: ProposedMove, currency: string): string[] {
  const { step, reason, savingPerHour, removes, launches, evictions } = move;
  const kinds = groupBy(launches, ({ instanceType, capacityType }) => `${instanceType} ${capacityType}`);
  const bought = [...kinds].map(([kind, same]) => `${same.length} x ${kind}`);
  const pods = evictions.map(({ pod }) => pod);
  return [
    `${formatMoney(savingPerHour, currency, "month")} a month (step ${step}, ${reason})`,
    `  removes  ${listed(removes, 3)}`,
    ...(launches.length > 0 ? [`  launches ${listed(bought, 3)}`] : []),
    ...(pods.length > 0 ? [`  evicts   ${listed(pods, 3)}`] : []),
  ];
}
