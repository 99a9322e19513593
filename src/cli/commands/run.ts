import { parseArgs } from "node:util";
import { type Command, Option } from "commander";
import { InputError } from "../../model/errors.js";
import { parseSettings, SETTINGS } from "../../run/settings.js";
import { CLOUDS, loadProvider } from "../clouds.js";
import { runController } from "../controller-process.js";
import { addSettings, settingValues } from "../settings.js";

const NAMES = CLOUDS.map(({ name }) => name).join(", ");

const EXAMPLES = `
Examples:
  dovetail run --cloud aws --cluster-name prod             serve the cluster's NodePools
  dovetail run --cloud aws --cluster-name prod --dry-run   only report what it would do
  dovetail run --cloud aws --help                          that cloud's settings too`;

export async function configure(command: Command, args: readonly string[]): Promise<void> {
  // Clouds give one setting different defaults, so only the named cloud's become flags.
  const { values } = parseArgs({ args: [...args], options: { cloud: { type: "string" } }, strict: false });
  const cloud = typeof values.cloud === "string" ? values.cloud : process.env.CLOUD;
  const provider = cloud ? await loadProvider(cloud) : undefined;
  command
    .addOption(new Option("--cloud <name>", `Where nodes are launched: ${NAMES}`).env("CLOUD"))
    .option("--kubeconfig <file>", "The cluster; by default that of KUBECONFIG, ~/.kube/config or the pod")
    .option("--context <name>", "The kubeconfig's context")
    .addHelpText("after", EXAMPLES);
  addSettings(command, [...(provider?.settings ?? []), ...SETTINGS]);
  command.action(({ kubeconfig, context }: { kubeconfig?: string; context?: string }) => {
    if (!provider || !cloud) throw new InputError(`--cloud (CLOUD) must be set to one of ${NAMES}`);
    return runController({
      cluster: { kubeconfig, context },
      settings: parseSettings(settingValues(command, SETTINGS)),
      cloudName: cloud,
      cloudSettings: settingValues(command, provider.settings),
      connect: async (connection) => ({ cloud: await provider.connect(connection) }),
    });
  });
}
