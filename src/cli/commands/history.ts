import type { Command } from "commander";
import { InputError } from "../../model/errors.js";
import { groupBy } from "../../model/group-by.js";
import { type HistoryFilter, matchesFilter } from "../../model/history.js";
import { historyJson, historyText } from "../../report/history.js";
import { decode, entriesOf, findPages, pagesOf } from "../../run/history/pages.js";
import { printJson, printNotes } from "../console.js";
import { outputOption } from "../input-options.js";
import { timeOf } from "../time.js";
import { addClusterOptions, type ClusterFlags, withCluster } from "../with-cluster.js";

const EXAMPLES = `
It changes nothing. Times are in UTC, and prices are in the cloud's currency.

Examples:
  dovetail history --since 12h
  dovetail history -n shop --workload web
  dovetail history --node ip-10-0-1-7.ec2.internal -o json`;

interface HistoryFlags extends ClusterFlags, Omit<HistoryFilter, "since" | "until"> {
  readonly since?: string;
  readonly until?: string;
  readonly controllerNamespace?: string;
  readonly output: string;
}

export function configure(command: Command): void {
  addClusterOptions(command)
    .option("--since <time>", "from this time, or this long ago, such as 12h or 2d")
    .option("--until <time>", "up to this time, or this long ago")
    .option("--pool <name>", "only this pool's nodes")
    .option("--node <name>", "only this Node or NodeClaim")
    .option("-n, --namespace <name>", "only what concerns this namespace's pods")
    .option("--workload <name>", "only what concerns this workload's pods; it may be namespace/name")
    .option("--controller-namespace <name>", "where the history is kept, for a role that may not look in all")
    .addOption(outputOption("text", "json"))
    .addHelpText("after", EXAMPLES)
    .action(async ({ kubeconfig, context, controllerNamespace, output, ...flags }: HistoryFlags) => {
      const since = timeOf("--since", flags.since, "past");
      const filter = { ...flags, since, until: timeOf("--until", flags.until, "past") };
      const stored = await withCluster({ kubeconfig, context }, ({ api }) => findPages(api, controllerNamespace));
      const namespaces = [...groupBy(stored, ({ metadata }) => metadata.namespace).keys()];
      // Anybody who may write a ConfigMap somewhere could make up a history, so two are never merged.
      if (namespaces.length > 1)
        throw new InputError(`there are histories in ${namespaces.join(" and ")}; give --controller-namespace`);
      const pages = pagesOf(stored);
      const spoilt = stored.length > pages.length ? stored.filter((page) => !decode(page)) : [];
      printNotes(
        spoilt.map(
          ({ metadata }) => `ConfigMap ${metadata.namespace}/${metadata.name} can't be read, and is left out.`,
        ),
        "warning",
      );
      if (!pages[0]) throw new InputError("there is no history; the controller begins one when it first leads");
      const report = { since: pages[0].since, entries: entriesOf(pages).filter((each) => matchesFilter(each, filter)) };
      if (output === "json") printJson(historyJson(report));
      else process.stdout.write(historyText(report));
    });
}
