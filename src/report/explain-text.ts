import type { NodeExplanation, PodExplanation, PodVerdict } from "../model/explanation.js";
import { describeQuantity } from "../model/quantity.js";
import { amountOf, type Resources } from "../model/resources.js";
import { describePrice, formatMoney } from "./money.js";
import { describeMove } from "./savings-text.js";
import { type Column, counted, page, painter, printable, table } from "./terminal.js";

interface ExplainStyle {
  readonly currency: string;
  readonly colour: boolean;
}

/** The first line is the answer. */
function render(
  [headline = "", ...opening]: readonly string[],
  sections: readonly string[][],
  colour: boolean,
): string {
  const first = [painter(colour)("bold", printable(headline)), ...opening.map(printable)];
  return page([first, ...sections.map((lines) => lines.map(printable))]);
}

function titled(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [title, ...lines.map((line) => `  ${line}`)] : [];
}

export function podText(explanation: PodExplanation, { currency, colour }: ExplainStyle): string {
  const { workload, requests, rejections, pools, nearest } = explanation;
  const asked = Object.entries(requests).filter(([name]) => name !== "pods");
  const amounts = asked.map(([name, amount]) => `${name} ${describeQuantity(name, amount)}`).join(", ");
  const owner = workload.startsWith("Pod ") ? "" : `belongs to ${workload}, and `;
  const poolLines = pools.flatMap(({ pool, refusal, changes = [] }) => [
    `${pool}: ${refusal ? `${refusal.message} (${refusal.rule})` : "can launch a node for it"}`,
    ...(changes.length > 0 ? [`  It could if you ${changes.join(", and ")}.`] : []),
  ]);
  const nodeLines = rejections.map(({ rule, nodes, example }) => `${counted(nodes, "node")} by ${rule}, as ${example}`);
  return render(
    [podHeadline(explanation, currency), `It ${owner}requests ${amounts || "nothing"}.`],
    [
      titled("Running nodes refuse it:", nodeLines),
      titled("Pools:", poolLines),
      titled(`The nearest change that would place it, in pool ${nearest?.pool}:`, nearest?.changes ?? []),
    ],
    colour,
  );
}

function podHeadline({ pod, state, node, launch, reason, pools }: PodExplanation, currency: string): string {
  if (state === "running")
    return `Pod ${pod} is not pending: it is on ${node}. ${reason ? `It keeps that node: ${reason}.` : "Nothing keeps it from being evicted."}`;
  if (state === "fits") return `Pod ${pod} is pending, and fits on ${node}, so it needs no new node.`;
  if (!launch) return `Pod ${pod} is pending, and has no place${pools.length > 1 ? "" : `: ${reason}`}.`;
  const { pool, capacityType, instanceType, zone, pricePerHour } = launch;
  return `Pod ${pod} is pending, and would get a new node of pool ${pool}: ${instanceType}, ${capacityType}, in ${zone}, at ${describePrice(pricePerHour, currency)}.`;
}

const ORDER: readonly PodVerdict["state"][] = ["held", "stuck", "needs a node", "movable", "leaving", "daemon"];

export function nodeText(
  { node, origin, blocker, move, pods }: NodeExplanation,
  { currency, colour }: ExplainStyle,
): string {
  const { name, instanceType = "of unknown type", capacityType, zone, pricePerHour, requested, allocatable } = node;
  const amount = (resources: Resources, resource: string): string =>
    describeQuantity(resource, amountOf(resources, resource));
  const used = (resource: string): string => `${amount(requested, resource)} of ${amount(allocatable, resource)}`;
  const columns: Column<PodVerdict>[] = [
    { title: "POD", cell: ({ pod }) => pod },
    { title: "CPU", numeric: true, cell: ({ requests }) => amount(requests, "cpu") },
    { title: "MEMORY", numeric: true, cell: ({ requests }) => amount(requests, "memory") },
    {
      title: "A MONTH",
      numeric: true,
      cell: (pod) => (pricePerHour === undefined ? "-" : formatMoney(pod.pricePerHour, currency, "month")),
    },
    { title: "VERDICT", cell: ({ state, message }) => `${state}: ${message}` },
  ];
  const until =
    blocker?.until === undefined || blocker.rule === "paused" ? "" : `, until ${new Date(blocker.until).toISOString()}`;
  const price = pricePerHour === undefined ? "an unknown price" : describePrice(pricePerHour, currency);
  const rows = pods.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  return render(
    [
      blocker ? `Node ${name} stays${until}: ${blocker.message}.` : `Node ${name} would be removed.`,
      `It is ${instanceType}, ${capacityType}${zone ? `, in ${zone}` : ""}, at ${price}.`,
      origin.join(" "),
      `Its pods request ${used("cpu")} CPUs and ${used("memory")} of memory.`,
    ],
    [titled("The move:", move ? describeMove(move, currency) : []), pods.length > 0 ? table(columns, rows) : []],
    colour,
  );
}
