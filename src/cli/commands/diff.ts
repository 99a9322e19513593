import { type Command, Option } from "commander";
import { diffOf } from "../../decide/diff.js";
import type { Diff } from "../../model/diff.js";
import { InputError } from "../../model/errors.js";
import { type EditSources, loadEdit } from "../../preview/diff/edit.js";
import { holdsOf } from "../../preview/holds.js";
import { diffJson, diffMarkdown, diffText } from "../../report/diff.js";
import { disruptionSettings } from "../../run/disruption/settings.js";
import { duration, readFlag } from "../../run/flags.js";
import { loadSolver } from "../../solve/solve.js";
import { onWarning, printJson, printNotes, wantsColour, withStatus } from "../console.js";
import { acceptCloudSettings, addFileOptions, addMarketOptions, marketOf, outputOption } from "../input-options.js";
import { collect, settingsOf } from "../settings.js";
import { addSearchOptions, deadlineOf } from "../survey.js";

const EXAMPLES = `
It changes nothing. With no --against it reads the cluster that kubectl would.

Examples:
  dovetail diff -f nodepools/
  dovetail diff -f nodepools/ --against dump.yaml
  kustomize build prod | dovetail diff -f - -o markdown --fail-on unschedulable > comment.md`;

/** What `--fail-on` can name. */
const GATES: Readonly<Record<string, (diff: Diff) => boolean>> = {
  drift: ({ drifts, possibleDrifts }) => drifts.length + possibleDrifts.length > 0,
  eviction: ({ evictions }) => evictions.length > 0,
  unschedulable: ({ unschedulable }) => unschedulable.length > 0,
  price: ({ currentPricePerHour, pricePerHour }) => pricePerHour - currentPricePerHour > 1e-6,
};

interface DiffFlags extends EditSources {
  readonly failOn?: string;
  readonly replacementTime: string;
  readonly output: string;
}

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addFileOptions(command, "the edited NodePools, NodeClasses or workloads")
    .addOption(
      new Option("--against <path>", "a dump of the cluster: a file or a folder (repeatable)")
        .argParser(collect)
        .conflicts(["kubeconfig", "context"]),
    )
    .option("--kubeconfig [file]", "the running cluster; by default that of KUBECONFIG or ~/.kube/config")
    .option("--context <name>", "the kubeconfig's context")
    .option("--fail-on <list>", `exit with 1 on any of these, with commas: ${Object.keys(GATES).join(", ")}`)
    .option("--replacement-time <duration>", "how long one node takes to be replaced and drained", "3m");
  addSearchOptions(addMarketOptions(command))
    .addOption(outputOption("text", "json", "markdown"))
    .addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action(async (flags: DiffFlags) => {
    if (!flags.filename) throw new InputError("name the edited manifests with -f");
    const gates = gatesOf(flags.failOn);
    const replacementMs = readFlag("--replacement-time", flags.replacementTime, duration);
    const [settings, startSearch, market] = [settingsOf(command), deadlineOf(command), await marketOf(command)];
    const edit = await withStatus("Reading the cluster", () => loadEdit({ ...flags, onWarning }, market));
    const { limits } = settings;
    const played = { ...edit, before: { ...edit.before, limits }, after: { ...edit.after, limits }, replacementMs };
    const terms = { now: Date.now(), settings: disruptionSettings(settings) };
    const diff = await withStatus("Playing it out", async () =>
      diffOf(await loadSolver(), played, terms, startSearch()),
    );
    const { pause } = holdsOf(edit.inventory, edit.after, terms.now);
    const notes = pause ? [...edit.notes, `No node is replaced while ${pause.message}`] : edit.notes;
    const report = { ...diff, currency: edit.pricing.currency, notes };
    if (flags.output === "json") printJson(diffJson(report));
    else process.stdout.write(flags.output === "text" ? diffText(report, wantsColour()) : diffMarkdown(report));
    printNotes(notes);
    const failed = gates.filter((gate) => GATES[gate]?.(diff));
    printNotes(failed.length > 0 ? [`the edit fails --fail-on ${failed.join(",")}`] : [], "warning");
    process.exitCode = failed.length > 0 ? 1 : 0;
  });
}

function gatesOf(list: string | undefined): string[] {
  const gates = list?.split(",") ?? [];
  const unknown = gates.find((gate) => !Object.hasOwn(GATES, gate));
  if (unknown === undefined) return gates;
  throw new InputError(`--fail-on has ${JSON.stringify(unknown)}; it takes ${Object.keys(GATES).join(", ")}`);
}
