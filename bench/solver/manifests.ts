/** The few Kubernetes objects that the benchmark's workloads are made of. */
import { CAPACITY_TYPE, ZONE } from "../../src/model/labels.js";

export interface Size {
  /** Millicores. */
  readonly cpu: number;
  /** MiB. */
  readonly memory: number;
  readonly gpus?: number;
}

function containers({ cpu, memory, gpus }: Size): object[] {
  const requests = { cpu: `${cpu}m`, memory: `${memory}Mi` };
  return [{ name: "app", image: "pause", resources: { requests, limits: gpus ? { "nvidia.com/gpu": gpus } : {} } }];
}

function workload(kind: string, name: string, size: Size, podSpec: object, replicas?: number): object {
  const template = { metadata: { labels: { app: name } }, spec: { containers: containers(size), ...podSpec } };
  const spec = { replicas, selector: { matchLabels: { app: name } }, template };
  return { apiVersion: "apps/v1", kind, metadata: { name }, spec };
}

export function deployment(name: string, replicas: number, size: Size, podSpec: object = {}): object {
  return workload("Deployment", name, size, podSpec, replicas);
}

export function daemonSet(name: string, size: Size): object {
  return workload("DaemonSet", name, size, { tolerations: [{ operator: "Exists" }] });
}

export function pod(name: string, size: Size, podSpec: object = {}, labels?: object): object {
  const spec = { containers: containers(size), ...podSpec };
  return { apiVersion: "v1", kind: "Pod", metadata: { name, labels }, spec };
}

export function nodePool(name: string, capacityTypes: readonly string[], more: object = {}): object {
  const nodeClassRef = { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name: "default" };
  const requirements = [
    { key: CAPACITY_TYPE, operator: "In", values: capacityTypes },
    { key: "kubernetes.io/arch", operator: "In", values: ["amd64"] },
  ];
  const spec = { template: { spec: { nodeClassRef, requirements } }, ...more };
  return { apiVersion: "karpenter.sh/v1", kind: "NodePool", metadata: { name }, spec };
}

const EC2_CLASS = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };

/** A pool of the built-in catalog's on-demand amd64 types that are not burstable. */
export function steadyPool(zones: readonly string[]): object {
  const requirements = Object.entries({
    [CAPACITY_TYPE]: ["on-demand"],
    "kubernetes.io/arch": ["amd64"],
    "karpenter.k8s.aws/instance-category": ["c", "m", "r"],
    [ZONE]: zones,
  }).map(([key, values]) => ({ key, operator: "In", values }));
  return nodePool("default", [], { template: { spec: { nodeClassRef: EC2_CLASS, requirements } } });
}

/** A pool of any on-demand type, whose nodes have the team's label and perhaps its taint. */
export function teamPool(
  team: string,
  { isTainted, cpu = 1000 }: { readonly isTainted: boolean; readonly cpu?: number },
): object {
  const requirements = [{ key: CAPACITY_TYPE, operator: "In", values: ["on-demand"] }];
  const taints = isTainted ? [{ key: "team", value: team, effect: "NoSchedule" }] : [];
  const template = { metadata: { labels: { team } }, spec: { nodeClassRef: EC2_CLASS, requirements, taints } };
  const spec = { template, limits: { cpu } };
  return { apiVersion: "karpenter.sh/v1", kind: "NodePool", metadata: { name: team }, spec };
}

export function spread(app: string, topologyKey: string, maxSkew = 1, whenUnsatisfiable = "DoNotSchedule"): object {
  return { maxSkew, topologyKey, whenUnsatisfiable, labelSelector: { matchLabels: { app } } };
}

/** As a pod's `affinity`. With a weight it is a preference. */
export function affinity(kind: "podAffinity" | "podAntiAffinity", app: string, key: string, weight?: number): object {
  const term = { topologyKey: key, labelSelector: { matchLabels: { app } } };
  const terms = weight
    ? { preferredDuringSchedulingIgnoredDuringExecution: [{ weight, podAffinityTerm: term }] }
    : { requiredDuringSchedulingIgnoredDuringExecution: [term] };
  return { [kind]: terms };
}
