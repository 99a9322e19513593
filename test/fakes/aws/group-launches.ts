import * as eks from "@aws-sdk/client-eks";
import { formatTaint } from "../../../src/model/taint.js";
import { CLUSTER } from "./account.js";
import type { FakeAws } from "./aws.js";
import { architectureOf } from "./market.js";
import { Refusal } from "./wire.js";

/** Each of the ways in which a group can say what it launches. */
export const KINDS = ["configuration", "$Default", "$Latest", "numbered", "mixed", "requirements", "managed"] as const;

export interface LaunchSpec {
  readonly kind?: (typeof KINDS)[number];
  readonly types?: readonly string[];
  readonly image?: string;
  readonly spot?: boolean;
  readonly diskGib?: number;
  /** What its nodes boot with. */
  readonly labels?: Record<string, string>;
  readonly taints?: readonly { key: string; value?: string; effect: string }[];
  readonly maxPods?: number;
}

/** What groups refer to: launch configurations, versions of launch templates, and managed node groups. */
export class FakeGroupLaunches {
  readonly configurations = new Map<string, object>();
  /** By template id. The first is the default. */
  readonly versions = new Map<string, object[]>();
  readonly nodegroups = new Map<string, object>();

  constructor(private readonly aws: FakeAws) {
    aws.addEc2({
      DescribeLaunchTemplateVersions: ({ LaunchTemplateId, LaunchTemplateName, Versions: [version] }) => {
        if (!version || (LaunchTemplateId && LaunchTemplateName)) throw new Refusal("InvalidParameterCombination");
        const all = this.versions.get(LaunchTemplateId);
        if (!all) throw new Refusal("InvalidLaunchTemplateId.NotFound");
        const VersionNumber = { $Default: 1, $Latest: all.length }[version] ?? Number(version);
        const found = { LaunchTemplateId, VersionNumber, DefaultVersion: VersionNumber === 1 };
        return { LaunchTemplateVersions: [{ ...found, LaunchTemplateData: all[VersionNumber - 1] }] };
      },
      GetInstanceTypesFromInstanceRequirements: (input) => {
        const { VCpuCount, MemoryMiB, AllowedInstanceTypes } = input.InstanceRequirements;
        const meets = (shape) =>
          shape.cpus >= VCpuCount.Min &&
          shape.memoryMib >= MemoryMiB.Min &&
          input.ArchitectureTypes.includes(architectureOf(shape)) &&
          AllowedInstanceTypes.includes(shape.name);
        return aws.paged(
          "InstanceTypes",
          aws.market.shapes.filter(meets).map(({ name }) => ({ InstanceType: name })),
          input,
        );
      },
    });
    const DescribeNodegroup = ({ nodegroupName }) => {
      if (!this.nodegroups.has(nodegroupName))
        throw new Refusal("ResourceNotFoundException", "No node group found.", 404);
      return { nodegroup: this.nodegroups.get(nodegroupName) };
    };
    aws.add({ name: "eks", protocol: "rest", sdk: eks, actions: { DescribeNodegroup } });
  }

  /** Gives the group's own fields and tags for it, and the data that its instances get. */
  add(name: string, { kind = "$Default", types = ["m5.large"], spot, labels = {}, taints = [], ...spec }: LaunchSpec) {
    const image = spec.image ?? "al2023-x86_64-standard";
    const managed = kind === "managed" && { "eks.amazonaws.com/nodegroup": name };
    const pairs = Object.entries({ ...labels, ...managed }).map((pair) => pair.join("="));
    const flags = [
      pairs.length > 0 && `--node-labels=${pairs}`,
      taints.length > 0 && `--register-with-taints=${taints.map(formatTaint)}`,
      spec.maxPods && `--max-pods=${spec.maxPods}`,
    ];
    const DeviceName = image.startsWith("windows") ? "/dev/sda1" : "/dev/xvda";
    const data = {
      ImageId: this.aws.images.all.find(({ Name }) => Name === image).ImageId,
      InstanceType: types[0],
      UserData: btoa(`export TOKEN=secret; bootstrap ${flags.filter(Boolean).join(" ")}`),
      BlockDeviceMappings: spec.diskGib && [{ DeviceName, Ebs: { VolumeSize: spec.diskGib } }],
      InstanceMarketOptions: spot ? { MarketType: "spot" } : undefined,
      SecurityGroupIds: [this.aws.network.securityGroups[0].GroupId],
      IamInstanceProfile: { Name: "nodes" },
    };
    if (kind === "configuration") {
      const own = { LaunchConfigurationName: name, IamInstanceProfile: "nodes", SecurityGroups: data.SecurityGroupIds };
      this.configurations.set(name, { ...data, ...own, SpotPrice: spot ? "1" : undefined });
      return { data, fields: { LaunchConfigurationName: name } };
    }
    const LaunchTemplateId = this.aws.id("lt");
    const other = { ...data, InstanceType: "inf2.xlarge" };
    const [Version, versions] = { $Latest: ["$Latest", [other, data]], numbered: ["2", [other, data, other]] }[
      kind
    ] ?? [undefined, [data, other]];
    this.versions.set(LaunchTemplateId, versions);
    const LaunchTemplateSpecification = { LaunchTemplateId, LaunchTemplateName: name, Version };
    if (!["mixed", "requirements", "managed"].includes(kind))
      return { data, fields: { LaunchTemplate: LaunchTemplateSpecification } };

    const InstanceRequirements = { VCpuCount: { Min: 2 }, MemoryMiB: { Min: 4096 }, AllowedInstanceTypes: types };
    const Overrides =
      kind === "requirements" ? [{ InstanceRequirements }] : types.map((InstanceType) => ({ InstanceType }));
    const fields = { MixedInstancesPolicy: { LaunchTemplate: { LaunchTemplateSpecification, Overrides } } };
    if (!managed) return { data, fields };
    this.nodegroups.set(name, {
      nodegroupName: name,
      amiType: "AL2023_x86_64_STANDARD",
      capacityType: spot ? "SPOT" : "ON_DEMAND",
      labels,
      taints: taints.map((taint) => ({ ...taint, effect: taint.effect.replace(/\B[A-Z]/g, "_$&").toUpperCase() })),
    });
    return { data, fields, tags: { "eks:cluster-name": CLUSTER, "eks:nodegroup-name": name } };
  }
}
