import type { Command } from "commander";
import { saveGroups } from "../../cloud/aws-groups/save.js";
import { InputError } from "../../model/errors.js";
import { discoveryOf } from "../../run/groups/discovery.js";
import { printJson, printNotes } from "../console.js";
import { readAccount } from "../read-only-connection.js";
import { collect } from "../settings.js";

interface SaveGroupsFlags {
  readonly clusterName?: string;
  readonly nodes?: string[];
  readonly nodeGroupAutoDiscovery?: string[];
  readonly region?: string;
}

const EXAMPLES = `
It only reads from the account, with the credentials that the AWS SDK finds. User data is left out.

Examples:
  dovetail save-groups --cluster-name prod > groups.json
  dovetail save-groups --nodes 0:10:workers --region eu-west-1 > groups.json
  dovetail plan -f manifests/ --groups groups.json`;

export function configure(command: Command): void {
  command
    .option("--cluster-name <name>", "the groups with the tags that Cluster Autoscaler's chart looks for")
    .option("--nodes <min:max:name>", "a group by its name, as Cluster Autoscaler takes it (repeatable)", collect)
    .option(
      "--node-group-auto-discovery <spec>",
      "groups by their tags, as asg:tag=KEY,KEY=VALUE (repeatable)",
      collect,
    )
    .option("--region <name>", "the region (default: the one that the AWS SDK finds)")
    .addHelpText("after", EXAMPLES)
    .action(save);
}

async function save({ clusterName, nodes = [], nodeGroupAutoDiscovery = [], region }: SaveGroupsFlags): Promise<void> {
  const ofCluster = clusterName
    ? [`asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/${clusterName}`]
    : [];
  const specs = [...nodeGroupAutoDiscovery, ...ofCluster];
  if (nodes.length + specs.length === 0)
    throw new InputError("say which groups, with --cluster-name, --nodes or --node-group-auto-discovery");
  const discovery = discoveryOf(nodes, specs);
  const { saved, notes } = await readAccount("aws", { AWS_REGION: region }, (connection) =>
    saveGroups(connection, discovery),
  );
  printNotes(notes);
  if (saved.AutoScalingGroups.length === 0) throw new InputError("no Auto Scaling group in that region matches");
  printJson(saved);
}
