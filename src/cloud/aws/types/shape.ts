import * as z from "zod";
import { InputError } from "../../../model/errors.js";

/** What Dovetail needs of one entry of `DescribeInstanceTypes`. */
export interface Shape {
  readonly name: string;
  readonly arch: "amd64" | "arm64";
  readonly cpus: number;
  readonly memoryMib: number;
  readonly cpuMaker: string;
  readonly clockMhz: number;
  /** Empty for bare metal. */
  readonly hypervisor: string;
  /** The most network interfaces of each card, by its index. */
  readonly cards: readonly number[];
  readonly defaultCard: number;
  readonly ipsPerInterface: number;
  readonly efaInterfaces: number;
  readonly networkMbps: number | null;
  /** Null unless it is EBS-optimized by default. */
  readonly ebsMbps: number | null;
  /** How many EBS volumes attach beside one network interface. */
  readonly volumes: number | null;
  readonly instanceStoreGb: number | null;
  readonly devices: readonly Accelerator[];
  readonly traits: readonly Trait[];
}

export interface Accelerator {
  readonly kind: "gpu" | "neuron" | "inference";
  readonly maker: string;
  readonly name: string;
  readonly count: number;
  /** A GPU's. */
  readonly memoryMib?: number;
  /** A Neuron device's. */
  readonly cores?: number;
}

/** What a type supports: ways to buy it, placement strategies and hardware features. */
export type Trait =
  | ("on-demand" | "spot")
  | ("cluster" | "partition" | "spread")
  | ("ena" | "nvme" | "enclaves" | "encryption" | "nested-virtualization");

const count = z.number().nonnegative();
const words = z.array(z.string());
const device = z.object({
  Manufacturer: z.string().default("AWS"),
  Name: z.string().default(""),
  Count: count.default(0),
  MemoryInfo: z.object({ SizeInMiB: count }).partial().nullish(),
  CoreInfo: z.object({ Count: count }).partial().nullish(),
});
const network = z.object({
  MaximumNetworkInterfaces: count.optional(),
  Ipv4AddressesPerInterface: count,
  NetworkCards: z
    .array(
      z.object({ NetworkCardIndex: count, MaximumNetworkInterfaces: count, BaselineBandwidthInGbps: count }).partial(),
    )
    .optional(),
  DefaultNetworkCardIndex: count.default(0),
  NetworkPerformance: z.string().default(""),
  EnaSupport: z.string().optional(),
  EncryptionInTransitSupported: z.boolean().optional(),
  EfaInfo: z.object({ MaximumEfaInterfaces: count }).partial().nullish(),
});
const ebs = z.object({
  EbsOptimizedSupport: z.string(),
  EbsOptimizedInfo: z.object({ MaximumBandwidthInMbps: count }).partial().nullable(),
  MaximumEbsAttachments: count,
  AttachmentLimitType: z.string(),
});
const entry = z.object({
  InstanceType: z.string().min(1),
  VCpuInfo: z.object({ DefaultVCpus: count }),
  MemoryInfo: z.object({ SizeInMiB: count }),
  ProcessorInfo: z.object({
    SupportedArchitectures: words,
    Manufacturer: z.string().default(""),
    SustainedClockSpeedInGhz: count.default(0),
    SupportedFeatures: words.default([]),
  }),
  NetworkInfo: network,
  Hypervisor: z.string().nullish(),
  SupportedVirtualizationTypes: words.default(["hvm"]),
  SupportedUsageClasses: words.default(["on-demand", "spot"]),
  NitroEnclavesSupport: z.string().optional(),
  PlacementGroupInfo: z.object({ SupportedStrategies: words }).partial().nullish(),
  EbsInfo: ebs.partial().nullish(),
  InstanceStorageInfo: z.object({ TotalSizeInGB: count, NvmeSupport: z.string() }).partial().nullish(),
  GpuInfo: z
    .object({ Gpus: z.array(device) })
    .partial()
    .nullish(),
  NeuronInfo: z
    .object({ NeuronDevices: z.array(device) })
    .partial()
    .nullish(),
  InferenceAcceleratorInfo: z
    .object({ Accelerators: z.array(device) })
    .partial()
    .nullish(),
});
type InstanceTypeInfo = z.infer<typeof entry>;

/** Undefined for a type that can't be a node, such as a Mac. A malformed entry throws, and names its field. */
export function shapeOf(info: unknown): Shape | undefined {
  const parsed = entry.safeParse(info);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new InputError([issue?.path.join("."), issue?.message].filter(Boolean).join(": "));
  }
  const { data } = parsed;
  const { ProcessorInfo: processor, NetworkInfo: net, EbsInfo: disks } = data;
  const arch = processor.SupportedArchitectures.map(archOf).find(Boolean);
  if (!arch || !data.SupportedVirtualizationTypes.includes("hvm")) return undefined;
  const cards = net.NetworkCards?.toSorted((a, b) => (a.NetworkCardIndex ?? 0) - (b.NetworkCardIndex ?? 0));
  const sharesSlots = Number(disks?.AttachmentLimitType === "shared" && data.Hypervisor !== "xen");
  return {
    name: data.InstanceType,
    arch,
    cpus: data.VCpuInfo.DefaultVCpus,
    memoryMib: data.MemoryInfo.SizeInMiB,
    cpuMaker: processor.Manufacturer,
    clockMhz: Math.round(processor.SustainedClockSpeedInGhz * 1000),
    hypervisor: data.Hypervisor ?? "",
    cards: (cards?.length ? cards : [net]).map((card) => card.MaximumNetworkInterfaces ?? 0),
    defaultCard: net.DefaultNetworkCardIndex,
    ipsPerInterface: net.Ipv4AddressesPerInterface,
    efaInterfaces: net.EfaInfo?.MaximumEfaInterfaces ?? 0,
    networkMbps: networkMbps(net),
    ebsMbps: disks?.EbsOptimizedSupport === "default" ? (disks.EbsOptimizedInfo?.MaximumBandwidthInMbps ?? null) : null,
    volumes: disks?.MaximumEbsAttachments ? disks.MaximumEbsAttachments - sharesSlots : null,
    instanceStoreGb: data.InstanceStorageInfo?.TotalSizeInGB ?? null,
    devices: devicesOf(data),
    traits: traitsOf(data),
  };
}

/** Kubernetes' name for an EC2 architecture that it runs on. */
export function archOf(architecture: string | undefined): Shape["arch"] | undefined {
  if (architecture === "x86_64") return "amd64";
  return architecture === "arm64" ? "arm64" : undefined;
}

/** A rated figure such as `25 Gigabit` is for the whole instance. `Up to …` is a burst, so then the baseline counts. */
function networkMbps({ NetworkPerformance, NetworkCards }: InstanceTypeInfo["NetworkInfo"]): number | null {
  const rated = /^([\d.]+) Gigabit$/.exec(NetworkPerformance)?.[1];
  const gbps = rated ? Number(rated) : NetworkCards?.[0]?.BaselineBandwidthInGbps;
  return gbps ? Math.round(gbps * 1000) : null;
}

function devicesOf({ GpuInfo, NeuronInfo, InferenceAcceleratorInfo }: InstanceTypeInfo): Accelerator[] {
  const listed = (kind: Accelerator["kind"], devices: z.infer<typeof device>[] = []): Accelerator[] =>
    devices.map(({ Manufacturer: maker, Name: name, Count: count, MemoryInfo, CoreInfo }) => ({
      kind,
      maker,
      name,
      count,
      memoryMib: kind === "gpu" ? MemoryInfo?.SizeInMiB : undefined,
      cores: CoreInfo?.Count,
    }));
  // Inferentia is in both lists.
  const accelerators = NeuronInfo
    ? listed("neuron", NeuronInfo.NeuronDevices)
    : listed("inference", InferenceAcceleratorInfo?.Accelerators);
  return [...listed("gpu", GpuInfo?.Gpus), ...accelerators];
}

function traitsOf(data: InstanceTypeInfo): Trait[] {
  const strategies = data.PlacementGroupInfo?.SupportedStrategies ?? [];
  const has: Record<Trait, boolean> = {
    "on-demand": data.SupportedUsageClasses.includes("on-demand"),
    spot: data.SupportedUsageClasses.includes("spot"),
    cluster: strategies.includes("cluster"),
    partition: strategies.includes("partition"),
    spread: strategies.includes("spread"),
    ena: data.NetworkInfo.EnaSupport !== "unsupported",
    nvme: Boolean(data.InstanceStorageInfo) && data.InstanceStorageInfo?.NvmeSupport !== "unsupported",
    enclaves: data.NitroEnclavesSupport === "supported",
    encryption: data.NetworkInfo.EncryptionInTransitSupported === true,
    "nested-virtualization": data.ProcessorInfo.SupportedFeatures.includes("nested-virtualization"),
  };
  return (Object.keys(has) as Trait[]).filter((trait) => has[trait]);
}
