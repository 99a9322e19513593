/** A made-up account: its names, and the types that its region sells. */
export const REGION = "cn-hangzhou";
export const ZONES = ["cn-hangzhou-h", "cn-hangzhou-i", "cn-hangzhou-j"];
export const CLUSTER = "c0123456789abcdef0123456789abcdef";
export const VERSION = "1.34.1-aliyun.1";
export const ACCESS_KEY = { id: "a-key-of-the-fake", secret: "a-secret-of-the-fake" };
export const DISCOVERY: Record<string, string> = { "karpenter.sh/discovery": "shop" };
export const OUR_TAGS = { [`kubernetes.io/cluster/${CLUSTER}`]: "owned", "karpenter.sh/nodepool": "general" };
export const NODE_CLASS_REF = { group: "karpenter.k8s.alibabacloud", kind: "ECSNodeClass", name: "default" };

export function ecsNodeClass(spec = {}, name = "default") {
  return {
    apiVersion: "karpenter.k8s.alibabacloud/v1alpha1",
    kind: "ECSNodeClass",
    metadata: { name },
    spec: {
      vSwitchSelectorTerms: [{ tags: DISCOVERY }],
      securityGroupSelectorTerms: [{ tags: DISCOVERY }],
      imageSelectorTerms: [{ alias: "AlibabaCloudLinux3" }],
      ...spec,
    },
  };
}

/** An entry of `DescribeInstanceTypes`. */
export function ecsType(name: string, CpuCoreCount: unknown, MemorySize: unknown, more = {}) {
  return {
    InstanceTypeId: `ecs.${name}`,
    CpuCoreCount,
    MemorySize,
    CpuArchitecture: "X86",
    PhysicalProcessorModel: "Intel Xeon(Ice Lake) Platinum 8369B",
    EniQuantity: 4,
    EniPrivateIpAddressQuantity: 15,
    GPUAmount: 0,
    GPUSpec: "",
    ...more,
  };
}

export type FakeType = ReturnType<typeof ecsType>;

export function usualTypes(): FakeType[] {
  return [
    ecsType("c7.large", 2, 4),
    ecsType("g7.large", 2, 8),
    ecsType("g7.xlarge", 4, 16),
    ecsType("g7.2xlarge", 8, 32),
    ecsType("r7.large", 2, 16),
    ecsType("g8y.xlarge", 4, 16, { CpuArchitecture: "ARM", PhysicalProcessorModel: "Yitian 710" }),
    ecsType("gn6i-c4g1.xlarge", 4, 15, { GPUAmount: 1, GPUSpec: "NVIDIA T4", GPUMemorySize: 16 }),
    ecsType("ebmg7.32xlarge", 128, 512),
  ];
}

export function usualImages() {
  const image = (image_id: string, image_name: string, architecture: string) => ({
    image_id,
    image_name,
    architecture,
  });
  return [
    image("centos_7_9_x64_20G_alibase_20240403.vhd", "CentOS 7.9", "x86_64"),
    image("aliyun_3_x64_20G_alibase_20260801.vhd", "Alibaba Cloud Linux 3", "x86_64"),
    image("aliyun_3_x64_20G_alibase_20250101.vhd", "Alibaba Cloud Linux 3", "x86_64"),
    image("aliyun_3_arm64_20G_alibase_20260801.vhd", "Alibaba Cloud Linux 3 Arm", "arm64"),
    image("lifsea_3_x64_5G_alibase_20260801.qcow2", "ContainerOS 3.6", "x86_64"),
  ];
}
