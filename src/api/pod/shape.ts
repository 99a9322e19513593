import { type Labels, labelOf } from "../../model/labels.js";
import type { AffinityTerm, HostPort, PodShape, Spread, Weighted } from "../../model/pod.js";
import { type Selector, selectorOf } from "../../model/requirement.js";
import { RESERVED_TAINT_KEY, type Toleration } from "../../model/taint.js";
import { stableKey, toNodeSelector, toSelector, toTerms, withStableKeys } from "../selector.js";
import { intern } from "./intern.js";
import { type Allocation, isSidecar, requestsOf } from "./requests.js";
import type { AffinityTermSpec, ParsedPodSpec, SpreadSpec } from "./spec.js";

/** What the scheduler sees of an admitted pod, but for its volumes and devices. */
export function shapeOf(namespace: string, labels: Labels, spec: ParsedPodSpec, allocation?: Allocation): PodShape {
  const { nodeAffinity, podAffinity, podAntiAffinity } = spec.affinity ?? {};
  const term = (given: AffinityTermSpec): AffinityTerm => toAffinityTerm(given, namespace, labels);
  const preferred = (rules: typeof podAffinity): Weighted<AffinityTerm>[] =>
    (rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ weight, podAffinityTerm }) => ({
      weight,
      term: term(podAffinityTerm),
    }));
  const spreads = (action: SpreadSpec["whenUnsatisfiable"]): Spread[] =>
    spec.topologySpreadConstraints
      .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === action)
      .map((given) => toSpread(given, labels));

  return intern({
    namespace,
    labels,
    priority: spec.priority ?? 0,
    requests: requestsOf(spec, allocation),
    nodeSelector: withStableKeys(selectorOf(spec.nodeSelector ?? {})),
    nodeAffinity: toTerms(nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution),
    tolerations: spec.tolerations.flatMap(toToleration),
    hostPorts: hostPortsOf(spec),
    affinity: podAffinity?.requiredDuringSchedulingIgnoredDuringExecution.map(term) ?? [],
    antiAffinity: podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution.map(term) ?? [],
    spreads: spreads("DoNotSchedule"),
    preferences: {
      nodeAffinity: (nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(
        ({ weight, preference }) => ({ weight, term: toNodeSelector(preference) }),
      ),
      affinity: preferred(podAffinity),
      antiAffinity: preferred(podAntiAffinity),
      spreads: spreads("ScheduleAnyway"),
    },
    volumeTopology: [],
    resourceClaims: spec.resourceClaims.length > 0 ? spec.resourceClaims : undefined,
  });
}

/** Steering's toleration would make each replica unlike the others. */
export function toToleration({ key, operator, value, effect }: ParsedPodSpec["tolerations"][number]): Toleration[] {
  if (key === RESERVED_TAINT_KEY) return [];
  return [
    { key: key || undefined, operator: operator || "Equal", value: value || undefined, effect: effect || undefined },
  ];
}

function hostPortsOf({ containers, initContainers, hostNetwork }: ParsedPodSpec): HostPort[] {
  return [...containers, ...initContainers.filter(isSidecar)]
    .flatMap(({ ports }) => ports)
    .flatMap(({ hostPort, containerPort, hostIP, protocol }) => {
      const port = hostPort || (hostNetwork && containerPort);
      return port ? [{ ip: hostIP || "0.0.0.0", protocol: protocol || "TCP", port }] : [];
    });
}

function toAffinityTerm(term: AffinityTermSpec, namespace: string, labels: Labels): AffinityTerm {
  return {
    topologyKey: stableKey(term.topologyKey),
    selector: [
      ...toSelector(term.labelSelector),
      ...ownValues(term.matchLabelKeys, "In", labels),
      ...ownValues(term.mismatchLabelKeys, "NotIn", labels),
    ],
    namespaces: term.namespaces.length > 0 || term.namespaceSelector ? term.namespaces : [namespace],
    namespaceSelector: term.namespaceSelector && toSelector(term.namespaceSelector),
  };
}

function toSpread(spread: SpreadSpec, labels: Labels): Spread {
  return {
    topologyKey: stableKey(spread.topologyKey),
    selector: [...toSelector(spread.labelSelector), ...ownValues(spread.matchLabelKeys, "In", labels)],
    maxSkew: spread.maxSkew,
    minDomains: spread.minDomains,
    honorsNodeAffinity: spread.nodeAffinityPolicy === "Honor",
    honorsTaints: spread.nodeTaintsPolicy === "Honor",
  };
}

/** A key that the pod itself lacks is passed over. */
function ownValues(keys: readonly string[], operator: "In" | "NotIn", labels: Labels): Selector {
  return keys.flatMap((key) => {
    const value = labelOf(labels, key);
    return value === undefined ? [] : [{ key, operator, values: [value] }];
  });
}
