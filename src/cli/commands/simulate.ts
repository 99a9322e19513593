import type { Command } from "commander";
import { bestCommitment } from "../../decide/savings/commitment.js";
import { SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { Replay, ReplayOutcome } from "../../model/replay.js";
import { type History, readHistory } from "../../preview/prometheus/history.js";
import { saveObjects } from "../../preview/prometheus/save.js";
import { readChanges } from "../../preview/replay/changes.js";
import { ReplaySnapshots } from "../../preview/replay/snapshots.js";
import { describe, loadTrial, readSourced, type Trial, type TrialParts } from "../../preview/replay/trial.js";
import type { Side } from "../../report/html/fleet.js";
import { replayHtml } from "../../report/html/replay.js";
import { replayText } from "../../report/replay-text.js";
import { rationingNotes } from "../../report/replay-words.js";
import { amount, duration, type Format, readFlag } from "../../run/flags.js";
import { SIMULATE_SETTINGS } from "../../run/settings.js";
import { replay } from "../../sim/replay/replay.js";
import { TIMELINE_KIND } from "../../sim/replay/timeline.js";
import { onWarning, printJson, printNotes, progressBar, wantsColour, withStatusLine } from "../console.js";
import {
  acceptCloudSettings,
  addFileOptions,
  addMarketOptions,
  type InputFlags,
  marketOf,
  outputOption,
} from "../input-options.js";
import {
  addPrometheusOptions,
  checkPrometheusFlags,
  discountOf,
  type PrometheusFlags,
  withPrometheus,
} from "../prometheus-options.js";
import { addSettingOptions, collect, settingsOf } from "../settings.js";

interface SimulateFlags extends InputFlags, PrometheusFlags {
  readonly bootSeconds: string;
  readonly podReadySeconds: string;
  readonly growth?: string;
  readonly searchBudget: string;
  readonly saveTimeline?: string;
  readonly compare?: readonly string[];
  readonly compareFile?: readonly string[];
  readonly output: string;
}

const factor: Format<number> = {
  expects: "a number above 0, such as 1.5",
  read: (text) => amount.read(text) || undefined,
};
const budget: Format<number> = {
  expects: "a duration above 0, such as 10m",
  read: (text) => duration.read(text) || undefined,
};

const EXAMPLES = `
It changes nothing. It starts from manifests, a dump or a running cluster. Either Prometheus or one Timeline among the
manifests says how the workloads change:

  apiVersion: dovetail.sh/v1alpha1
  kind: Timeline
  metadata: { name: monday }
  spec:
    duration: 24h
    entries:
      - { at: 8h, scale: deployment/web, replicas: 40 }
      - { at: 19h30m, scale: deployment/web, replicas: 6 }

Examples:
  dovetail simulate -f examples/shop -f examples/day.yaml
  dovetail simulate --prometheus http://localhost:9090 --since 7d
  dovetail simulate --context prod -f monday.yaml --growth 1.5
  dovetail simulate -f manifests/ -f monday.yaml --compare spec.disruption.consolidateAfter=1h
  dovetail simulate -f manifests/ -f monday.yaml --compare-file new-nodepool.yaml -o html > report.html`;

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addFileOptions(command, "workloads, NodePools, a dump of a cluster and a Timeline")
    .option("--kubeconfig [file]", "start from a running cluster; with no file, that of KUBECONFIG or ~/.kube/config")
    .option("--context <name>", "start from the running cluster of this context");
  addPrometheusOptions(addMarketOptions(command), "whose history to replay")
    .option("--save-timeline <file>", "write the history there, as manifests and a Timeline for -f")
    .option("--growth <factor>", "multiply replicas and loads by this, in place of the Timeline's own growth")
    .option("--search-budget <duration>", "about how long the search for consolidations may take in all", "2m")
    .option("--boot-seconds <n>", "from a launch until the node is ready", "60")
    .option("--pod-ready-seconds <n>", "the least time from a pod's start until it is Ready", "0")
    .option(
      "--compare <name=value>",
      "replay again with a setting, growth, or a spec.* field of every NodePool, changed (repeatable)",
      collect,
    )
    .option("--compare-file <path>", "replay again with these manifests on top of the others (repeatable)", collect);
  addSettingOptions(command, SIMULATE_SETTINGS)
    .addOption(outputOption("text", "json", "html"))
    .addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action(async (flags: SimulateFlags) => {
    const recorded: ReplaySnapshots[] = [];
    const report = await simulate(command, flags, recorded);
    if (flags.output === "html") process.stdout.write(replayHtml(report, await sidesOf(recorded)));
    else if (flags.output === "json") {
      printNotes(report.notes);
      printJson(report);
    } else process.stdout.write(replayText(report, wantsColour()));
  });
}

/** Both trials are loaded before either is played, so that a mistake in the second is told at once. */
async function simulate(command: Command, flags: SimulateFlags, recorded: ReplaySnapshots[]): Promise<Replay> {
  const { filename, kubeconfig, context, prometheus, recursive, compare = [], compareFile = [] } = flags;
  checkPrometheusFlags(command);
  if ([filename, kubeconfig, context, prometheus].every((flag) => flag === undefined)) {
    throw new InputError(
      "name the manifests and a Timeline with -f, or give --kubeconfig or --prometheus; `dovetail help simulate` has examples",
    );
  }
  const growthOf = (given?: string): number | undefined =>
    given === undefined ? undefined : readFlag("--growth", given, factor);
  const changes = readChanges(compare);
  const notes = new Set<string>();
  const given = {
    bootMs: readFlag("--boot-seconds", flags.bootSeconds, amount) * SECOND,
    podReadyMs: readFlag("--pod-ready-seconds", flags.podReadySeconds, amount) * SECOND,
    searchMs: readFlag("--search-budget", flags.searchBudget, budget),
    growth: growthOf(flags.growth),
    settings: settingsOf(command),
    market: await marketOf(command),
    objects: await readSourced({ ...flags, onWarning }, notes),
  };
  const history = prometheus === undefined ? undefined : await historyOf(flags, given, notes);
  const parts = { ...given, objects: history?.objects ?? given.objects };
  const first = await loadTrial(parts, notes);
  const described = [...compareFile, ...compare];
  let second: Trial | undefined;
  if (described.length > 0) {
    const more = await readSourced({ filename: compareFile, recursive, onWarning }, notes);
    const settings = settingsOf(command, changes.settings);
    const growth = growthOf(changes.settings.get("growth") ?? flags.growth);
    second = await loadTrial(
      { ...parts, objects: [...parts.objects, ...more], settings, growth, edits: changes.edits },
      notes,
    );
    checkComparable(first, second);
  }
  const discount = discountOf(flags);
  const outcome = await play(first, "Replaying", recorded, discount);
  const changed = second && (await play(second, "Replaying with the changes", recorded, discount));
  return {
    timeline: first.timeline.name,
    durationSeconds: first.timeline.durationMs / SECOND,
    ...first.pricing,
    notes: [...notes, ...rationingNotes([outcome, changed])],
    ...outcome,
    actual: history && { ...history.actual, commitment: bestCommitment(history.uncommitted, discount) },
    compared: changed && { changes: described, ...changed },
  };
}

async function historyOf(flags: SimulateFlags, parts: TrialParts, notes: Set<string>): Promise<History> {
  const { objects, settings, bootMs } = parts;
  const timeline = objects.find(({ raw }) => raw.kind === TIMELINE_KIND);
  if (timeline)
    throw new InputError(`${timeline.source}: a Timeline can't be played with --prometheus, which makes its own`);
  const today = await describe(parts, notes);
  const history = await withPrometheus(flags, notes, (prometheus, period) =>
    readHistory({ prometheus, period, today, objects, settings: settings.plan, bootMs }, notes),
  );
  if (flags.saveTimeline !== undefined)
    await saveObjects(
      flags.saveTimeline,
      history.objects.map(({ raw }) => raw),
    );
  return history;
}

function checkComparable(first: Trial, second: Trial): void {
  if (second.pricing.currency !== first.pricing.currency)
    throw new InputError(`--compare-file: its prices are in ${second.pricing.currency}, not ${first.pricing.currency}`);
  if (second.timeline.durationMs !== first.timeline.durationMs)
    throw new InputError(`--compare-file: Timeline ${second.timeline.name}: spec.duration: must stay the same`);
}

async function play(
  trial: Trial,
  title: string,
  recorded: ReplaySnapshots[],
  discount: number,
): Promise<ReplayOutcome> {
  const snapshots = new ReplaySnapshots(trial);
  recorded.push(snapshots);
  const { outcome, uncommitted } = await withStatusLine((show) =>
    replay(trial, (done, cluster) => {
      snapshots.record(done, cluster);
      show(() => `${progressBar(done)} ${title}`);
    }),
  );
  return { ...outcome, commitment: bestCommitment(uncommitted, discount) };
}

function sidesOf([given, changed]: readonly ReplaySnapshots[]): Promise<Side[]> {
  const sides = changed
    ? [given?.busiest("As given, at its busiest"), changed.busiest("Changed, at its busiest")]
    : [given?.busiest("At its busiest"), given?.last("At the end")];
  return Promise.all(sides.filter((side) => side !== undefined));
}
