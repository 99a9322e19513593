/** What `savings`, `explain` and their like share: a running cluster, read as the controller would see it. */

import type { Command } from "commander";
import type { Inventory } from "../api/inventory.js";
import type { DisruptionInput } from "../decide/disruption/input.js";
import { parseDuration } from "../model/duration.js";
import { InputError } from "../model/errors.js";
import type { SolveHooks } from "../model/solver.js";
import { type Holds, holdsOf } from "../preview/holds.js";
import { type LoadedCluster, loadCluster } from "../preview/load/cluster.js";
import { readSources } from "../preview/load/inventory.js";
import { disruptionSettings } from "../run/disruption/settings.js";
import { SAVINGS_SETTINGS } from "../run/settings.js";
import { onWarning } from "./console.js";
import { addInputOptions, type InputFlags, marketOf } from "./input-options.js";
import { addSettingOptions, settingsOf } from "./settings.js";

/** How much of `--time-limit` the search gets, however long the cluster took to read. */
const MIN_SEARCH_SHARE = 1 / 4;

export interface Survey extends Omit<LoadedCluster, "snapshot"> {
  readonly inventory: Inventory;
  readonly input: DisruptionInput;
  /** They are not among the blockers of `input`, as `savings` looks past them. */
  readonly holds: Holds;
  /** They stop a search at `--time-limit`. */
  readonly hooks: SolveHooks;
}

export function addSurveyOptions(command: Command, timeLimit?: string): Command {
  return addSearchOptions(addInputOptions(command), timeLimit);
}

export function addSearchOptions(command: Command, timeLimit = "20s"): Command {
  return addSettingOptions(command, SAVINGS_SETTINGS).option(
    "--time-limit <duration>",
    "when to stop searching for moves, from the start of the command",
    timeLimit,
  );
}

/**
 * Reads `--time-limit`, and gives a function to call when the search begins. The clock runs from `startedAt`, by default
 * the start of the process, so a slow read shortens the search rather than delay the answer.
 */
export function deadlineOf(command: Command, startedAt = 0): () => SolveHooks {
  const { timeLimit } = command.opts<{ timeLimit: string }>();
  const limitMs = parseDuration(timeLimit);
  if (!limitMs)
    throw new InputError(`--time-limit is ${JSON.stringify(timeLimit)}; it must be a duration such as 15s or 2m`);
  return () => {
    const deadline = Math.max(startedAt + limitMs, performance.now() + limitMs * MIN_SEARCH_SHARE);
    return { shouldStop: () => performance.now() > deadline };
  };
}

/** `read` is for a command that has read the cluster itself. */
export async function survey(command: Command, read?: { inventory: Inventory; startedAt: number }): Promise<Survey> {
  const startSearch = deadlineOf(command, read?.startedAt);
  const settings = settingsOf(command);
  const market = await marketOf(command);
  const inventory = read?.inventory ?? (await readSources({ ...command.opts<InputFlags>(), onWarning }));
  // Ties are broken by order, and a dump in any order has to give one answer.
  inventory.sort();
  const { snapshot, ...context } = await loadCluster(inventory, { ...market, infersPools: true });
  return {
    ...context,
    inventory,
    holds: holdsOf(inventory, snapshot, Date.now()),
    input: {
      snapshot: { ...snapshot, limits: settings.limits },
      now: Date.now(),
      settings: disruptionSettings(settings),
    },
    hooks: startSearch(),
  };
}
