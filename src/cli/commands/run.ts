import type { Command } from "commander";
import { addControllerOptions } from "../controller-options.js";
import { runController } from "../controller-process.js";

const EXAMPLES = `
Examples:
  dovetail run --cloud aws --cluster-name prod             serve the cluster's NodePools
  dovetail run --cloud aws --cluster-name prod --dry-run   only report what it would do
  dovetail run --cloud aws --cluster-name prod --nodes 0:9:old   Auto Scaling groups too, by Cluster Autoscaler's flags
  dovetail run --cloud aws --help                          that cloud's settings too`;

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  if (args.some((arg) => /^--(nodes|node-group-auto-discovery)(=|$)/.test(arg))) {
    return (await import("./cluster-autoscaler.js")).configure(command, args, { servesNodePools: true });
  }
  const readOptions = await addControllerOptions(command, args);
  command.addHelpText("after", EXAMPLES).action(() => {
    const { provider, ...call } = readOptions();
    return runController({ ...call, connect: async (connection) => ({ cloud: await provider.connect(connection) }) });
  });
}
