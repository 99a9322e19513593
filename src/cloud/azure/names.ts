/** The zone label of a VM that is in no availability zone. */
export const REGIONAL_ZONE = "0";

export const skuLabel = (name: string): string => `karpenter.azure.com/sku-${name}`;
export const aksLabel = (name: string): string => `kubernetes.azure.com/${name}`;

export const PLACEMENT_SCOPE = "karpenter.azure.com/placement-scope";
export const ULTRA_SSD = skuLabel("storage-ultra-ssd");
export const MODE = aksLabel("mode");
export const MACHINE_ANNOTATION = "karpenter.azure.com/aks-machine-resource-id";

/** Azure's zone `1` is `eastus-1` to Kubernetes. */
export function zoneLabel(region: string, zone: string | undefined): string {
  return zone ? `${region}-${zone}` : REGIONAL_ZONE;
}

/** Undefined for a regional VM, which older nodes label with an empty zone. */
export function zoneNumber(label: string): string | undefined {
  return /-(\w+)$/.exec(label)?.[1];
}
