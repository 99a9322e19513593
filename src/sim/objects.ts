/** The fields of built-in objects that the simulated control plane and kubelet read or write. */
import { isFinished } from "../api/pod/status.js";
import type { KubeObject, Metadata } from "../kube/api.js";
import { type Condition, isTrue } from "../kube/conditions.js";
import type { Labels } from "../model/labels.js";
import { type Operator, type Selector, selectorOf } from "../model/requirement.js";
import type { Taint, Toleration } from "../model/taint.js";

export interface Container {
  name: string;
  image?: string;
  resources?: { requests?: object; limits?: object };
  readinessProbe?: { initialDelaySeconds?: number };
  startupProbe?: { initialDelaySeconds?: number };
  lifecycle?: { preStop?: { sleep?: { seconds: number }; exec?: { command?: string[] } } };
}

export interface PodSpec {
  containers: Container[];
  initContainers?: Container[];
  nodeName?: string;
  volumes?: { name?: string; persistentVolumeClaim?: { claimName: string }; ephemeral?: object }[];
  affinity?: {
    nodeAffinity?: {
      requiredDuringSchedulingIgnoredDuringExecution?: {
        nodeSelectorTerms: { matchFields?: { values: string[] }[] }[];
      };
    };
  };
  tolerations?: readonly (Toleration & { tolerationSeconds?: number })[];
  terminationGracePeriodSeconds?: number;
}

export interface PodObject extends KubeObject {
  metadata: Metadata & { deletionGracePeriodSeconds?: number };
  spec: PodSpec;
  status?: { phase?: string; startTime?: string; conditions?: readonly Condition[] };
}

export interface NodeObject extends KubeObject {
  spec?: { providerID?: string; taints?: readonly Taint[]; unschedulable?: boolean };
  status?: { capacity?: Labels; allocatable?: Labels; conditions?: readonly Condition[]; nodeInfo?: Labels };
}

interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: Operator; values?: string[] }[];
}

/** A count, or a percentage with `%`. */
type Share = number | string;

/** A Deployment, ReplicaSet, StatefulSet, DaemonSet or Job. */
export interface Workload extends KubeObject {
  spec: {
    replicas?: number;
    parallelism?: number;
    completions?: number;
    volumeClaimTemplates?: { metadata: { name: string }; spec?: object }[];
    updateStrategy?: { type?: string };
    selector?: LabelSelector;
    template: { metadata?: Partial<Metadata>; spec: PodSpec };
    strategy?: { type?: string; rollingUpdate?: { maxSurge?: Share; maxUnavailable?: Share } };
  };
  status?: { replicas?: number; readyReplicas?: number; succeeded?: number };
}

export interface BudgetObject extends KubeObject {
  spec: { selector?: LabelSelector; minAvailable?: Share; maxUnavailable?: Share; unhealthyPodEvictionPolicy?: string };
  status?: { disruptionsAllowed?: number; currentHealthy?: number; desiredHealthy?: number };
}

export function isReady(object: PodObject | NodeObject): boolean {
  return isTrue(object.status?.conditions, "Ready");
}

/** Neither finished nor being deleted. */
export function isActive({ metadata, status }: PodObject): boolean {
  return !metadata.deletionTimestamp && !isFinished({ status });
}

export function countOf(share: Share, total: number, round: (value: number) => number): number {
  return typeof share === "number" ? share : round((Number.parseInt(share, 10) * total) / 100) || 0;
}

export function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Selector {
  return [...selectorOf(matchLabels), ...matchExpressions.map((expression) => ({ values: [], ...expression }))];
}
