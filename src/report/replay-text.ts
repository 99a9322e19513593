import { formatDuration, SECOND } from "../model/duration.js";
import type { Interval, Outcome, Replay, ReplaySummary } from "../model/replay.js";
import { bars, runsOf } from "./chart.js";
import { formatMoney, formatSum } from "./money.js";
import { describePricing } from "./plan-report.js";
import { type Column, counted, type Paint, page, painter, printable, table, withSeparators } from "./terminal.js";

/** With its labels, a chart fits in 100 columns. */
const WIDTH = 72;
const HEIGHT = 6;
const TICKS = 4;
const LABEL_WIDTH = 16;
const WORKLOADS_SHOWN = 10;

interface Figure {
  readonly name: string;
  of(summary: ReplaySummary): number;
  format(value: number): string;
}

const whole = (value: number): string => withSeparators(value.toFixed(0));
const seconds = (value: number): string => formatDuration(value * SECOND);
const total = (values: number[]): number => values.reduce((sum, value) => sum + value, 0);
const mean = (values: number[]): number => total(values) / values.length;

/** The lines under the chart of the price, and how each sums up the intervals of one column. */
const STRIPS: readonly [name: string, field: keyof Interval, combine: (values: number[]) => number][] = [
  ["Nodes", "nodes", mean],
  ["Waiting pods", "waitingPods", (values) => Math.max(...values)],
  ["Launches", "launches", total],
  ["Evictions", "evictions", total],
];

export function replayText(replay: Replay, colour: boolean): string {
  const { timeline, durationSeconds, compared, notes } = replay;
  const paint = painter(colour);
  const trials: [title: string, outcome: Outcome][] = compared
    ? [
        ["As given", replay],
        [`With ${printable(compared.changes.join(", "))}`, compared],
      ]
    : [["Over time", replay]];
  return page([
    [paint("bold", `Replay of ${printable(timeline)}, ${seconds(durationSeconds)}: ${headline(replay)}.`)],
    figureTable(replay).map((line, index) => (index === 0 ? paint("dim", line) : line)),
    ...trials.flatMap(([title, outcome]) => [
      [paint("bold", `${title}:`), ...chart(replay, outcome)],
      stillWaiting(outcome, paint),
    ]),
    [printable(describePricing(replay))],
    notes.map((note) => paint("dim", `Note: ${printable(note)}`)),
  ]);
}

function headline({ summary, compared, currency }: Replay): string {
  const cost = formatSum(summary.cost, currency);
  if (!compared)
    return `${cost}, ${counted(summary.launches, "node")} launched, ${counted(summary.evictions, "eviction")}`;
  return `${cost} as given, ${formatSum(compared.summary.cost, currency)} with the changes`;
}

function figureTable({ summary, compared, currency }: Replay): string[] {
  const figures: Figure[] = [
    { name: "Cost", of: (each) => each.cost, format: (cost) => formatSum(cost, currency) },
    {
      name: "A month of it",
      of: (each) => each.meanPricePerHour,
      format: (price) => formatMoney(price, currency, "month"),
    },
    { name: "Node hours", of: (each) => each.nodeHours, format: (hours) => withSeparators(hours.toFixed(1)) },
    { name: "Most nodes at once", of: (each) => each.peakNodes, format: whole },
    { name: "Nodes launched", of: (each) => each.launches, format: whole },
    { name: "Nodes removed", of: (each) => each.terminations, format: whole },
    { name: "Evictions", of: (each) => each.evictions, format: whole },
    { name: "Pods made", of: (each) => each.pods, format: whole },
    { name: "Pods that waited", of: (each) => each.podsThatWaited, format: whole },
    { name: "Median wait", of: (each) => each.waitSeconds.median, format: seconds },
    { name: "95th percentile wait", of: (each) => each.waitSeconds.p95, format: seconds },
    { name: "Longest wait", of: (each) => each.waitSeconds.longest, format: seconds },
  ];
  const column = (title: string, cell: Column<Figure>["cell"]): Column<Figure> => ({ title, numeric: true, cell });
  const other = compared?.summary;
  const comparison = other && [
    column("CHANGED", ({ of, format }) => format(of(other))),
    column("DIFFERENCE", ({ of }) => difference(of(summary), of(other))),
  ];
  const given = column(other ? "AS GIVEN" : "VALUE", ({ of, format }) => format(of(summary)));
  return table([{ title: "MEASURE", cell: ({ name }) => name }, given, ...(comparison ?? [])], figures);
}

function difference(before: number, after: number): string {
  if (before === after || before === 0) return "";
  return `${after > before ? "+" : ""}${((after / before - 1) * 100).toFixed(1)}%`;
}

/** Both outcomes of a comparison are drawn to one scale. */
function chart(replay: Replay, outcome: Outcome): string[] {
  const draw = (field: keyof Interval, combine: (values: number[]) => number, height: number): Drawing => {
    const columns = ({ intervals }: Outcome): number[] =>
      runsOf(intervals, WIDTH).map((run) => combine(run.map((interval) => interval[field])));
    const top = Math.max(...columns(replay), ...columns(replay.compared ?? replay));
    return { top, highest: Math.max(...columns(outcome)), lines: bars(columns(outcome), top, height) };
  };
  const row = (label: string, line: string): string => `${label.padStart(LABEL_WIDTH)} ${line}`.trimEnd();
  const price = draw("pricePerHour", mean, HEIGHT);
  const scale = [`${formatSum(price.top, replay.currency)} an hour`];
  scale[HEIGHT - 1] = formatSum(0, replay.currency);
  const ticks = Array.from({ length: TICKS + 1 }, (_, index) => seconds((replay.durationSeconds * index) / TICKS));
  return [
    ...price.lines.map((line, index) => row(scale[index] ?? "", line)),
    row("", ticks.map((tick) => tick.padEnd(WIDTH / TICKS)).join("")),
    ...STRIPS.map(([name, field, combine]) => {
      const { lines, highest } = draw(field, combine, 1);
      return row(name, `${lines[0]} up to ${whole(highest)}`);
    }),
  ];
}

interface Drawing {
  /** The value of a full column. */
  readonly top: number;
  readonly highest: number;
  readonly lines: readonly string[];
}

function stillWaiting({ stillWaiting: workloads }: Outcome, paint: Paint): string[] {
  if (workloads.length === 0) return [];
  const lines = workloads
    .slice(0, WORKLOADS_SHOWN)
    .map(({ workload, pods, reason }) =>
      printable(`  ${workload}, ${counted(pods, "pod")}${reason ? `: ${reason}` : ""}`),
    );
  const more = workloads.length - WORKLOADS_SHOWN;
  return [
    paint("red", "No node at the end:"),
    ...lines,
    ...(more > 0 ? [`  and ${more} more; -o json lists all`] : []),
  ];
}
