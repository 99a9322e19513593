/** What a group launches, from whichever of AWS's several ways it has of saying so. */
import type { CapacityType } from "../../model/instance-type.js";
import { tagMap } from "../aws/tags.js";
import type {
  AutoScalingGroup,
  Image,
  LaunchConfiguration,
  Nodegroup,
  Requirements,
  TemplateRef,
  TemplateVersion,
} from "./replies.js";

/** The objects that groups refer to, in an account or in a file. Each rejects with the reason why it has none. */
export interface References {
  configuration(name: string): Promise<LaunchConfiguration>;
  template(ref: TemplateRef): Promise<TemplateVersion>;
  image(id: string): Promise<Image>;
  typesMeeting(requirements: Requirements, image: Image | undefined): Promise<readonly string[]>;
  nodegroup(cluster: string, name: string): Promise<Nodegroup>;
}

export interface Launch {
  readonly typeNames: readonly string[];
  readonly capacityType: CapacityType;
  readonly configuration?: LaunchConfiguration;
  readonly template?: TemplateVersion["LaunchTemplateData"];
  readonly image?: Image;
  /** For a managed group. */
  readonly nodegroup?: Nodegroup;
  /** Why a managed group has no `nodegroup`. */
  readonly doubt?: string;
  readonly notes: readonly string[];
}

/** It rejects, with words for an operator, if the group's instance types can't be told. */
export async function launchOf(group: AutoScalingGroup, references: References): Promise<Launch> {
  const policy = group.MixedInstancesPolicy;
  const overrides = policy?.LaunchTemplate?.Overrides ?? [];
  const ref = group.LaunchTemplate ?? policy?.LaunchTemplate?.LaunchTemplateSpecification;
  let unread: string | undefined;
  const noting = (error: Error): undefined => {
    unread = error.message;
  };
  const name = group.LaunchConfigurationName;
  const configuration = name ? await references.configuration(name).catch(noting) : undefined;
  const template = ref && !name ? (await references.template(ref).catch(noting))?.LaunchTemplateData : undefined;
  const { ImageId, InstanceType } = configuration ?? template ?? {};
  // Only requirements can't do without the image, and they say so themselves.
  const image = ImageId ? await references.image(ImageId).catch(() => undefined) : undefined;

  const choices = overrides.filter((each) => each.InstanceType || each.InstanceRequirements);
  const typeNames: string[] = [];
  for (const choice of choices.length > 0 ? choices : [{ ...template, InstanceType }]) {
    if (choice.InstanceType) typeNames.push(choice.InstanceType);
    else if (choice.InstanceRequirements)
      typeNames.push(...(await references.typesMeeting(choice.InstanceRequirements, image)));
  }
  const notes = unread ? [`${unread}, so its disks are assumed`] : [];
  if (typeNames.length === 0 && unread) {
    typeNames.push(...group.Instances.flatMap((instance) => instance.InstanceType ?? []));
    notes.push("its instance type is taken from its instances");
  }
  if (typeNames.length === 0) throw new Error(unread ?? "it names no instance type, or none meets its requirements");

  const managed = await managedPart(group, references);
  const capacityType = isSpot(group, { configuration, template, ...managed }) ? "spot" : "on-demand";
  return { typeNames: [...new Set(typeNames)], capacityType, configuration, template, image, notes, ...managed };
}

function isSpot(group: AutoScalingGroup, { configuration, template, nodegroup }: Partial<Launch>): boolean {
  return (
    nodegroup?.capacityType === "SPOT" ||
    group.MixedInstancesPolicy?.InstancesDistribution?.OnDemandPercentageAboveBaseCapacity === 0 ||
    template?.InstanceMarketOptions?.MarketType === "spot" ||
    Boolean(configuration?.SpotPrice)
  );
}

async function managedPart(
  { Tags }: AutoScalingGroup,
  references: References,
): Promise<Pick<Launch, "nodegroup" | "doubt">> {
  const { "eks:cluster-name": cluster, "eks:nodegroup-name": name } = tagMap(Tags);
  if (!cluster || !name) return {};
  return references.nodegroup(cluster, name).then(
    (nodegroup) => ({ nodegroup }),
    (error: Error) => ({ doubt: `its managed labels and taints are unknown: ${error.message}` }),
  );
}

/** An empty version is an error to EC2. */
export function versionOf({ Version }: TemplateRef): string {
  return Version || "$Default";
}

export function describeRef(ref: TemplateRef): string {
  return `launch template ${ref.LaunchTemplateName ?? ref.LaunchTemplateId}, version ${versionOf(ref)}`;
}
