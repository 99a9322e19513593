import * as z from "zod";
import { OS } from "../../model/labels.js";
import { maximum, type Resources } from "../../model/resources.js";
import { address, labelMap, list, namespaceOf, readObject, requested, text } from "../object.js";
import { withStableLabels } from "../selector.js";
import { type ContainerSpec, type ParsedPodSpec, tolerations } from "./spec.js";

const limitRange = z.object({
  metadata: address,
  spec: z
    .object({
      limits: list(
        z.object({
          type: text,
          min: requested.optional(),
          max: requested.optional(),
          default: requested.optional(),
          defaultRequest: requested.optional(),
        }),
      ),
    })
    .prefault({}),
});
export type LimitRangeRecord = z.output<typeof limitRange>;

const runtimeClass = z.object({
  metadata: address,
  overhead: z.object({ podFixed: requested.optional() }).optional(),
  scheduling: z.object({ nodeSelector: labelMap.optional(), tolerations }).optional(),
});
export type RuntimeClassRecord = z.output<typeof runtimeClass>;

const priorityClass = z.object({ metadata: address, value: z.int().default(0), globalDefault: z.boolean().optional() });
export type PriorityClassRecord = z.output<typeof priorityClass>;

export function readLimitRange(raw: unknown): LimitRangeRecord {
  return readObject(limitRange, raw, "LimitRange");
}

export function readRuntimeClass(raw: unknown): RuntimeClassRecord {
  return readObject(runtimeClass, raw, "RuntimeClass");
}

export function readPriorityClass(raw: unknown): PriorityClassRecord {
  return readObject(priorityClass, raw, "PriorityClass");
}

/** The objects from which the API server completes a new pod. */
export interface Admission {
  readonly limitRanges: readonly LimitRangeRecord[];
  readonly runtimeClasses: readonly RuntimeClassRecord[];
  readonly priorityClasses: readonly PriorityClassRecord[];
  /** The API groups of the cluster's NodeClasses, which tell whose webhooks it has. */
  readonly nodeClassGroups?: readonly string[];
  /** Told of a class that a pod names and the lists lack. The pod is read as if it named none. */
  onMissing?(kind: "RuntimeClass" | "PriorityClass", name: string): void;
}

export const NO_ADMISSION: Admission = { limitRanges: [], runtimeClasses: [], priorityClasses: [] };

const EKS_GROUP = "karpenter.k8s.aws";
const WINDOWS_ADDRESS = "vpc.amazonaws.com/PrivateIPv4Address";

const BUILT_IN_PRIORITIES: ReadonlyMap<string, number> = new Map([
  ["system-cluster-critical", 2_000_000_000],
  ["system-node-critical", 2_000_001_000],
]);

/** The spec as the API server would store it. With no admission objects, a stored spec comes back the same. */
export function admit(spec: ParsedPodSpec, namespace: string, admission: Admission): ParsedPodSpec {
  const defaults = defaultRequests(admission.limitRanges, namespace);
  const complete = (container: ContainerSpec): ContainerSpec => ({
    ...container,
    resources: { requests: { ...defaults, ...container.resources?.limits, ...container.resources?.requests } },
  });
  const runtime = admission.runtimeClasses.find(({ metadata }) => metadata.name === spec.runtimeClassName);
  if (spec.runtimeClassName && !runtime) admission.onMissing?.("RuntimeClass", spec.runtimeClassName);
  const nodeSelector = { ...runtime?.scheduling?.nodeSelector, ...spec.nodeSelector };
  const containers = spec.containers.map(complete);
  return {
    ...spec,
    containers: needsWindowsAddress({ ...spec, nodeSelector }, admission) ? withAddress(containers) : containers,
    initContainers: spec.initContainers.map(complete),
    overhead: spec.overhead ?? runtime?.overhead?.podFixed,
    nodeSelector,
    tolerations: [...spec.tolerations, ...(runtime?.scheduling?.tolerations ?? [])],
    priority: spec.priority ?? priorityOf(spec.priorityClassName, admission),
  };
}

/** EKS's webhook makes each new pod that selects Windows request an address, unless it uses the host's network. */
function needsWindowsAddress(
  { nodeSelector = {}, hostNetwork, nodeName }: ParsedPodSpec,
  { nodeClassGroups }: Admission,
): boolean {
  if (!nodeClassGroups?.includes(EKS_GROUP) || hostNetwork || nodeName) return false;
  return withStableLabels(nodeSelector)[OS] === "windows";
}

function withAddress(containers: readonly ContainerSpec[]): ContainerSpec[] {
  const hasOne = containers.some(({ resources }) => resources?.requests?.[WINDOWS_ADDRESS]);
  return containers.map((container, index) =>
    index > 0 || hasOne
      ? container
      : { ...container, resources: { requests: { ...container.resources?.requests, [WINDOWS_ADDRESS]: 1 } } },
  );
}

/** The API server applies a namespace's LimitRanges in no fixed order, so the largest default is the safe one. */
function defaultRequests(limitRanges: readonly LimitRangeRecord[], namespace: string): Resources {
  return limitRanges
    .filter(({ metadata }) => namespaceOf(metadata) === namespace)
    .flatMap(({ spec }) => spec.limits.filter(({ type }) => type === "Container"))
    .map((limit): Resources => ({ ...limit.min, ...limit.max, ...limit.default, ...limit.defaultRequest }))
    .reduce(maximum, {});
}

function priorityOf(name: string | undefined, { priorityClasses, onMissing }: Admission): number {
  if (!name) {
    const defaults = priorityClasses.filter(({ globalDefault }) => globalDefault).map(({ value }) => value);
    return defaults.length > 0 ? Math.min(...defaults) : 0;
  }
  const value = priorityClasses.find(({ metadata }) => metadata.name === name)?.value ?? BUILT_IN_PRIORITIES.get(name);
  if (value === undefined) onMissing?.("PriorityClass", name);
  return value ?? 0;
}
