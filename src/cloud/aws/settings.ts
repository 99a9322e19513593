import type { CloudConnection, Setting, SettingValues } from "../provider.js";
import { CATALOG_FILE_SETTING } from "../saved-prices.js";
import { memoryOverheadSetting, SettingReader } from "../settings.js";

/** Those that bear on the size of a node, offline too. */
export const SIZING_SETTINGS: readonly Setting[] = [
  memoryOverheadSetting("0.075"),
  {
    variable: "RESERVED_ENIS",
    default: "0",
    description: "network interfaces that hold no pods, as with custom networking",
  },
];

/** Those that any use of an account needs. */
export const ACCOUNT_SETTINGS: readonly Setting[] = [
  { variable: "AWS_REGION", description: "the region; by default the one that the AWS SDK finds" },
  {
    variable: "ISOLATED_VPC",
    default: "false",
    description: "use built-in on-demand prices, since a closed VPC can't reach the Pricing API",
  },
];

export const SETTINGS: readonly Setting[] = [
  { variable: "CLUSTER_NAME", description: "the name of the cluster, which its instances are tagged with" },
  {
    variable: "CLUSTER_ENDPOINT",
    description: "the API server's URL for new nodes; by default the one that EKS gives",
  },
  { variable: "CLUSTER_CA_BUNDLE", description: "the API server's certificate authority for new nodes, in base64" },
  { variable: "INTERRUPTION_QUEUE", description: "the name or URL of the SQS queue of interruption events" },
  { variable: "EKS_CONTROL_PLANE", default: "false", description: "take the Kubernetes version from EKS" },
  {
    variable: "DISABLE_DRY_RUN",
    default: "false",
    description: "don't test each NodeClass's permissions with a dry run",
  },
  {
    variable: "ENABLE_ZONAL_SHIFT",
    default: "false",
    description: "launch nothing in a zone that the cluster is shifted away from",
  },
  { variable: "AMI_REFRESH_INTERVAL", default: "1m", description: "how long a lookup of images is kept" },
  { variable: "SUBNET_REFRESH_INTERVAL", default: "1m", description: "how long a lookup of subnets is kept" },
  {
    variable: "AWS_FEATURE_GATES",
    default: "NodeClassCEL=false",
    description: "NodeClassCEL allows CEL in kubelet settings",
  },
  { variable: "FEATURE_GATES", description: "ReservedCapacity=false leaves capacity reservations unused" },
  CATALOG_FILE_SETTING,
  ...ACCOUNT_SETTINGS,
  ...SIZING_SETTINGS,
];

export interface AwsSizing {
  readonly memoryOverhead: number;
  readonly reservedInterfaces: number;
}

export interface AwsSettings extends AwsSizing {
  readonly readOnly: boolean;
  /** It may be empty if the account is only read, as when a catalog is saved. */
  readonly clusterName: string;
  readonly clusterEndpoint?: string;
  readonly caBundle?: string;
  readonly interruptionQueue?: string;
  readonly eksControlPlane: boolean;
  readonly dryRun: boolean;
  readonly zonalShift: boolean;
  readonly imageRefreshMs: number;
  readonly subnetRefreshMs: number;
  readonly cel: boolean;
  readonly reservedCapacity: boolean;
}

export function readSizing(values: SettingValues): AwsSizing {
  const read = new SettingReader(SETTINGS, values);
  return { memoryOverhead: read.share("VM_MEMORY_OVERHEAD_PERCENT"), reservedInterfaces: read.count("RESERVED_ENIS") };
}

export function allowsCel(values: SettingValues): boolean {
  return new SettingReader(SETTINGS, values).gate("AWS_FEATURE_GATES", "NodeClassCEL", false);
}

export function readSettings({ settings: values, readOnly = false }: CloudConnection): AwsSettings {
  const read = new SettingReader(SETTINGS, values);
  const url = (text: string): string | undefined =>
    /^https?:\/\//.test(text) && URL.canParse(text) ? text : undefined;
  return {
    ...readSizing(values),
    readOnly,
    clusterName: readOnly ? (read.optional("CLUSTER_NAME") ?? "") : read.required("CLUSTER_NAME"),
    clusterEndpoint: read.optional("CLUSTER_ENDPOINT") && read.parsed("CLUSTER_ENDPOINT", "an https:// URL", url),
    caBundle: read.optional("CLUSTER_CA_BUNDLE"),
    interruptionQueue: read.optional("INTERRUPTION_QUEUE"),
    eksControlPlane: read.boolean("EKS_CONTROL_PLANE"),
    dryRun: !read.boolean("DISABLE_DRY_RUN") && !readOnly,
    zonalShift: read.boolean("ENABLE_ZONAL_SHIFT"),
    imageRefreshMs: read.duration("AMI_REFRESH_INTERVAL"),
    subnetRefreshMs: read.duration("SUBNET_REFRESH_INTERVAL"),
    cel: allowsCel(values),
    reservedCapacity: read.gate("FEATURE_GATES", "ReservedCapacity", true),
  };
}
