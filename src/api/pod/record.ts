import type * as z from "zod";
import { memo, memoRecent } from "../../model/memo.js";
import { NODE_NAME_FIELD, type Owner, type Pod, type PodShape } from "../../model/pod.js";
import { maximum } from "../../model/resources.js";
import { isSameJson } from "../../model/same-json.js";
import { RESERVED_TAINT_KEY } from "../../model/taint.js";
import {
  idOf,
  namespaceOf,
  type ObjectAddress,
  type ownerReferences,
  readIfValid,
  readObject,
  timeOf,
} from "../object.js";
import { Changes } from "../schema/changes.js";
import { type ClaimUse, claimsOf, inlineVolumesOf, localVolumesOf } from "../storage/pod-volumes.js";
import { type Admission, admit, NO_ADMISSION } from "./admission.js";
import type { Allocation } from "./requests.js";
import { type CommonFields, commonFields, type OwnFields, ownFields, type ParsedPod, podObject } from "./schema.js";
import { shapeOf } from "./shape.js";
import { isEvicted, isFinished } from "./status.js";

const DEFAULT_SCHEDULER = "default-scheduler";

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

/** The parts of a record that follow from `CommonFields`. */
interface Common
  extends Pick<
    PodRecord,
    "gated" | "terminationGracePeriodSeconds" | "priorityClassName" | "reservations" | "daemonNode"
  > {
  readonly shape: PodShape;
  readonly owner?: Owner;
  readonly hasDefaultScheduler: boolean;
}

/** Reads a pod that the API server has stored, and so has already admitted. */
export const readPod = podReader();

/**
 * Makes a `readPod`. A listing is in the order of names, so a pod is most often a replica of the one before it, and
 * then only its own fields are read. All that is read passes through `keep`.
 */
export function podReader(keep: <T>(parsed: T) => T = (parsed) => parsed): (raw: unknown) => PodRecord {
  const changes = new Changes(commonFields);
  let common: Common | undefined;
  return (raw) => {
    if (changes.foundIn(raw)) common = undefined;
    const own = common && readIfValid(ownFields, raw);
    if (common && own) return recordOf(keep(own), common);
    const pod = keep(readPodObject(raw));
    common = commonOf(pod, NO_ADMISSION);
    return recordOf(pod, common);
  };
}

export function readPodObject(raw: unknown): ParsedPod {
  return readObject(podObject, raw, "Pod");
}

export function toPodRecord(pod: ParsedPod, admission: Admission): PodRecord {
  return recordOf(pod, commonOf(pod, admission, pod.spec.nodeName));
}

/** Only the admission of a manifest depends on `nodeName`. */
function commonOf({ metadata, spec, status }: CommonFields, admission: Admission, nodeName?: string): Common {
  const namespace = namespaceOf(metadata);
  const owner = controllerOf(metadata.ownerReferences);
  const daemonNode = owner?.kind === "DaemonSet" ? pinnedNode(spec) : undefined;
  // The pin would give each pod of a DaemonSet a shape of its own.
  const affinity = daemonNode ? { ...spec.affinity, nodeAffinity: undefined } : spec.affinity;
  const unpinned = { ...spec, affinity, nodeName, volumes: [] };
  const allocation = allocationOf(status);
  const likeness = [
    namespace,
    metadata.labels,
    { ...unpinned, nodeName: Boolean(nodeName) },
    { ...allocation, byContainer: [...allocation.byContainer] },
  ];
  return {
    shape: sharedShape(admission, likeness, () =>
      shapeOf(namespace, metadata.labels, admit(unpinned, namespace, admission), allocation),
    ),
    owner,
    daemonNode,
    gated: spec.schedulingGates.length > 0,
    hasDefaultScheduler: (spec.schedulerName || DEFAULT_SCHEDULER) === DEFAULT_SCHEDULER,
    terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
    priorityClassName: spec.priorityClassName,
    reservations: orNone(
      spec.tolerations.flatMap(({ key, value }) => (key === RESERVED_TAINT_KEY && value ? [value] : [])),
    ),
  };
}

function recordOf({ metadata, spec, status }: OwnFields, common: Common): PodRecord {
  const { name, uid, resourceVersion, deletionTimestamp } = metadata;
  const { shape, owner, reservations } = common;
  const condition = (type: string): OwnFields["status"]["conditions"][number] | undefined =>
    status.conditions.find((entry) => entry.type === type);
  const scheduled = condition("PodScheduled");
  const ready = condition("Ready");
  return {
    metadata: { name, namespace: shape.namespace, uid, resourceVersion, deletionTimestamp },
    pod: {
      id: idOf(metadata),
      shape,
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
    gated: common.gated,
    unschedulable: scheduled?.status === "False" && scheduled.reason === "Unschedulable",
    untried: !spec.nodeName && !scheduled && common.hasDefaultScheduler,
    ...(isEvicted({ status }) && { evicted: true }),
    nominatedNodeName: status.nominatedNodeName || undefined,
    terminationGracePeriodSeconds: common.terminationGracePeriodSeconds,
    priorityClassName: common.priorityClassName,
    reservations,
    daemonNode: common.daemonNode,
  };
}

/** The pods of a DaemonSet differ in their pins, and yet each is like the one before it. */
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
}: OwnFields["status"]): Pick<Pod, "generatedClaims"> | undefined {
  if (!resourceClaimStatuses && !extended) return undefined;
  const all = [...(resourceClaimStatuses ?? []), { name: "", ...extended }];
  return {
    generatedClaims: Object.fromEntries(
      all.flatMap(({ name, resourceClaimName }) => (resourceClaimName ? [[name, resourceClaimName]] : [])),
    ),
  };
}

function pinnedNode({ affinity }: CommonFields["spec"]): string | undefined {
  const [term] = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return term?.matchFields.find(({ key, operator }) => key === NODE_NAME_FIELD && operator === "In")?.values[0];
}

function allocationOf(status: CommonFields["status"]): Allocation {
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
