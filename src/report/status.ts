import { formatDuration } from "../model/duration.js";
import { groupBy } from "../model/group-by.js";
import { amountOf, formatResources } from "../model/resources.js";
import type { NodeUsage, ProposedMove } from "../model/savings.js";
import type { ClusterStatus, MoveStatus, NodeStatus, PendingWorkload, PoolStatus } from "../model/status.js";
import { formatTime } from "./history.js";
import { describePrice, formatMoney, percentOf, roundPrice } from "./money.js";
import { type Column, counted, listed, page, painter, printable, table } from "./terminal.js";

interface StatusStyle {
  readonly currency: string;
  readonly colour: boolean;
  /** Adds a line with bars for each node. */
  readonly showsNodes: boolean;
}

type Utilization = Pick<NodeUsage, "allocatable" | "requested">;

const SHOWN = 10;
const BAR_WIDTH = 16;

export function statusJson(
  { now, pause, pools, pending, moves, next, searchedAll }: ClusterStatus,
  currency: string,
): object {
  const timed = <T extends { until?: number }>(blocker: T): object => ({
    ...blocker,
    until: blocker.until && formatTime(blocker.until),
  });
  const sizes = ({ allocatable, requested }: Utilization): object => ({
    allocatable: formatResources(allocatable),
    requested: formatResources(requested),
  });
  return {
    time: formatTime(now),
    currency,
    paused: pause ? timed(pause) : null,
    pools: pools.map((pool) => ({
      ...pool,
      ...sizes(pool),
      pricePerHour: roundPrice(pool.pricePerHour),
      holds: pool.holds.map(timed),
      nodes: pool.nodes.map(({ blocker, pool: _, ...node }) => ({
        ...node,
        ...sizes(node),
        pods: node.pods.length,
        stays: blocker && timed(blocker),
      })),
    })),
    pending,
    moves: moves.map((move) => ({ ...move, startedAt: formatTime(move.startedAt) })),
    next,
    searchedAll,
  };
}

export function statusText(status: ClusterStatus, { currency, colour, showsNodes }: StatusStyle): string {
  const { pause, pools, pending, moves, next, searchedAll, now } = status;
  const paint = painter(colour);
  const nodes = pools.flatMap((pool) => pool.nodes);
  const price = pools.reduce((sum, pool) => sum + pool.pricePerHour, 0);
  const waiting = pending.reduce((sum, { pods }) => sum + pods.length, 0);
  const holds = pools.flatMap((pool) =>
    pool.holds.map(
      ({ message, until, reasons }) =>
        `Held (${reasons.join(", ")})${until ? ` until ${formatTime(until)}` : ""}: ${message}.`,
    ),
  );
  const kept = [...groupBy(nodes, ({ blocker }) => blocker?.rule)]
    .flatMap(([rule, { length }]) => (rule ? `${length} by ${rule}` : []))
    .join(", ");
  const nextLines = section(
    "Next",
    next.map((move) => describeNext(move, currency)),
  );
  return page([
    [
      paint(
        "bold",
        `${counted(nodes.length, "node")}, ${describePrice(price, currency)}. ${counted(waiting, "pod")} pending.`,
      ),
      pause
        ? paint("red", printable(pause.message.replace(/^./, (first) => first.toUpperCase())))
        : "Disruption is not paused.",
      ...holds.map(printable),
    ],
    table(poolColumns(pools, currency), pools),
    section("Pending", pending.map(describePending)),
    section(
      "Under way",
      moves.map((move) => describeUnderWay(move, now, currency)),
    ),
    [
      ...(next.length > 0
        ? nextLines
        : [searchedAll ? "Next: no move." : "Next: no move was found in a short search."]),
      ...(kept ? [`Nodes that stay: ${kept}. \`dovetail explain node NAME\` says more.`] : []),
    ],
    showsNodes ? table(nodeColumns(currency), nodes.toSorted(byInterest)) : [],
  ]);
}

function section(title: string, lines: readonly string[]): string[] {
  const more = lines.length > SHOWN ? [`and ${lines.length - SHOWN} more`] : [];
  return lines.length > 0
    ? [`${title}:`, ...[...lines.slice(0, SHOWN), ...more].map((line) => `  ${printable(line)}`)]
    : [];
}

function poolColumns(pools: readonly PoolStatus[], currency: string): Column<PoolStatus>[] {
  const count = (title: string, counts: (node: NodeStatus) => unknown): Column<PoolStatus> => ({
    title,
    numeric: true,
    cell: ({ nodes }) => String(nodes.filter(counts).length),
  });
  const isShared = pools.some(({ servedBy }) => servedBy === "Karpenter");
  return [
    { title: "pool", cell: ({ name }) => name },
    ...(isShared ? [{ title: "served by", cell: ({ servedBy }: PoolStatus) => servedBy }] : []),
    count("nodes", () => true),
    count("starting", ({ phase }) => phase === "starting"),
    count("leaving", ({ phase }) => phase === "leaving"),
    count("drifted", ({ drift }) => drift),
    { title: "cpu", numeric: true, cell: (pool) => shareOf(pool, "cpu") },
    { title: "memory", numeric: true, cell: (pool) => shareOf(pool, "memory") },
    { title: "an hour", numeric: true, cell: ({ pricePerHour }) => formatMoney(pricePerHour, currency, "hour") },
  ];
}

function nodeColumns(currency: string): Column<NodeStatus>[] {
  return [
    { title: "node", cell: ({ name }) => name },
    { title: "cpu", cell: (node) => barOf(node, "cpu") },
    { title: "memory", cell: (node) => barOf(node, "memory") },
    { title: "pods", numeric: true, cell: ({ pods }) => String(pods.length) },
    {
      title: "type",
      cell: ({ instanceType = "", capacityType }) =>
        `${instanceType}${capacityType === "on-demand" ? "" : ` ${capacityType}`}`,
    },
    {
      title: "an hour",
      numeric: true,
      cell: ({ pricePerHour }) => (pricePerHour === undefined ? "-" : formatMoney(pricePerHour, currency, "hour")),
    },
    { title: "pool", cell: ({ pool }) => pool },
    { title: "state", cell: stateOf },
  ];
}

function stateOf({ phase, ready, drift }: NodeStatus): string {
  if (phase !== "running") return phase;
  return ready ? (drift ? "drifted" : "ready") : "not ready";
}

/** A screen holds few nodes, so those that are changing come first, and then the emptiest. */
function byInterest(a: NodeStatus, b: NodeStatus): number {
  const isCalm = (node: NodeStatus): number => Number(stateOf(node) === "ready");
  return isCalm(a) - isCalm(b) || fractionOf(a, "cpu") - fractionOf(b, "cpu") || a.name.localeCompare(b.name);
}

function fractionOf({ requested, allocatable }: Utilization, resource: string): number {
  const whole = amountOf(allocatable, resource);
  return whole > 0 ? amountOf(requested, resource) / whole : 0;
}

function shareOf(usage: Utilization, resource: string): string {
  return percentOf(fractionOf(usage, resource), 1, 0);
}

function barOf(usage: Utilization, resource: string): string {
  const filled = Math.round(Math.min(fractionOf(usage, resource), 1) * BAR_WIDTH);
  return `${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ${shareOf(usage, resource).padStart(4)}`;
}

function describePending({ workload, pods, state, reason }: PendingWorkload): string {
  return `${workload}, ${counted(pods.length, "pod")}: ${state === "unschedulable" ? "no place: " : ""}${reason}`;
}

function describeUnderWay(move: MoveStatus, now: number, currency: string): string {
  const { id, reason, stage, startedAt, nodes, replacements, evictions, savingPerHour } = move;
  const change = `${listed(nodes, 3)} to ${replacements.length > 0 ? `be replaced by ${listed(replacements, 3)}` : "be removed"}`;
  const age = formatDuration(Math.max(now - startedAt, 0));
  return `${reason} (${id}, ${stage}, begun ${age} ago): ${change}; ${worthOf(savingPerHour, evictions, currency)}`;
}

function describeNext({ reason, removes, launches, evictions, savingPerHour }: ProposedMove, currency: string): string {
  const types = [...groupBy(launches, ({ instanceType = "" }) => instanceType)].map(([type, { length }]) =>
    length > 1 ? `${length} × ${type}` : type,
  );
  const change =
    types.length > 0 ? `replace ${listed(removes, 3)} by ${listed(types, 3)}` : `remove ${listed(removes, 3)}`;
  return `${reason}: ${change}; ${worthOf(savingPerHour, evictions.length, currency)}`;
}

function worthOf(savingPerHour: number, evictions: number, currency: string): string {
  const amount = formatMoney(Math.abs(savingPerHour), currency, "hour");
  return `${savingPerHour < 0 ? "costs" : "saves"} ${amount} an hour, evicts ${counted(evictions, "pod")}`;
}
