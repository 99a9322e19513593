import type { Image } from "@aws-sdk/client-ec2";
import * as ssm from "@aws-sdk/client-ssm";
import { ACCOUNT } from "./account.js";
import type { FakeAws } from "./aws.js";
import { filtered } from "./filters.js";
import { Refusal } from "./wire.js";

/** The EKS images and their public parameters, spelt out here so that a slip in the provider's paths shows. */
const PUBLISHED = {
  "al2023-x86_64-standard": "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended",
  "al2023-x86_64-nvidia": "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/nvidia/recommended",
  "al2023-x86_64-neuron": "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/neuron/recommended",
  "al2023-arm64-standard": "eks/optimized-ami/1.34/amazon-linux-2023/arm64/standard/recommended",
  "al2023-arm64-nvidia": "eks/optimized-ami/1.34/amazon-linux-2023/arm64/nvidia/recommended",
  "al2023-x86_64-v20250920":
    "eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/amazon-eks-node-al2023-x86_64-standard-1.34-v20250920",
  "al2-x86_64": "eks/optimized-ami/1.32/amazon-linux-2/recommended",
  "al2-arm64": "eks/optimized-ami/1.32/amazon-linux-2-arm64/recommended",
  "al2-x86_64-gpu": "eks/optimized-ami/1.32/amazon-linux-2-gpu/recommended",
  "bottlerocket-x86_64": "bottlerocket/aws-k8s-1.34/x86_64/latest",
  "bottlerocket-arm64": "bottlerocket/aws-k8s-1.34/arm64/latest",
  "bottlerocket-x86_64-nvidia": "bottlerocket/aws-k8s-1.34-nvidia/x86_64/latest",
  "bottlerocket-arm64-nvidia": "bottlerocket/aws-k8s-1.34-nvidia/arm64/latest",
  "bottlerocket-x86_64-v1.47.0": "bottlerocket/aws-k8s-1.34/x86_64/1.47.0",
  windows2019: "ami-windows-latest/Windows_Server-2019-English-Core-EKS_Optimized-1.34",
  windows2022: "ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.34",
  windows2025: "ami-windows-latest/Windows_Server-2025-English-Core-EKS_Optimized-1.35",
};

/** Images, and the SSM parameters that name them. */
export class FakeImages {
  all: Image[] = [];
  readonly parameters = new Map<string, string>();

  constructor(private readonly aws: FakeAws) {
    for (const name of Object.keys(PUBLISHED)) this.publish(name);
    aws.addEc2({ DescribeImages: (input) => aws.paged("Images", this.describe(input), input) });
    const GetParameter = ({ Name }) => {
      if (!this.parameters.has(Name)) throw new Refusal("ParameterNotFound");
      return { Parameter: { Name, Value: this.parameters.get(Name) } };
    };
    aws.add({ name: "ssm", protocol: "json", sdk: ssm, actions: { GetParameter } });
  }

  /** One of the account's own. Its name tells its architecture and system. */
  add(Name: string, more: Partial<Image> = {}): Image {
    const image: Image = {
      ImageId: this.aws.id("ami"),
      Name,
      OwnerId: ACCOUNT,
      State: "available",
      Architecture: Name.includes("arm64") ? "arm64" : "x86_64",
      VirtualizationType: "hvm",
      Platform: Name.startsWith("windows") ? "Windows" : undefined,
      CreationDate: new Date(this.aws.clock.now()).toISOString(),
      ...more,
    };
    this.all.push(image);
    return image;
  }

  /** A new release of one of Amazon's images. */
  publish(name: string): Image {
    const image = this.add(name, { OwnerId: "602401143452", ImageOwnerAlias: "amazon" });
    this.parameters.set(`/aws/service/${PUBLISHED[name]}/image_id`, image.ImageId);
    return image;
  }

  get(id: string): Image | undefined {
    return this.all.find(({ ImageId }) => ImageId === id);
  }

  private describe({ Filters, Owners, ImageIds, IncludeDeprecated }): Image[] {
    const owners = Owners?.map((owner) => (owner === "self" ? ACCOUNT : owner));
    const visible = this.all.filter(
      (image) =>
        (!owners || owners.includes(image.OwnerId) || owners.includes(image.ImageOwnerAlias)) &&
        (ImageIds?.includes(image.ImageId) ??
          (IncludeDeprecated || !(Date.parse(image.DeprecationTime) <= this.aws.clock.now()))),
    );
    return filtered(visible, Filters, {
      "image-id": (each) => each.ImageId,
      name: (each) => each.Name,
      state: (each) => each.State,
    });
  }
}
