export type Labels = Readonly<Record<string, string>>;

export const HOSTNAME = "kubernetes.io/hostname";
export const ARCH = "kubernetes.io/arch";
export const OS = "kubernetes.io/os";
export const ZONE = "topology.kubernetes.io/zone";
export const REGION = "topology.kubernetes.io/region";
export const INSTANCE_TYPE = "node.kubernetes.io/instance-type";
export const WINDOWS_BUILD = "node.kubernetes.io/windows-build";
export const NODE_POOL = "karpenter.sh/nodepool";
export const CAPACITY_TYPE = "karpenter.sh/capacity-type";

/** Older and driver-specific spellings of the stable keys. `api/` rewrites them, so the model has only stable ones. */
export const LABEL_ALIASES: ReadonlyMap<string, string> = new Map([
  ["beta.kubernetes.io/arch", ARCH],
  ["beta.kubernetes.io/os", OS],
  ["beta.kubernetes.io/instance-type", INSTANCE_TYPE],
  ["failure-domain.beta.kubernetes.io/zone", ZONE],
  ["failure-domain.beta.kubernetes.io/region", REGION],
  ["topology.ebs.csi.aws.com/zone", ZONE],
  ["topology.disk.csi.azure.com/zone", ZONE],
  ["topology.diskplugin.csi.alibabacloud.com/zone", ZONE],
]);

const CLOUD_KEYS: ReadonlySet<string> = new Set([HOSTNAME, ARCH, OS, ZONE, REGION, INSTANCE_TYPE, WINDOWS_BUILD]);
const CLOUD_DOMAIN = /^(karpenter\.[a-z0-9.]+|topology\.k8s\.[a-z]+)\//;
/** Asked of a launch, and no fact about an instance type. */
const LAUNCH_OPTION = /\/(instance-tenancy|placement-group-partition)$/;

/** By a NodeClass's group, the labels that its nodes get unless their pool names the key. */
export const DEFAULT_LABELS: ReadonlyMap<string, Labels> = new Map([
  ["karpenter.azure.com", { "kubernetes.azure.com/mode": "user" }],
]);

/** An offering has these for what it can do at a further price. A launch turns one on only if a pool or pod names it. */
export const ON_REQUEST_LABELS: readonly string[] = ["karpenter.azure.com/sku-storage-ultra-ssd"];

/** Whether only a cloud or the kubelet can give this label its value. A pool may choose the value of any other. */
export function isCloudLabel(key: string): boolean {
  return CLOUD_KEYS.has(key) || (CLOUD_DOMAIN.test(key) && !LAUNCH_OPTION.test(key));
}

/** Several times faster than a spread that adds a key. */
export function withLabel(labels: Labels, key: string, value: string): Labels {
  const copy: Record<string, string> = Object.assign({}, labels);
  copy[key] = value;
  return copy;
}

/** `constructor` is a lawful label name, so never index labels directly with a user's key. */
export function labelOf(labels: Labels, key: string): string | undefined {
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}
