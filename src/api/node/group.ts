/** What the labels of managed node groups say, where no autoscaler of Karpenter's kind has set its own. */
import { CAPACITY_TYPE, type Labels, NODE_POOL } from "../../model/labels.js";

const GROUP_LABELS: readonly string[] = [
  NODE_POOL,
  "eks.amazonaws.com/nodegroup",
  "alpha.eksctl.io/nodegroup-name",
  "kops.k8s.io/instancegroup",
  "kubernetes.azure.com/agentpool",
  "agentpool",
  "alibabacloud.com/nodepool-id",
  "node.alibabacloud.com/nodepool-id",
  "cloud.google.com/gke-nodepool",
];

const SPOT_LABELS: Labels = {
  "eks.amazonaws.com/capacityType": "spot",
  "node.kubernetes.io/lifecycle": "spot",
  "node-lifecycle": "spot",
  "node-role.kubernetes.io/spot-worker": "true",
  "kubernetes.azure.com/scalesetpriority": "spot",
  "kubernetes.azure.com/priority": "spot",
  "cloud.google.com/gke-spot": "true",
};

export function groupOf(labels: Labels): string | undefined {
  return GROUP_LABELS.map((key) => labels[key]).find(Boolean);
}

export function capacityTypeOf(labels: Labels): string {
  const isSpot = Object.entries(SPOT_LABELS).some(([key, value]) => labels[key]?.toLowerCase() === value);
  return labels[CAPACITY_TYPE] ?? (isSpot ? "spot" : "on-demand");
}

/** False for the control plane, and for the virtual nodes of Fargate and its like. */
export function isWorker(labels: Labels): boolean {
  const hasRole = ["control-plane", "master"].some((role) => `node-role.kubernetes.io/${role}` in labels);
  return !hasRole && labels["eks.amazonaws.com/compute-type"] !== "fargate" && labels.type !== "virtual-kubelet";
}
