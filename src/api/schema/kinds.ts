/** Names a custom resource to the API server. */
export interface CustomKind {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const KARPENTER = { group: "karpenter.sh", namespaced: false };
const AUTOSCALING = { group: "autoscaling.x-k8s.io", namespaced: true };

export const NODE_POOL_KIND: CustomKind = { ...KARPENTER, version: "v1", kind: "NodePool", plural: "nodepools" };
export const NODE_CLAIM_KIND: CustomKind = { ...KARPENTER, version: "v1", kind: "NodeClaim", plural: "nodeclaims" };
export const NODE_OVERLAY_KIND: CustomKind = {
  ...KARPENTER,
  version: "v1alpha1",
  kind: "NodeOverlay",
  plural: "nodeoverlays",
};
export const CAPACITY_BUFFER_KIND: CustomKind = {
  ...AUTOSCALING,
  version: "v1beta1",
  kind: "CapacityBuffer",
  plural: "capacitybuffers",
};
export const PROVISIONING_REQUEST_KIND: CustomKind = {
  ...AUTOSCALING,
  version: "v1",
  kind: "ProvisioningRequest",
  plural: "provisioningrequests",
};
export const KWOK_NODE_CLASS_KIND: CustomKind = {
  group: "karpenter.kwok.sh",
  version: "v1alpha1",
  kind: "KWOKNodeClass",
  plural: "kwoknodeclasses",
  namespaced: false,
};

export function apiVersionOf({ group, version }: Pick<CustomKind, "group" | "version">): string {
  return group === "" ? version : `${group}/${version}`;
}

type Named = Pick<CustomKind, "group" | "kind">;

/** Whether a reference, such as a `nodeClassRef`, is to an object of this kind. */
export function refersTo(reference: Named, { group, kind }: Named): boolean {
  return reference.group === group && reference.kind === kind;
}
