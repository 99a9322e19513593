/** Kubernetes manifests with plain defaults, for a real cluster or the one in memory. */

type Fields = Record<string, unknown>;
type Requests = Record<string, string | number>;

export function nodePool(name: string, spec: Fields = {}, templateSpec: Fields = {}, templateMetadata?: Fields) {
  const nodeClassRef = { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name: "default" };
  return {
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name },
    spec: {
      template: { metadata: templateMetadata, spec: { nodeClassRef, requirements: [], ...templateSpec } },
      ...spec,
    },
  };
}

/** Its pods have the label `app`. `spec.container` is merged into the only container. */
function template(name: string, requests: Requests, { container, ...spec }: Fields, metadata: Fields) {
  const limits = Object.fromEntries(Object.entries(requests).filter(([resource]) => resource.includes("/")));
  return {
    metadata: { ...metadata, labels: { app: name, ...(metadata.labels as Fields) } },
    spec: {
      containers: [{ name: "main", image: "pause", resources: { requests, limits }, ...(container as Fields) }],
      ...spec,
    },
  };
}

export function pod(name: string, requests: Requests, spec: Fields = {}, metadata: Fields = {}) {
  const made = template(name, requests, spec, metadata);
  return { apiVersion: "v1", kind: "Pod", metadata: { name, namespace: "default", ...made.metadata }, spec: made.spec };
}

export function daemonSet(name: string, requests: Requests, podSpec: Fields = {}, podMetadata: Fields = {}) {
  return {
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    metadata: { name, namespace: "default" },
    spec: { selector: { matchLabels: { app: name } }, template: template(name, requests, podSpec, podMetadata) },
  };
}

export function deployment(
  name: string,
  replicas: number,
  requests: Requests,
  podSpec: Fields = {},
  podMetadata: Fields = {},
) {
  const { spec, ...rest } = daemonSet(name, requests, podSpec, podMetadata);
  return { ...rest, kind: "Deployment", spec: { replicas, ...spec } };
}

/** Covers the pods of the workload with that name. */
export function pdb(name: string, spec: Fields) {
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name, namespace: "default" },
    spec: { selector: { matchLabels: { app: name } }, ...spec },
  };
}

/** A pod spec that keeps the workload's pods on nodes of their own. */
export function onePerNode(name: string) {
  const term = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: { app: name } } };
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
}
