import type { Setting, SettingValues } from "../provider.js";
import { CATALOG_FILE_SETTING } from "../saved-prices.js";
import { memoryOverheadSetting, SettingReader } from "../settings.js";
import { regionName } from "./types/built-in.js";

/** The first version of the Machine API that creates machines. */
export const FIRST_MACHINE_API = "2025-10-02-preview";
const MACHINE_API = "2026-06-02-preview";

const CLOUDS = {
  AzurePublicCloud: { arm: "https://management.azure.com", prices: "https://prices.azure.com" },
  AzureUSGovernmentCloud: { arm: "https://management.usgovcloudapi.net", prices: undefined },
  AzureChinaCloud: { arm: "https://management.chinacloudapi.cn", prices: undefined },
} as const;

export const SETTINGS: readonly Setting[] = [
  { variable: "CLUSTER_NAME", description: "the name of the cluster, which its instances are tagged with" },
  { variable: "LOCATION", description: "the cluster's region, such as eastus" },
  { variable: "AZURE_SUBSCRIPTION_ID", description: "the cluster's subscription" },
  { variable: "ARM_SUBSCRIPTION_ID", description: "the older name of AZURE_SUBSCRIPTION_ID" },
  { variable: "ARM_RESOURCE_GROUP", description: "the resource group of the cluster itself" },
  {
    variable: "AZURE_NODE_RESOURCE_GROUP",
    flag: "node-resource-group",
    description: "the resource group that AKS keeps the cluster's VMs in",
  },
  {
    variable: "AKS_MACHINES_POOL_NAME",
    default: "machines",
    description: "the cluster's node pool whose mode is Machines",
  },
  {
    variable: "AKS_MACHINE_API_VERSION",
    default: MACHINE_API,
    description: "the version of the Machine API; Azure retires each preview in time",
  },
  { variable: "VNET_SUBNET_ID", description: "the cluster's subnet; a NodeClass's must be in the same network" },
  {
    variable: "PROVISION_MODE",
    description: "aksscriptless for plain VMs, or aksmachineapi; by default the first if there is a bootstrap token",
  },
  { variable: "KUBELET_BOOTSTRAP_TOKEN", description: "for VMs: the token that a new kubelet joins with" },
  { variable: "CLUSTER_ENDPOINT", description: "for VMs: the API server's URL" },
  { variable: "SSH_PUBLIC_KEY", description: "for VMs: the administrator's key" },
  { variable: "LINUX_ADMIN_USERNAME", default: "azureuser", description: "for VMs: the administrator's name" },
  { variable: "AZURE_TENANT_ID", description: "for VMs: the cluster's tenant, which Workload Identity sets" },
  { variable: "NODE_IDENTITIES", description: "for VMs: the ids of their managed identities, with commas between" },
  { variable: "KUBELET_IDENTITY_CLIENT_ID", description: "for VMs: the client id of the identity that pulls images" },
  { variable: "NODE_OSDISK_DISKENCRYPTIONSET_ID", description: "for VMs: the disk encryption set of their OS disks" },
  { variable: "DNS_SERVICE_IP", description: "for VMs: the cluster's DNS; by default the address of kube-dns" },
  { variable: "VNET_GUID", description: "for VMs under an overlay: the network's GUID; by default it is looked up" },
  { variable: "NETWORK_POLICY", description: "for VMs: azure, calico, cilium or none" },
  { variable: "NETWORK_DATAPLANE", default: "cilium", description: "for VMs: cilium or azure" },
  {
    variable: "USE_SIG",
    default: "false",
    description: "for VMs: must be false, since they boot community gallery images",
  },
  { variable: "ADDITIONAL_TAGS", description: "tags for every machine, as key=value,key=value" },
  { variable: "NETWORK_PLUGIN", default: "azure", description: "azure, kubenet or none; it sets the default maxPods" },
  {
    variable: "NETWORK_PLUGIN_MODE",
    default: "overlay",
    whenEmpty: "none",
    description: "overlay; none or empty for pods in the node subnet",
  },
  memoryOverheadSetting("0.075"),
  CATALOG_FILE_SETTING,
  {
    variable: "COMMUNITY_IMAGES",
    default: "false",
    description: "leave out sizes with only NVMe disks, which community gallery images can't boot; always on for VMs",
  },
  { variable: "ARM_CLOUD", default: "AzurePublicCloud", description: `one of ${Object.keys(CLOUDS).join(", ")}` },
  { variable: "ARM_ENDPOINT", description: "the URL of Resource Manager; by default that of ARM_CLOUD" },
  { variable: "AZURE_PRICES_ENDPOINT", description: "the URL of the Retail Prices API; by default that of ARM_CLOUD" },
];

/** What bears on the list of instance types, offline too. */
export interface AzureSizing {
  readonly memoryOverhead: number;
  readonly defaultMaxPods: number;
  readonly communityImages: boolean;
  readonly nodeResourceGroup?: string;
}

/** What a plain VM needs to join the cluster, which AKS would supply for a machine. */
export interface VmSettings {
  /** It must never be logged. */
  readonly bootstrapToken: string;
  readonly apiServerHost: string;
  readonly sshKey: string;
  readonly admin: string;
  readonly tenant: string;
  readonly identities: readonly string[];
  readonly kubeletIdentity: string;
  readonly diskEncryptionSet?: string;
  readonly subnetId: string;
  readonly dnsIp?: string;
  readonly vnetGuid?: string;
  /** Where pods get their addresses. */
  readonly podNetwork: "overlay" | "node subnet" | "none";
  readonly networkPolicy: "azure" | "calico" | "cilium" | "none";
  readonly isCilium: boolean;
}

export interface AzureSettings extends AzureSizing {
  /** Set if new nodes are plain VMs, and not machines. */
  readonly vms?: VmSettings;
  /** The settings that are given but can't be honoured in this mode. */
  readonly unsupported: readonly string[];
  readonly region: string;
  readonly subscription: string;
  readonly armEndpoint: string;
  /** Only the public cloud has one. */
  readonly pricesEndpoint?: string;
  /** These names are empty where there is no cluster, as when a catalog is saved. */
  readonly clusterName: string;
  readonly resourceGroup: string;
  readonly machinesPool: string;
  readonly machineApiVersion: string;
  readonly subnetId?: string;
  readonly tags: Readonly<Record<string, string>>;
}

export function readSizing(values: SettingValues): AzureSizing {
  const read = new SettingReader(SETTINGS, values);
  const mode = read.oneOf("NETWORK_PLUGIN_MODE", ["overlay", "none"]);
  const maxPods = { azure: mode === "overlay" ? 250 : 30, kubenet: 110, none: 250 };
  return {
    memoryOverhead: read.share("VM_MEMORY_OVERHEAD_PERCENT"),
    defaultMaxPods: maxPods[read.oneOf("NETWORK_PLUGIN", ["azure", "kubenet", "none"])],
    communityImages: read.boolean("COMMUNITY_IMAGES") || launchesVms(read),
    nodeResourceGroup: read.optional("AZURE_NODE_RESOURCE_GROUP"),
  };
}

export function readSettings(values: SettingValues, inCluster: boolean): AzureSettings {
  const read = new SettingReader(SETTINGS, values);
  const like = (variable: string, wanted: string, pattern: RegExp): string =>
    read.parsed(variable, wanted, (text) => pattern.exec(text)?.[0]);
  const name = (variable: string): string =>
    like(variable, "a name, not a path", /^[\p{L}\p{N}_().-]*[\p{L}\p{N}_()-]$/u);
  const nameInCluster = (variable: string): string => (inCluster ? name(variable) : "");
  const cloud = CLOUDS[read.oneOf("ARM_CLOUD", Object.keys(CLOUDS) as (keyof typeof CLOUDS)[])];
  const hasOlderName = read.optional("ARM_SUBSCRIPTION_ID") && !read.optional("AZURE_SUBSCRIPTION_ID");
  const usesVms = launchesVms(read) && inCluster;
  return {
    ...readSizing(values),
    vms: usesVms ? readVmSettings(read) : undefined,
    unsupported: usesVms
      ? ["USE_SIG"].filter((variable) => read.boolean(variable))
      : ["NODE_IDENTITIES", "NODE_OSDISK_DISKENCRYPTIONSET_ID"].filter((variable) => read.optional(variable)),
    region: regionName(read.required("LOCATION")),
    subscription: name(hasOlderName ? "ARM_SUBSCRIPTION_ID" : "AZURE_SUBSCRIPTION_ID"),
    armEndpoint: read.endpoint("ARM_ENDPOINT") ?? cloud.arm,
    pricesEndpoint: read.endpoint("AZURE_PRICES_ENDPOINT") ?? cloud.prices,
    clusterName: nameInCluster("CLUSTER_NAME"),
    resourceGroup: nameInCluster("ARM_RESOURCE_GROUP"),
    ...(inCluster && { nodeResourceGroup: name("AZURE_NODE_RESOURCE_GROUP") }),
    machinesPool: name("AKS_MACHINES_POOL_NAME"),
    machineApiVersion: like("AKS_MACHINE_API_VERSION", `like ${FIRST_MACHINE_API}`, /^\d{4}-\d\d-\d\d(-preview)?$/),
    subnetId: read.optional("VNET_SUBNET_ID"),
    tags: read.optional("ADDITIONAL_TAGS") ? read.parsed("ADDITIONAL_TAGS", "like a=1,b=2", parseTags) : {},
  };
}

/** Whether new nodes are plain VMs, which always boot community gallery images. */
function launchesVms(read: SettingReader): boolean {
  if (!read.optional("PROVISION_MODE")) return read.optional("KUBELET_BOOTSTRAP_TOKEN") !== undefined;
  const mode = read.oneOf("PROVISION_MODE", ["aksscriptless", "aksmachineapi", "aksmachineapiheaderbatch"]);
  return mode === "aksscriptless";
}

function readVmSettings(read: SettingReader): VmSettings {
  const host = (text: string): string | undefined => (URL.canParse(text) && new URL(text).hostname) || undefined;
  const subnet = (text: string): string | undefined =>
    /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Network\/virtualNetworks\/[^/]+\/subnets\/[^/]+$/i.exec(
      text,
    )?.[0];
  const isOverlay = read.oneOf("NETWORK_PLUGIN_MODE", ["overlay", "none"]) === "overlay";
  const hasPlugin = read.oneOf("NETWORK_PLUGIN", ["azure", "none"]) === "azure";
  return {
    bootstrapToken: read.required("KUBELET_BOOTSTRAP_TOKEN"),
    apiServerHost: read.parsed("CLUSTER_ENDPOINT", "an https:// URL", host),
    sshKey: read.required("SSH_PUBLIC_KEY"),
    admin: read.required("LINUX_ADMIN_USERNAME"),
    tenant: read.required("AZURE_TENANT_ID"),
    identities: read.optional("NODE_IDENTITIES")?.split(/\s*,\s*/) ?? [],
    kubeletIdentity: read.optional("KUBELET_IDENTITY_CLIENT_ID") ?? "",
    diskEncryptionSet: read.optional("NODE_OSDISK_DISKENCRYPTIONSET_ID"),
    subnetId: read.parsed("VNET_SUBNET_ID", "a subnet's resource id", subnet),
    dnsIp: read.optional("DNS_SERVICE_IP"),
    vnetGuid: read.optional("VNET_GUID"),
    podNetwork: hasPlugin ? (isOverlay ? "overlay" : "node subnet") : "none",
    networkPolicy: read.optional("NETWORK_POLICY")
      ? read.oneOf("NETWORK_POLICY", ["azure", "calico", "cilium", "none"])
      : "none",
    isCilium: read.oneOf("NETWORK_DATAPLANE", ["cilium", "azure"]) === "cilium",
  };
}

function parseTags(text: string): Record<string, string> | undefined {
  const pairs = text.split(",").map((pair) => /^([^=<>%&?\\]+)=(.*)$/.exec(pair.trim())?.slice(1));
  return pairs.every((pair) => pair !== undefined) ? Object.fromEntries(pairs) : undefined;
}

/** The first version has no fields for local DNS and Ultra Disks. */
export function hasLaterMachineApi({ machineApiVersion }: AzureSettings): boolean {
  return machineApiVersion > FIRST_MACHINE_API;
}
