import type { Command } from "commander";
import { Inventory } from "../../api/inventory.js";
import { assumptionsOf } from "../../decide/savings/assumptions.js";
import { systemClock as clock } from "../../host/clock.js";
import { silentLog } from "../../host/log.js";
import { WatchedApi } from "../../kube/watched-api.js";
import { SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { ClusterStatus } from "../../model/status.js";
import { readCluster } from "../../preview/load/live.js";
import { statusOf } from "../../preview/status.js";
import { statusJson, statusText } from "../../report/status.js";
import { printable } from "../../report/terminal.js";
import { loadSolver } from "../../solve/solve.js";
import { printJson, printNotes, wantsColour, withStatus } from "../console.js";
import { acceptCloudSettings, addInputOptions, type InputFlags, outputOption } from "../input-options.js";
import { addSearchOptions, type Survey, survey } from "../survey.js";
import { withCluster } from "../with-cluster.js";

const EXAMPLES = `
It changes nothing. With no -f it reads the cluster that kubectl would.

Examples:
  dovetail status
  dovetail status --watch     keep it live, with bars for each node
  dovetail status -o json`;

const REFRESH_MS = SECOND;
/** Budgets' schedules and the end of a pause change the status with no change to any object. */
const MAX_AGE_MS = 15 * SECOND;
const CLEAR_SCREEN = "\u001b[H\u001b[2J";

interface StatusFlags extends InputFlags {
  readonly watch?: boolean;
  readonly nodes?: boolean;
  readonly output: string;
}

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  addSearchOptions(addInputOptions(command), "2s")
    .option("-w, --watch", "keep it live until Ctrl-C, with the nodes")
    .option("--nodes", "show each node, with bars for what its pods request")
    .addOption(outputOption("text", "json"))
    .addHelpText("after", EXAMPLES);
  await acceptCloudSettings(command, args);
  command.action(async (flags: StatusFlags) => {
    if (flags.watch) return watch(command, flags);
    const surveyed = await withStatus("Reading the cluster", () => survey(command));
    const [status, { currency }] = [await read(surveyed), surveyed.pricing];
    if (flags.output === "json") printJson(statusJson(status, currency));
    else
      process.stdout.write(statusText(status, { currency, colour: wantsColour(), showsNodes: flags.nodes ?? false }));
    printNotes(surveyed.notes);
  });
}

async function read(surveyed: Survey): Promise<ClusterStatus> {
  const { input } = assumptionsOf(surveyed.input);
  const externalBlockers = [...surveyed.holds.blockers, ...(input.externalBlockers ?? [])];
  return statusOf(await loadSolver(), { ...surveyed, input: { ...input, externalBlockers } });
}

/** A terminal gets a screen that is redrawn. Anything else gets each new status in turn, as a line if it is JSON. */
async function watch(command: Command, { filename, kubeconfig, context, output }: StatusFlags): Promise<void> {
  if (filename) throw new InputError("--watch follows a running cluster, so it takes no -f");
  await withCluster({ kubeconfig: kubeconfig === true ? undefined : kubeconfig, context }, async ({ api }) => {
    const stopping = new AbortController();
    const watched = new WatchedApi({ api, clock, log: silentLog }, stopping.signal);
    let shown = { basis: "", at: 0 };
    try {
      for (;;) {
        const [basis, startedAt] = [`${watched.revision} ${watched.problem}`, performance.now()];
        if (basis !== shown.basis || startedAt > shown.at + MAX_AGE_MS) {
          shown = { basis, at: startedAt };
          const inventory = new Inventory();
          await readCluster(watched, inventory);
          const surveyed = await survey(command, { inventory, startedAt });
          draw(await read(surveyed), surveyed.pricing.currency, output, watched.problem);
        }
        // A large cluster that never rests gets half a core at most.
        await clock.sleep(Math.max(REFRESH_MS, performance.now() - startedAt));
      }
    } finally {
      stopping.abort();
    }
  });
}

function draw(status: ClusterStatus, currency: string, output: string, problem?: string): void {
  const { stdout } = process;
  if (output === "json")
    return void stdout.write(`${JSON.stringify({ ...statusJson(status, currency), stale: problem })}\n`);
  const warning = problem ? `This may be out of date: ${printable(problem)}\n` : "";
  const text = warning + statusText(status, { currency, colour: wantsColour(), showsNodes: true });
  if (!stdout.isTTY) return void stdout.write(`${text}\n`);
  const lines = text.trimEnd().split("\n");
  const room = Math.max((stdout.rows || lines.length + 2) - 2, 1);
  const more = lines.length > room ? [`and ${lines.length - room} more lines`] : [];
  // Wrapping is off while the lines are written, so that each takes one row.
  stdout.write(`${CLEAR_SCREEN}\u001b[?7l${[...lines.slice(0, room), ...more].join("\n")}\u001b[?7h\n`);
}
