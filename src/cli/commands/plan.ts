import type { Command } from "commander";
import { usagesAround } from "../../decide/savings/usage.js";
import { optimiseOnlyHotCode } from "../../host/compiler.js";
import { InputError } from "../../model/errors.js";
import { loadCluster } from "../../preview/load/cluster.js";
import { readSources, readsCluster } from "../../preview/load/inventory.js";
import { planCluster } from "../../preview/plan.js";
import { planJson } from "../../report/plan-json.js";
import { planText } from "../../report/plan-text.js";
import { PLAN_SETTINGS } from "../../run/settings.js";
import { type GroupFlags, withGroupChoice } from "../cluster-autoscaler/plan-flags.js";
import { onWarning, printJson, printNotes, wantsColour, withProgress } from "../console.js";
import { acceptCloudSettings, addInputOptions, type InputFlags, marketOf, outputOption } from "../input-options.js";
import { addSettingOptions, settingsOf } from "../settings.js";

const EXAMPLES = `
A cloud's settings that size its nodes, such as --vm-memory-overhead-percent or --cni, are taken as by \`dovetail run\`.

Exit status: 0 if every pod is placed, 1 if some pod has no place, 2 if the input or the call is wrong.

Examples:
  dovetail plan -f manifests/ --region eu-west-1
  helm template . | dovetail plan -f - -f nodepool.yaml
  dovetail plan --context prod -f new-service.yaml
  dovetail plan -f manifests/ -o html > plan.html
  dovetail plan -f cluster.yaml --catalog prices.json --effort thorough -o json`;

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addSettingOptions(addInputOptions(command), PLAN_SETTINGS)
    .addOption(outputOption("text", "json", "html"))
    .option("--expander <list>", "how to choose among --groups, as in Cluster Autoscaler (default: the cheapest mix)")
    .option("--balance-similar-node-groups", "share new nodes out among --groups that are alike")
    .addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action(async (flags: InputFlags & GroupFlags & { output: string }) => {
    if (!flags.filename && !flags.kubeconfig && !flags.context)
      throw new InputError("name the manifests to plan with -f; `dovetail help plan` has examples");
    const settings = withGroupChoice(settingsOf(command), flags);
    const market = await marketOf(command);
    optimiseOnlyHotCode();
    const cluster = await loadCluster(await readSources({ ...flags, onWarning }), {
      ...market,
      infersPools: readsCluster(flags),
    });
    const report = await withProgress(cluster.pricing.currency, (hooks) => planCluster(cluster, settings, hooks));
    process.exitCode = report.plan.unschedulable.length > 0 ? 1 : 0;
    if (flags.output === "html") {
      const { planHtml } = await import("../../report/html/plan.js");
      process.stdout.write(planHtml(report, usagesAround(cluster.snapshot, report.plan)));
    } else if (flags.output === "json") {
      printNotes(report.notes);
      printJson(planJson(report));
    } else process.stdout.write(planText(report, wantsColour()));
  });
}
