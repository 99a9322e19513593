import type { Command } from "commander";
import { callOf } from "../cluster-autoscaler/call.js";
import { SUPPORTED } from "../cluster-autoscaler/flags.js";
import { runController } from "../controller-process.js";

const EXAMPLES = `
Cluster Autoscaler's other flags are accepted with a warning, or refused. Those of \`dovetail run\`, such as --dry-run, work too.

Examples:
  dovetail cluster-autoscaler --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
  dovetail run --cloud aws --cluster-name prod --nodes=0:10:workers   groups and NodePools in one process`;

/** Commander only prints the help, since Go reads a command line by other rules. */
export function configure(command: Command, args: readonly string[], { servesNodePools = false } = {}): void {
  const lines = SUPPORTED.map(
    ({ name, default: byDefault, description }) =>
      `  --${name}${byDefault ? `=${byDefault}` : ""}\n      ${description}`,
  );
  command
    .allowUnknownOption()
    .allowExcessArguments()
    .addHelpText("after", `${lines.join("\n")}\n${EXAMPLES}`)
    .action(() => runController(callOf(args.slice(1), process.env, servesNodePools)));
}
