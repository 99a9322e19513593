/** A made-up subscription: its names, and what its region sells. */
export const REGION = "eastus";
const SUBSCRIPTION = "11111111-2222-3333-4444-55555555abcd";
export const CLUSTER = "shop";
export const NODE_GROUP = "MC_retail_shop_eastus";
export const ROOT = `/subscriptions/${SUBSCRIPTION}`;
export const CLUSTER_ID = `${ROOT}/resourceGroups/retail/providers/Microsoft.ContainerService/managedClusters/${CLUSTER}`;
export const POOL_ID = `${CLUSTER_ID}/agentPools/machines`;
export const VMS = `${ROOT}/resourceGroups/${NODE_GROUP}/providers/Microsoft.Compute/virtualMachines`;
export const NICS = `${ROOT}/resourceGroups/${NODE_GROUP}/providers/Microsoft.Network/networkInterfaces`;
export const SUBNET = `${ROOT}/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/main/subnets/nodes`;
export const IMAGE_VERSION = "202608.06.0";

export const SETTINGS = {
  CLUSTER_NAME: CLUSTER,
  LOCATION: REGION,
  AZURE_SUBSCRIPTION_ID: SUBSCRIPTION,
  ARM_RESOURCE_GROUP: "retail",
  AZURE_NODE_RESOURCE_GROUP: NODE_GROUP,
};

export function aksNodeClass(spec = {}, name = "default") {
  return { apiVersion: "karpenter.azure.com/v1beta1", kind: "AKSNodeClass", metadata: { name }, spec };
}

/** An entry of Resource SKUs. A capability that is given as undefined is left out. */
export function sku(size: string, vCPUs: unknown, MemoryGB: unknown, capabilities = {}, more = {}) {
  const all = {
    vCPUs,
    MemoryGB,
    CpuArchitectureType: "x64",
    HyperVGenerations: "V1,V2",
    LowPriorityCapable: "True",
    PremiumIO: "True",
    EncryptionAtHostSupported: "True",
    ...capabilities,
  };
  return {
    resourceType: "virtualMachines",
    name: `Standard_${size}`,
    size,
    family: `standard${size.replace(/\d+|_/, "").replaceAll("_", "")}Family`,
    locations: [REGION],
    locationInfo: [{ location: REGION, zones: ["2", "3", "1"], zoneDetails: [] }],
    capabilities: Object.entries(all).flatMap(([name, value]) =>
      value === undefined ? [] : { name, value: `${value}` },
    ),
    restrictions: [],
    ...more,
  };
}

export type FakeSku = ReturnType<typeof sku>;

export function closedIn(...zones: string[]) {
  const restrictionInfo = { locations: [REGION], zones };
  return {
    restrictions: [{ type: "Zone", values: [REGION], restrictionInfo, reasonCode: "NotAvailableForSubscription" }],
  };
}

export function capability({ capabilities }: FakeSku, name: string): string | undefined {
  return capabilities.find((each) => each.name === name)?.value;
}

export function usualSkus(): FakeSku[] {
  return [
    ...[2, 4, 8, 32, 48, 64, 96].map((cpus) => sku(`D${cpus}s_v5`, cpus, 4 * cpus)),
    sku("E2s_v5", 2, 16),
    sku("E64s_v5", 64, 512),
    sku("D2ps_v5", 2, 8, { CpuArchitectureType: "Arm64", HyperVGenerations: "V2" }),
    sku("NC4as_T4_v3", 4, 28, { GPUs: 1 }),
  ];
}

/** A row of the Retail Prices API. `suffix` is ` Spot` or ` Low Priority`. */
export function priceRow(armSkuName: string, retailPrice: unknown, suffix = "", more = {}) {
  const name = armSkuName.replace("Standard_", "").replaceAll("_", " ") + suffix;
  const productName = "Virtual Machines Test Series";
  return {
    armSkuName,
    retailPrice,
    productName,
    skuName: name,
    meterName: name,
    effectiveStartDate: "2021-11-01T00:00:00Z",
    ...more,
  };
}

export function usualPrices(skus: readonly FakeSku[]) {
  return skus.flatMap((each) => {
    const [cpus, memory, gpus] = ["vCPUs", "MemoryGB", "GPUs"].map((name) => Number(capability(each, name) ?? 0));
    const isArm = capability(each, "CpuArchitectureType") === "Arm64";
    const price = (32 * cpus + 4 * memory + 300 * gpus - (isArm ? 19 : 0)) / 1000;
    return [priceRow(each.name, price), priceRow(each.name, price / 4, " Spot")];
  });
}

export function usualImages(version = IMAGE_VERSION) {
  const ubuntu = ["2204", "2404"].flatMap((release) =>
    ["gen2", "", "gen2arm64", "gen2TL"].map((variant) => ["AKSUbuntu", `${release}${variant}containerd`]),
  );
  const azureLinux = ["V3gen2", "V3", "V3gen2arm64", "V3gen2fips"].map((name) => ["AKSAzureLinux", name]);
  return [...ubuntu, ...azureLinux].map(([os, sku]) => ({ os, sku, version, fullName: `${os}-${sku}-${version}` }));
}
