import type { Command } from "commander";
import { VERTICAL_AUTOSCALER_KIND } from "../../api/workload/vertical-autoscaler.js";
import { bestCommitment } from "../../decide/savings/commitment.js";
import { findSavings } from "../../decide/savings/savings.js";
import { AUTOSCALER, DEPLOYMENT, STATEFUL_SET } from "../../kube/kinds.js";
import { MINUTE } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { Savings } from "../../model/savings.js";
import { Containers, type Measured } from "../../preview/containers.js";
import { readsCluster } from "../../preview/load/inventory.js";
import { savingsHtml } from "../../report/html/savings.js";
import { savingsJson } from "../../report/savings-json.js";
import { type SavingsReport, warningsOf } from "../../report/savings-report.js";
import { savingsText } from "../../report/savings-text.js";
import { loadSolver } from "../../solve/solve.js";
import { printJson, printNotes, wantsColour, withStatus } from "../console.js";
import { acceptCloudSettings, type InputFlags, outputOption } from "../input-options.js";
import {
  addPrometheusOptions,
  checkPrometheusFlags,
  discountOf,
  type PrometheusFlags,
  withPrometheus,
} from "../prometheus-options.js";
import { addSurveyOptions, deadlineOf, type Survey, survey } from "../survey.js";

interface SavingsFlags extends InputFlags, PrometheusFlags {
  readonly output: string;
}

interface UsageHistory extends Measured {
  /** For each hour, the on-demand usage that no commitment covered. */
  readonly uncommitted: readonly number[];
}

const EXAMPLES = `
It changes nothing. With no -f it reads the cluster that kubectl would.

Examples:
  dovetail savings
  dovetail savings -o html > report.html
  dovetail savings --context prod --catalog prices.json -o json
  dovetail savings --prometheus http://localhost:9090 --since 14d
  dovetail savings -f examples/cluster.yaml
  kubectl get nodes,pods,ns,ds,pdb,pvc,pv,csinodes -A -o yaml | dovetail savings -f -`;

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addPrometheusOptions(addSurveyOptions(command, "1m"), "whose history gives advice on requests and on a commitment")
    .addOption(outputOption("text", "json", "html"))
    .addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action(async (flags: SavingsFlags) => {
    const report = await reportOf(command, flags);
    if (flags.output === "html") process.stdout.write(savingsHtml(report));
    else if (flags.output === "json") {
      printNotes(report.notes);
      printJson(savingsJson(report));
    } else process.stdout.write(savingsText(report, wantsColour()));
    printNotes(warningsOf(report), "warning");
  });
}

async function reportOf(command: Command, flags: SavingsFlags): Promise<SavingsReport> {
  checkPrometheusFlags(command);
  const containers = new Containers(Date.now());
  const notes = new Set<string>();
  const seen = await withStatus("Reading the cluster", async () => {
    if (readsCluster(flags)) await listAutoscalers(flags, containers, notes);
    // The command's options are those that its sources are read with.
    return survey(command.setOptionValue("onObject", containers.add.bind(containers)));
  });
  const { input, pricing } = seen;
  if (input.snapshot.nodes.length === 0 && !readsCluster(flags))
    throw new InputError("the input has no Node; give a dump of a cluster, or price manifests with `dovetail plan`");
  const past = flags.prometheus === undefined ? undefined : await readPast(flags, seen, notes);
  const limit = (): Survey["hooks"] => deadlineOf(command, performance.now())();
  const knowsUsage = past || containers.hasVerticalAutoscalers;
  const sizing = knowsUsage ? { workloads: containers.workloadsOf(input.snapshot, past), hooks: limit } : undefined;
  if (sizing && !readsCluster(flags) && !containers.hasAutoscalers && !past?.autoscalers.length)
    notes.add(
      "The input has no HorizontalPodAutoscaler, so no request is taken to have one that aims at a share of it.",
    );
  // The time that Prometheus took is no part of the search's.
  const hooks = past ? limit() : seen.hooks;
  const savings = await withStatus("Searching for moves", async () =>
    findSavings(await loadSolver(), input, hooks, sizing),
  );
  const commitmentAdvice = past && adviceOf(past.uncommitted, savings, discountOf(flags));
  return { ...savings, commitmentAdvice, pricing, notes: [...seen.notes, ...notes, ...savings.notes] };
}

/** A role that may not list VerticalPodAutoscalers gets no note, since most clusters have none. */
async function listAutoscalers(flags: SavingsFlags, containers: Containers, notes: Set<string>): Promise<void> {
  const { listMoreKinds } = await import("../../preview/load/more-kinds.js");
  const visit = containers.add.bind(containers);
  await listMoreKinds(flags, new Map([[VERTICAL_AUTOSCALER_KIND, undefined]]), notes, visit);
  if (flags.prometheus === undefined && !containers.hasVerticalAutoscalers) return;
  const injected = "a container that a webhook adds can't be told from the others";
  const kinds = new Map([
    [AUTOSCALER, "a request that one of them aims at a share of may be lowered"],
    [DEPLOYMENT, injected],
    [STATEFUL_SET, injected],
  ]);
  await listMoreKinds(flags, kinds, notes, visit);
}

/** Advice on requests needs no metric of nodes, so a lack of those costs only the advice on a commitment. */
async function readPast(flags: SavingsFlags, { input, inventory }: Survey, notes: Set<string>): Promise<UsageHistory> {
  const { readScalingTargets, readUsage } = await import("../../preview/prometheus/usage.js");
  const { readUncommitted } = await import("../../preview/prometheus/history.js");
  const today = { snapshot: input.snapshot, hasNodePools: inventory.all("NodePool").length > 0 };
  return withPrometheus(flags, notes, async (prometheus, period) => ({
    usage: await readUsage(prometheus, period, notes),
    autoscalers: await readScalingTargets(prometheus, period),
    uncommitted: await readUncommitted(
      { prometheus, period, today, settings: input.settings.plan, bootMs: MINUTE },
      notes,
    ).catch((error) => {
      if (!(error instanceof InputError)) throw error;
      notes.add(`There is no advice on a commitment: ${error.message}.`);
      return [];
    }),
  }));
}

function adviceOf(usage: readonly number[], savings: Savings, discount: number): SavingsReport["commitmentAdvice"] {
  const { currentPricePerHour, pricePerHour, rightSizing, bills } = savings;
  const { covered } = bills.before;
  // Commitments that are there already cover the same amount of a smaller cluster.
  const share = (rightSizing?.pricePerHour ?? pricePerHour) / currentPricePerHour || 0;
  const actual = bestCommitment(usage, discount);
  const after = bestCommitment(
    usage.map((hour) => Math.max((hour + covered) * share - covered, 0)),
    discount,
  );
  return actual && after && { actual, after };
}
