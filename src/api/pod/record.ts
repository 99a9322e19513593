import * as z from "zod";
import { memo, memoRecent } from "../../model/memo.js";
import { NODE_NAME_FIELD, type Owner, type Pod, type PodShape } from "../../model/pod.js";
import { maximum } from "../../model/resources.js";
import { isSameJson } from "../../model/same-json.js";
import { RESERVED_TAINT_KEY } from "../../model/taint.js";
import {
  address,
  annotations,
  conditions,
  idOf,
  labelMap,
  list,
  namespaceOf,
  type ObjectAddress,
  ownerReferences,
  readObject,
  requested,
  text,
  time,
  timeOf,
} from "../object.js";
import { type ClaimUse, claimsOf, inlineVolumesOf, localVolumesOf } from "../storage/pod-volumes.js";
import { type Admission, admit, NO_ADMISSION } from "./admission.js";
import type { Allocation } from "./requests.js";
import { shapeOf } from "./shape.js";
import { type ParsedPodSpec, podSpec } from "./spec.js";
import { isEvicted, isFinished } from "./status.js";

const DEFAULT_SCHEDULER = "default-scheduler";

const containerStatuses = list(
  z.object({
    name: text,
    allocatedResources: requested.optional(),
    resources: z.object({ requests: requested.optional() }).optional(),
  }),
);

const podObject = z.object({
  metadata: address.extend({
    labels: labelMap.default({}),
    annotations,
    ownerReferences,
    creationTimestamp: time.optional(),
    generation: z.int().optional(),
  }),
  spec: podSpec,
  status: z
    .object({
      phase: text.optional(),
      conditions,
      startTime: time.optional(),
      nominatedNodeName: text.optional(),
      resize: text.optional(),
      resourceClaimStatuses: z.array(z.object({ name: text, resourceClaimName: text.optional() })).optional(),
      extendedResourceClaimStatus: z.object({ resourceClaimName: text }).optional(),
      allocatedResources: requested.optional(),
      resources: z.object({ requests: requested.optional() }).optional(),
      containerStatuses,
      initContainerStatuses: containerStatuses,
    })
    .prefault({}),
});
export type ParsedPod = z.output<typeof podObject>;

interface RecentShapes {
  readonly byLikeness: Map<string, PodShape>;
  last?: { readonly likeness: unknown; readonly shape: PodShape };
}

/** Most pods are replicas of one that was read lately, and share its shape and its owner. */
const recentShapes = new WeakMap<Admission, RecentShapes>();
const recentOwners = new Map<string, Owner>();
const MAX_RECENT = 3000;
const NONE: readonly never[] = [];

/** All that is kept of a Pod. */
export interface PodRecord {
  readonly metadata: ObjectAddress;
  /** Its volumes and their topology lack those of `claims`, which `withVolumes` adds. */
  readonly pod: Pod;
  readonly claims: readonly ClaimUse[];
  readonly phase: string;
  readonly finished: boolean;
  readonly gated: boolean;
  /** The scheduler has tried it, and found no node. */
  readonly unschedulable: boolean;
  /** The default scheduler has yet to try it. Another scheduler may be holding its pods back on purpose. */
  readonly untried: boolean;
  /** The API server has granted its eviction. */
  readonly evicted?: boolean;
  readonly nominatedNodeName?: string;
  readonly terminationGracePeriodSeconds: number;
  readonly priorityClassName?: string;
  /** The values of the reserved taint that it tolerates. */
  readonly reservations: readonly string[];
  /** The node that a DaemonSet's pod was made for. */
  readonly daemonNode?: string;
}

/** Reads a pod that the API server has stored, and so has already admitted. */
export function readPod(raw: unknown): PodRecord {
  return toPodRecord(readPodObject(raw), NO_ADMISSION);
}

export function readPodObject(raw: unknown): ParsedPod {
  return readObject(podObject, raw, "Pod");
}

export function toPodRecord({ metadata, spec, status }: ParsedPod, admission: Admission): PodRecord {
  const { name, uid, resourceVersion, deletionTimestamp } = metadata;
  const namespace = namespaceOf(metadata);
  const owner = controllerOf(metadata.ownerReferences);
  const daemonNode = owner?.kind === "DaemonSet" ? pinnedNode(spec) : undefined;
  // The pin would give each pod of a DaemonSet a shape of its own.
  const unpinned = daemonNode ? { ...spec, affinity: { ...spec.affinity, nodeAffinity: undefined } } : spec;
  const allocation = allocationOf(status);
  const likeness = [
    namespace,
    metadata.labels,
    { ...unpinned, nodeName: Boolean(spec.nodeName), volumes: undefined },
    { ...allocation, byContainer: [...allocation.byContainer] },
  ];
  const condition = (type: string): ParsedPod["status"]["conditions"][number] | undefined =>
    status.conditions.find((entry) => entry.type === type);
  const scheduled = condition("PodScheduled");
  const ready = condition("Ready");
  const reservations = spec.tolerations.flatMap(({ key, value }) =>
    key === RESERVED_TAINT_KEY && value ? [value] : [],
  );
  return {
    metadata: { name, namespace, uid, resourceVersion, deletionTimestamp },
    pod: {
      id: idOf(metadata),
      shape: sharedShape(admission, likeness, () =>
        shapeOf(namespace, metadata.labels, admit(unpinned, namespace, admission), allocation),
      ),
      volumes: orNone(inlineVolumesOf(spec)),
      nodeName: spec.nodeName || undefined,
      owner,
      deletedAt: timeOf(deletionTimestamp),
      createdAt: timeOf(metadata.creationTimestamp),
      startedAt: timeOf(status.startTime),
      readyAt: ready?.status === "True" ? timeOf(ready.lastTransitionTime) : undefined,
      // A manifest that says nothing of readiness is taken to be well.
      ready: ready ? ready.status === "True" : !uid && Boolean(spec.nodeName),
      annotations: metadata.annotations,
      localVolumes: localVolumesOf(spec),
      ...generatedClaimsOf(status),
      // Each toleration that steering adds raises the generation too.
      ...((metadata.generation ?? 1) > 1 + reservations.length && { resized: true }),
    },
    claims: orNone(claimsOf(spec, name)),
    phase: status.phase ?? "Pending",
    finished: isFinished({ status }),
    gated: spec.schedulingGates.length > 0,
    unschedulable: scheduled?.status === "False" && scheduled.reason === "Unschedulable",
    untried: !spec.nodeName && !scheduled && (spec.schedulerName || DEFAULT_SCHEDULER) === DEFAULT_SCHEDULER,
    ...(isEvicted({ status }) && { evicted: true }),
    nominatedNodeName: status.nominatedNodeName || undefined,
    terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
    priorityClassName: spec.priorityClassName,
    reservations: orNone(reservations),
    daemonNode,
  };
}

/** A listing is in the order of names, so a pod is most often like the one before it. */
function sharedShape(admission: Admission, likeness: unknown, make: () => PodShape): PodShape {
  const recent = memo(recentShapes, admission, () => ({ byLikeness: new Map() }));
  if (!recent.last || !isSameJson(likeness, recent.last.likeness))
    recent.last = { likeness, shape: memoRecent(recent.byLikeness, JSON.stringify(likeness), MAX_RECENT, make) };
  return recent.last.shape;
}

function orNone<T>(items: readonly T[]): readonly T[] {
  return items.length > 0 ? items : NONE;
}

/** A file written by hand often leaves `controller` out. */
export function controllerOf(owners: z.output<typeof ownerReferences>): Owner | undefined {
  const owner = owners.find(({ controller }) => controller) ?? owners.find(({ controller }) => controller !== false);
  if (!owner) return undefined;
  const { kind, name } = owner;
  return memoRecent(recentOwners, `${kind} ${name}`, MAX_RECENT, () => ({ kind, name }));
}

function generatedClaimsOf({
  resourceClaimStatuses,
  extendedResourceClaimStatus: extended,
}: ParsedPod["status"]): Pick<Pod, "generatedClaims"> | undefined {
  if (!resourceClaimStatuses && !extended) return undefined;
  const all = [...(resourceClaimStatuses ?? []), { name: "", ...extended }];
  return {
    generatedClaims: Object.fromEntries(
      all.flatMap(({ name, resourceClaimName }) => (resourceClaimName ? [[name, resourceClaimName]] : [])),
    ),
  };
}

function pinnedNode({ affinity }: ParsedPodSpec): string | undefined {
  const [term] = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return term?.matchFields.find(({ key, operator }) => key === NODE_NAME_FIELD && operator === "In")?.values[0];
}

function allocationOf(status: ParsedPod["status"]): Allocation {
  const running = [...status.containerStatuses, ...status.initContainerStatuses].filter(({ resources }) => resources);
  return {
    byContainer: new Map(
      running.map(({ name, resources, allocatedResources = {} }) => [
        name,
        maximum(resources?.requests ?? {}, allocatedResources),
      ]),
    ),
    podLevel: status.resources && maximum(status.resources.requests ?? {}, status.allocatedResources ?? {}),
    infeasible:
      status.resize === "Infeasible" ||
      status.conditions.some(({ type, reason }) => type === "PodResizePending" && reason === "Infeasible"),
  };
}
