/** A file of groups: a reply of `DescribeAutoScalingGroups`, with those of the calls that they refer to. */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { InputError, messageOf, naming } from "../../model/errors.js";
import { describeRef, type References, versionOf } from "./launch.js";
import * as replies from "./replies.js";

/** Dovetail's own record of one `GetInstanceTypesFromInstanceRequirements`, since its reply doesn't say what was asked. */
const match = z.object({
  InstanceRequirements: z.record(z.string(), z.unknown()),
  Architecture: z.string().optional(),
  InstanceTypes: z.array(z.string()),
});

export interface GroupsFile {
  readonly AutoScalingGroups: replies.AutoScalingGroup[];
  readonly LaunchConfigurations: replies.LaunchConfiguration[];
  readonly LaunchTemplateVersions: replies.TemplateVersion[];
  readonly Images: replies.Image[];
  readonly Nodegroups: replies.Nodegroup[];
  readonly InstanceTypesFromRequirements: z.output<typeof match>[];
}

/** `documents` are replies, lists of replies, or lists of groups. A broken entry is left out with a note. */
export function readGroupsFile(file: string, documents: readonly unknown[]): { saved: GroupsFile; notes: string[] } {
  const parts = documents.flat().map((part): Readonly<Record<string, unknown>> => {
    const fields: Record<string, unknown> = Object(part);
    return "AutoScalingGroupName" in fields ? { AutoScalingGroups: [part] } : fields;
  });
  if (!parts.some(({ AutoScalingGroups }) => Array.isArray(AutoScalingGroups))) {
    throw new InputError(`${file}: has no list AutoScalingGroups, so it is not a reply of DescribeAutoScalingGroups`);
  }
  const notes: string[] = [];
  function entries<Schema extends z.ZodType>(schema: Schema, ...keys: string[]): z.output<Schema>[] {
    const raws = parts.flatMap((part) => keys.flatMap((key) => part[key] ?? []));
    return raws.flatMap((raw, index) => {
      const name = (raw as Partial<replies.AutoScalingGroup> | null)?.AutoScalingGroupName;
      try {
        return [naming(`${keys[0]}[${index}]${name ? ` (${name})` : ""}`, () => replies.readReply(schema, raw))];
      } catch (error) {
        notes.push(`${file}: skipped ${messageOf(error)}.`);
        return [];
      }
    });
  }
  const groups = entries(replies.autoScalingGroup, "AutoScalingGroups");
  const saved = {
    AutoScalingGroups: [...new Map(groups.map((group) => [group.AutoScalingGroupName, group])).values()],
    LaunchConfigurations: entries(replies.launchConfiguration, "LaunchConfigurations"),
    LaunchTemplateVersions: entries(replies.templateVersion, "LaunchTemplateVersions"),
    Images: entries(replies.image, "Images"),
    Nodegroups: entries(replies.nodegroup, "Nodegroups", "nodegroups", "nodegroup"),
    InstanceTypesFromRequirements: entries(match, "InstanceTypesFromRequirements"),
  };
  if (parts.findLast((part) => part.AutoScalingGroups)?.NextToken)
    notes.push(`${file} has a NextToken, so it holds only some of the groups.`);
  return { saved, notes };
}

export function referencesIn(saved: GroupsFile): References {
  const found = async <T>(subject: string, value: T | undefined): Promise<T> =>
    value ?? Promise.reject(new Error(`the file lacks ${subject}`));
  return {
    configuration: (name) =>
      found(
        `its launch configuration ${name}`,
        saved.LaunchConfigurations.find((each) => each.LaunchConfigurationName === name),
      ),
    template: (ref) => found(`its ${describeRef(ref)}`, versionIn(saved.LaunchTemplateVersions, ref)),
    image: (id) =>
      found(
        `the image ${id}`,
        saved.Images.find(({ ImageId }) => ImageId === id),
      ),
    typesMeeting: (requirements, image) =>
      found(
        "the types that meet its instance requirements",
        saved.InstanceTypesFromRequirements.find(
          (each) =>
            each.Architecture === image?.Architecture && isDeepStrictEqual(each.InstanceRequirements, requirements),
        )?.InstanceTypes,
      ),
    nodegroup: (cluster, name) =>
      found(
        `the node group ${name}`,
        saved.Nodegroups.find((each) => each.nodegroupName === name && (each.clusterName ?? cluster) === cluster),
      ),
  };
}

function versionIn(
  all: readonly replies.TemplateVersion[],
  ref: replies.TemplateRef,
): replies.TemplateVersion | undefined {
  const own = all.filter(({ LaunchTemplateId: id, LaunchTemplateName: name }) =>
    id && ref.LaunchTemplateId ? id === ref.LaunchTemplateId : name !== undefined && name === ref.LaunchTemplateName,
  );
  const wanted = versionOf(ref);
  if (wanted === "$Latest") return own.toSorted((a, b) => (b.VersionNumber ?? 0) - (a.VersionNumber ?? 0))[0];
  if (wanted === "$Default")
    return (
      own.find(({ DefaultVersion }) => DefaultVersion) ?? own.find(({ DefaultVersion }) => DefaultVersion === undefined)
    );
  return own.find(({ VersionNumber = wanted }) => String(VersionNumber) === wanted);
}
