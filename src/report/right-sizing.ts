/** What the text, the page and the JSON of `savings` say of right-sizing. */
import { describeQuantity, formatQuantity } from "../model/quantity.js";
import type {
  RequestAdvice,
  RightSizing,
  SizingVerdict,
  WorkloadAdvice,
  WorkloadPatch,
} from "../model/right-sizing.js";
import { describePrice, formatMoney, roundPrice } from "./money.js";
import { type Column, counted, listed } from "./terminal.js";

const VERDICTS: Readonly<Record<SizingVerdict, string>> = {
  "oom-killed": "it was OOM-killed",
  "too-low": "it uses more than it asks for",
  "too-high": "it asks for more than it uses",
  right: "it is about right",
  "too-little-data": "there is less than a day of data",
  autoscaled: "an autoscaler aims at a share of it",
  injected: "a webhook adds the container",
};

export type AdviceRow = RequestAdvice & { readonly of: WorkloadAdvice; readonly isFirst: boolean };

export function describeRightSizing(
  { pricePerHour, billSavingPerHour, nodes, workloads, unplaced }: RightSizing,
  currency: string,
): string[] {
  const requests = workloads.flatMap((workload) => workload.requests);
  const count = (...verdicts: SizingVerdict[]): number =>
    requests.filter(({ verdict }) => verdicts.includes(verdict)).length;
  const raised = raisedOf(workloads);
  const burstable = workloads.filter(({ losesGuarantee }) => losesGuarantee);
  const names = (some: readonly WorkloadAdvice[]): string =>
    listed(
      some.map(({ workload }) => workload),
      3,
    );
  const change = `${billSavingPerHour < 0 ? "adds" : "saves a further"} ${formatMoney(Math.abs(billSavingPerHour), currency, "month")} a month`;
  return [
    `With the recommended requests: ${describePrice(pricePerHour, currency)}, for ${counted(nodes, "node")}. That ${change}.`,
    raised.length > 0 && `Raise these first, as they ask for too little or were OOM-killed: ${names(raised)}.`,
    ...(["too-little-data", "autoscaled", "injected"] as const).map(
      (verdict) => count(verdict) > 0 && `${counted(count(verdict), "request")} kept, as ${VERDICTS[verdict]}.`,
    ),
    burstable.length > 0 &&
      `Limits are never lowered, so these would go from Guaranteed to Burstable: ${names(burstable)}.`,
    unplaced.length > 0 &&
      `No node could hold these pods at their new size, so the price leaves them out: ${listed(unplaced, 3)}.`,
  ].filter((line) => line !== false);
}

/** The workloads that have a patch. */
export function changedOf({ workloads }: RightSizing): WorkloadAdvice[] {
  return workloads.filter(({ patches }) => patches.length > 0);
}

/** Those that were OOM-killed come first. */
export function raisedOf(workloads: readonly WorkloadAdvice[]): WorkloadAdvice[] {
  const wasKilled = ({ requests }: WorkloadAdvice): number =>
    Number(requests.some(({ verdict }) => verdict === "oom-killed"));
  return workloads
    .filter(({ requests }) => requests.some(({ request, recommended }) => recommended > request))
    .sort((a, b) => wasKilled(b) - wasKilled(a));
}

export function adviceRows(workloads: readonly WorkloadAdvice[]): AdviceRow[] {
  return workloads.flatMap((of) =>
    of.requests
      .filter(({ request, recommended }) => request !== recommended)
      .map((advice, index) => ({ ...advice, of, isFirst: index === 0 })),
  );
}

export function adviceColumns(currency: string): Column<AdviceRow>[] {
  const amount = (title: string, field: "request" | "used" | "recommended" | "limit"): Column<AdviceRow> => ({
    title,
    numeric: true,
    cell: ({ resource, [field]: value }) => (value === undefined ? "" : describeQuantity(resource, Math.round(value))),
  });
  return [
    {
      title: "A month",
      numeric: true,
      cell: ({ of, isFirst }) => (isFirst ? formatMoney(of.savingPerHour, currency, "month") : ""),
    },
    { title: "Workload", cell: ({ of, isFirst }) => (isFirst ? of.workload : "") },
    { title: "Request", cell: ({ container, resource }) => `${container} ${resource}` },
    amount("Today", "request"),
    amount("Used", "used"),
    amount("Advised", "recommended"),
    amount("New limit", "limit"),
    { title: "Why", cell: ({ verdict }) => verdict.replaceAll("-", " ") },
  ];
}

/** Names come from the input, so each word is quoted unless it is plain. */
export function commandOf({ kind, namespace, name, type, patch }: WorkloadPatch): string {
  const words = [
    "kubectl",
    "patch",
    kind.toLowerCase(),
    name,
    "-n",
    namespace,
    "--type",
    type,
    "-p",
    JSON.stringify(patch),
  ];
  return words.map((word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

export function rightSizingJson({
  pricePerHour,
  savingPerHour,
  billSavingPerHour,
  workloads,
  ...rest
}: RightSizing): object {
  const requestJson = ({ request, used, recommended, limit, ...advice }: RequestAdvice): object => {
    const amounts = Object.entries({ request, used, recommended, limit }).map(([field, amount]) => [
      field,
      amount === undefined ? undefined : formatQuantity(advice.resource, Math.round(amount)),
    ]);
    return { ...advice, ...Object.fromEntries(amounts) };
  };
  return {
    pricePerHour: roundPrice(pricePerHour),
    savingPerHour: roundPrice(savingPerHour),
    billSavingPerHour: roundPrice(billSavingPerHour),
    ...rest,
    workloads: workloads.map((workload) => ({
      ...workload,
      savingPerHour: roundPrice(workload.savingPerHour),
      requests: workload.requests.map(requestJson),
      patches: workload.patches.map((patch) => ({ ...patch, command: commandOf(patch) })),
    })),
  };
}
