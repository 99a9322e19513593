import { AutoScalingClient } from "@aws-sdk/client-auto-scaling";
import { messageOf } from "../../model/errors.js";
import { AwsApi, type AwsClientOverrides } from "../aws/api.js";
import type { Discovery } from "../groups.js";
import type { CloudConnection } from "../provider.js";
import { AccountReferences } from "./account-references.js";
import { discover } from "./discover.js";
import { launchOf, type References } from "./launch.js";
import { maxPodsIn } from "./machine.js";
import { type GroupsFile, readGroupsFile } from "./saved.js";

/** The account's groups with all that they refer to, and a note for each that is incomplete. It only reads. */
export async function saveGroups(
  connection: CloudConnection,
  discovery: Discovery,
  overrides?: AwsClientOverrides,
): Promise<{ saved: GroupsFile; notes: string[] }> {
  const api = await AwsApi.connect(connection, overrides);
  const client = api.client(AutoScalingClient);
  const found = await discover(client, discovery);
  const { saved, notes } = readGroupsFile("AWS's reply", [{ AutoScalingGroups: [...found.values()] }]);
  const references = recording(new AccountReferences(api, client), saved);
  const troubles = await Promise.all(
    saved.AutoScalingGroups.map(async (group) => {
      const words = await launchOf(group, references).then(
        (launch) => [...launch.notes, ...(launch.doubt ? [launch.doubt] : [])],
        (error) => [messageOf(error)],
      );
      return words.map((word) => `Group ${group.AutoScalingGroupName}: ${word}.`);
    }),
  );
  for (const { name, minSize, maxSize } of discovery.named) {
    const group = saved.AutoScalingGroups.find(({ AutoScalingGroupName }) => AutoScalingGroupName === name);
    if (group) Object.assign(group, { MinSize: minSize, MaxSize: maxSize });
    else notes.push(`AWS has no Auto Scaling group ${name}.`);
  }
  return { saved, notes: [...notes, ...troubles.flat()] };
}

function recording(account: References, saved: GroupsFile): References {
  const seen = new Set<string>();
  function keep<T>(list: T[], entry: T): T {
    const text = JSON.stringify(entry);
    if (!seen.has(text)) list.push(entry);
    seen.add(text);
    return entry;
  }
  return {
    configuration: async (name) => keep(saved.LaunchConfigurations, withoutSecrets(await account.configuration(name))),
    async template(ref) {
      const version = await account.template(ref);
      return keep(saved.LaunchTemplateVersions, {
        ...version,
        LaunchTemplateData: withoutSecrets(version.LaunchTemplateData),
      });
    },
    image: async (id) => keep(saved.Images, await account.image(id)),
    nodegroup: async (cluster, name) => keep(saved.Nodegroups, await account.nodegroup(cluster, name)),
    async typesMeeting(InstanceRequirements, image) {
      const InstanceTypes = [...(await account.typesMeeting(InstanceRequirements, image))];
      keep(saved.InstanceTypesFromRequirements, {
        InstanceRequirements,
        Architecture: image?.Architecture,
        InstanceTypes,
      });
      return InstanceTypes;
    },
  };
}

/** User data often holds tokens, and a plan needs only its count of pods. */
function withoutSecrets<T extends { UserData?: string }>(data: T): T {
  if (!data.UserData) return data;
  const maxPods = maxPodsIn(data.UserData);
  const rest = `# Left out by dovetail save-groups.\n${maxPods ? `# --max-pods=${maxPods}\n` : ""}`;
  return { ...data, UserData: Buffer.from(rest).toString("base64") };
}
