export const instanceLabel = (name: string): string => `karpenter.k8s.alibabacloud/instance-${name}`;
export const ZONE_ID = "topology.k8s.alibabacloud/zone-id";

/** Its value is `owned`. ACK's own node pools may carry it too. */
export const clusterTag = (clusterId: string): string => `kubernetes.io/cluster/${clusterId}`;
export const CLUSTER_ID_TAG = "ecs:ecs-cluster-id";
export const NODE_CLASS_TAG = "karpenter.k8s.alibabacloud/ecsnodeclass";
export const CLAIM_TAG = "karpenter.sh/nodeclaim";
export const TOKEN_TAG = "dovetail.sh/token";

/** ECS writes `ARM` for a type, and `arm64` for an image. */
export function archOf(architecture: string | undefined): "amd64" | "arm64" {
  return /^arm/i.test(architecture ?? "") ? "arm64" : "amd64";
}
