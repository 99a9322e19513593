import { type Command, Option } from "commander";
import { NAMESPACE } from "../../kube/kinds.js";
import { InputError } from "../../model/errors.js";
import { PAUSE_ANNOTATION, pauseAt, pauseValue } from "../../model/pause.js";
import { SYSTEM_NAMESPACE } from "../../run/identity.js";
import { say } from "../console.js";
import { timeOf } from "../time.js";
import { addClusterOptions, type ClusterFlags, withCluster } from "../with-cluster.js";

const EXAMPLES = `
It stops consolidation and the replacement of drifted nodes, and calls off moves that have not begun to drain.
Pending pods still get nodes, and interrupted nodes are still drained.

Examples:
  dovetail pause --reason "release freeze"
  dovetail pause --reason "incident 4711" --for 2h
  dovetail pause --reason "sale" --until 2031-11-28T06:00:00Z`;

const MAX_REASON_LENGTH = 500;

interface PauseFlags extends ClusterFlags {
  readonly reason: string;
  readonly for?: string;
  readonly until?: string;
}

export function configure(command: Command): void {
  addClusterOptions(command)
    .requiredOption("--reason <text>", "why, for whoever finds it paused")
    .addOption(new Option("--for <duration>", "resume after this long, such as 2h or 3d").conflicts("until"))
    .option("--until <time>", "resume at this time")
    .addHelpText("after", EXAMPLES)
    .action(({ reason, for: span, until: end, ...selection }: PauseFlags) => {
      if (!reason.trim() || reason.length > MAX_REASON_LENGTH)
        throw new InputError(`--reason must have from 1 to ${MAX_REASON_LENGTH} characters`);
      const flag = span === undefined ? "--until" : "--for";
      const until = timeOf(flag, span ?? end, "future");
      if (until !== undefined && until <= Date.now()) throw new InputError(`${flag}: the pause would be over already`);
      const annotations = { [PAUSE_ANNOTATION]: pauseValue(reason, until) };
      return withCluster(selection, async ({ api }) => {
        await api.patch(NAMESPACE, { name: SYSTEM_NAMESPACE }, { metadata: { annotations } });
        say(`From now on, ${pauseAt(annotations, 0)?.message}`);
      });
    });
}
