import { type Command, Option } from "commander";
import { type IdleSharing, merge, shareIdle } from "../../decide/costs.js";
import { InputError } from "../../model/errors.js";
import { type ClusterCosts, clusterCosts, groupingOf } from "../../preview/costs.js";
import type { SourceOptions } from "../../preview/load/inventory.js";
import { costsCsv, costsJson, costsText } from "../../report/costs.js";
import { onWarning, printJson, printNotes, withStatus } from "../console.js";
import { acceptCloudSettings, addFileOptions, addMarketOptions, marketOf, outputOption } from "../input-options.js";
import { collect } from "../settings.js";

const EXAMPLES = `
It changes nothing. With no -f, --dump or --context it reads the cluster that kubectl would.

Examples:
  dovetail costs --by namespace
  dovetail costs --by label:team --idle proportional -o csv > teams.csv
  dovetail costs --by label:team --context prod-eu --context prod-us --dump staging.yaml`;

interface CostsFlags extends Omit<SourceOptions, "context"> {
  readonly context?: readonly string[];
  readonly dump?: readonly string[];
  readonly by: string;
  readonly idle: IdleSharing;
  readonly usage?: boolean;
  readonly output: string;
}

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addFileOptions(command, "a dump of one cluster")
    .option("--dump <path>", "a dump of a further cluster, in one file or folder (repeatable)", collect)
    .option("--kubeconfig [file]", "read a running cluster; with no file, that of KUBECONFIG or ~/.kube/config")
    .option("--context <name>", "read the running cluster of this context (repeatable)", collect)
    .option("--by <grouping>", "namespace, workload or label:KEY", "namespace")
    .addOption(
      new Option("--idle <sharing>", "show what no pod requests as a row, or share it out")
        .choices(["show", "proportional", "even"])
        .default("show"),
    )
    .option("--usage", "charge a pod for what it uses now, by the metrics API, where that is more than it requests");
  addMarketOptions(command)
    .addOption(outputOption("text", "json", "csv"))
    .addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action(async (flags: CostsFlags) => {
    const options = { grouping: groupingOf(flags.by), usage: flags.usage };
    const market = await marketOf(command);
    const sources = sourcesOf(flags);
    const clusters: (ClusterCosts & { name: string })[] = [];
    for (const [name, source] of sources) {
      const costs = await withStatus(`Reading ${name}`, () => clusterCosts({ ...source, onWarning }, market, options));
      clusters.push({ ...costs, ...shareIdle(costs, flags.idle), name });
      printNotes(costs.notes.map((note) => (sources.size > 1 ? `${name}: ${note}` : note)));
    }
    const [currency = "USD", other] = new Set(clusters.map((cluster) => cluster.currency));
    if (other) throw new InputError(`the clusters are priced in ${currency} and ${other}, which can't be added up`);
    const priceOf = ({ rows, idlePerHour }: ClusterCosts): number =>
      rows.reduce((sum, row) => sum + row.pricePerHour, idlePerHour);
    const totals = clusters.map((cluster) => ({ name: cluster.name, pricePerHour: priceOf(cluster) }));
    const report = { by: flags.by, currency, ...merge(clusters), clusters: totals };
    if (flags.output === "json") printJson(costsJson(report));
    else process.stdout.write(flags.output === "csv" ? costsCsv(report) : costsText(report));
  });
}

/** By name, so that a cluster which is given twice counts once. */
function sourcesOf({
  filename,
  recursive,
  kubeconfig,
  context = [],
  dump = [],
}: CostsFlags): Map<string, SourceOptions> {
  const isLive = context.length === 0 && (kubeconfig !== undefined || (!filename && dump.length === 0));
  const dumps = [...(filename ? [filename] : []), ...dump.map((path) => [path])];
  return new Map<string, SourceOptions>([
    ...(isLive ? [["the current context", { kubeconfig }] as const] : []),
    ...context.map((name) => [name, { kubeconfig, context: name }] as const),
    ...dumps.map((paths) => [paths.join(", "), { filename: paths, recursive }] as const),
  ]);
}
