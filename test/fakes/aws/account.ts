/** What the fake account holds from the start. */

export const REGION = "us-east-1";
export const ACCOUNT = "111122223333";
export const CLUSTER = "shop";
export const NODE_ROLE = "shop-node";
export const QUEUE = "shop-interruptions";
export const ZONE_IDS = { "us-east-1a": "use1-az2", "us-east-1b": "use1-az4", "us-east-1c": "use1-az6" };
export const ZONES = Object.keys(ZONE_IDS);
export const DISCOVERY = { "karpenter.sh/discovery": CLUSTER };

export const NODE_CLASS_REF = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };

/** One that resolves in the fake account. */
export function ec2NodeClass(name = "default", spec: object = {}) {
  return {
    apiVersion: "karpenter.k8s.aws/v1",
    kind: "EC2NodeClass",
    metadata: { name },
    spec: {
      role: NODE_ROLE,
      amiSelectorTerms: [{ alias: "al2023@latest" }],
      subnetSelectorTerms: [{ tags: DISCOVERY }],
      securityGroupSelectorTerms: [{ tags: DISCOVERY }],
      ...spec,
    },
  };
}
