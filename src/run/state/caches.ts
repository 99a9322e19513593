import { readBudget } from "../../api/budget.js";
import {
  readClaimTemplate,
  readDeviceClass,
  readDraConfig,
  readResourceClaim,
  readSlice,
} from "../../api/devices/records.js";
import { namedClaimsOf, poolsOfClaim } from "../../api/devices/view.js";
import { readPodGroup } from "../../api/gang.js";
import { readNamespace } from "../../api/namespace.js";
import { readNode } from "../../api/node/record.js";
import { readLimitRange, readPriorityClass, readRuntimeClass } from "../../api/pod/admission.js";
import { type PodRecord, readPod } from "../../api/pod/record.js";
import { readOverlay } from "../../api/pool/overlay.js";
import { readNodePool } from "../../api/pool/pool.js";
import { NODE_CLAIM_KIND, NODE_OVERLAY_KIND, NODE_POOL_KIND, refersTo } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import {
  readCsiDriver,
  readCsiNode,
  readStorageCapacity,
  readStorageClass,
  readVolume,
  readVolumeClaim,
} from "../../api/storage/records.js";
import { claimId } from "../../api/storage/resolve.js";
import { readDaemonSet } from "../../api/workload/daemon-set.js";
import { templateRequests } from "../../api/workload/successor.js";
import { readWorkload } from "../../api/workload/workload.js";
import type { Cloud } from "../../cloud/cloud.js";
import type { Kind, KubeObject } from "../../kube/api.js";
import { type CacheOptions, WatchCache } from "../../kube/cache.js";
import type { Condition } from "../../kube/conditions.js";
import * as kinds from "../../kube/kinds.js";
import type { Services } from "../../kube/services.js";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { messageOf } from "../../model/errors.js";
import { NODE_POOL } from "../../model/labels.js";
import { isStaticPod, serviceKeyOf } from "../../model/pod.js";
import type { Resources } from "../../model/resources.js";
import { POD_GROUPS, TEMPLATED } from "../permissions.js";
import type { RunSettings } from "../settings.js";

/** A custom resource as it is stored, with fields that Dovetail doesn't know. */
export interface Stored extends KubeObject {
  readonly spec?: unknown;
  readonly status?: { readonly conditions?: readonly Condition[] };
}

/** A stored object, and either what it means or what is wrong with it. */
interface Judged<T, S = Stored> {
  readonly stored: S;
  readonly value?: T;
  readonly error?: string;
}

interface VolumeAttachment extends KubeObject {
  readonly spec: { readonly nodeName: string; readonly source: { readonly persistentVolumeName?: string } };
}

type CacheOf<Read> = Read extends (raw: unknown) => infer R ? WatchCache<KubeObject, R> : never;

/** Every kind that is watched. Each keeps only what decisions need. */
export class Caches {
  /** The caches that are watched. The others stay empty. */
  readonly all: WatchCache<KubeObject, unknown>[] = [];
  /** By `node`, and the unbound ones under `node` `""`. Static pods are also by `staticOn`, and all by each `claim`. */
  readonly pods: CacheOf<typeof readPod>;
  readonly nodes: CacheOf<typeof readNode>;
  readonly daemonSets: CacheOf<typeof readDaemonSet>;
  readonly budgets: CacheOf<typeof readBudget>;
  readonly namespaces: CacheOf<typeof readNamespace>;
  readonly limitRanges: CacheOf<typeof readLimitRange>;
  readonly runtimeClasses: CacheOf<typeof readRuntimeClass>;
  readonly priorityClasses: CacheOf<typeof readPriorityClass>;
  readonly volumeClaims: CacheOf<typeof readVolumeClaim>;
  readonly volumes: CacheOf<typeof readVolume>;
  readonly storageClasses: CacheOf<typeof readStorageClass>;
  readonly csiNodes: CacheOf<typeof readCsiNode>;
  readonly csiDrivers: CacheOf<typeof readCsiDriver>;
  readonly storageCapacities: CacheOf<typeof readStorageCapacity>;
  readonly deviceClasses: CacheOf<typeof readDeviceClass>;
  readonly draConfigs: CacheOf<typeof readDraConfig>;
  readonly resourceSlices: CacheOf<typeof readSlice>;
  /** By each `pool` that it has devices of. */
  readonly resourceClaims: CacheOf<typeof readResourceClaim>;
  readonly claimTemplates: CacheOf<typeof readClaimTemplate>;
  readonly podGroups: readonly CacheOf<typeof readPodGroup>[];
  /** By kind, what the template of each workload that wants pods asks for. */
  readonly templates: ReadonlyMap<string, WatchCache<KubeObject, { readonly requests: Resources }>>;
  readonly attachments: WatchCache<VolumeAttachment, { readonly node: string; readonly volume: string | undefined }>;
  readonly claims: WatchCache<NodeClaim>;
  readonly nodePools: WatchCache<NodePool, Judged<NodePool, NodePool>>;
  readonly nodeClasses: WatchCache<Stored>;
  readonly overlays: WatchCache<Stored, Judged<ReturnType<typeof readOverlay>>>;

  constructor(
    private readonly services: Services,
    { featureGates }: RunSettings,
    cloud?: Pick<Cloud, "nodeClassKind">,
  ) {
    this.pods = this.watch(kinds.POD, {
      reduce: readAnyPod,
      indexes: {
        node: ({ pod, finished }) => (finished ? [] : [pod.nodeName ?? ""]),
        claim: ({ pod, claims, finished, gated }) => (finished || gated ? [] : claims.map((use) => claimId(pod, use))),
        resourceClaim: ({ pod, finished, gated }) =>
          finished || gated || pod.deletedAt !== undefined ? [] : namedClaimsOf(pod),
        service: ({ pod, finished }) => (finished ? [] : [serviceKeyOf(pod) ?? []].flat()),
        staticOn: ({ pod, finished }) => (!finished && pod.nodeName && isStaticPod(pod) ? [pod.nodeName] : []),
      },
    });
    this.nodes = this.watch(kinds.NODE, {
      reduce: readNode,
      indexes: {
        providerId: ({ providerId }) => (providerId ? [providerId] : []),
        moving: ({ metadata }) => (MOVE_ANNOTATION in metadata.annotations ? [""] : []),
      },
    });
    this.daemonSets = this.watch(kinds.DAEMON_SET, { reduce: readDaemonSet });
    this.budgets = this.watch(kinds.POD_DISRUPTION_BUDGET, { reduce: readBudget });
    this.namespaces = this.watch(kinds.NAMESPACE, { reduce: readNamespace });
    // Cluster Autoscaler's role lacks some of these, and a plan can do without them.
    const optional = true;
    this.limitRanges = this.watch(kinds.LIMIT_RANGE, { reduce: readLimitRange, optional });
    this.runtimeClasses = this.watch(kinds.RUNTIME_CLASS, { reduce: readRuntimeClass, optional });
    this.priorityClasses = this.watch(kinds.PRIORITY_CLASS, { reduce: readPriorityClass, optional });
    this.volumeClaims = this.watch(kinds.PERSISTENT_VOLUME_CLAIM, { reduce: readVolumeClaim });
    this.volumes = this.watch(kinds.PERSISTENT_VOLUME, { reduce: readVolume });
    this.storageClasses = this.watch(kinds.STORAGE_CLASS, { reduce: readStorageClass });
    this.csiNodes = this.watch(kinds.CSI_NODE, { reduce: readCsiNode });
    this.csiDrivers = this.watch(kinds.CSI_DRIVER, { reduce: readCsiDriver, optional });
    this.storageCapacities = this.watch(kinds.CSI_STORAGE_CAPACITY, { reduce: readStorageCapacity, optional });
    this.deviceClasses = this.watch(kinds.DEVICE_CLASS, { reduce: readDeviceClass, optional });
    this.draConfigs = this.watch(kinds.DRA_CONFIG, { reduce: readDraConfig, optional });
    this.resourceSlices = this.watch(kinds.RESOURCE_SLICE, { reduce: readSlice, optional });
    this.resourceClaims = this.watch(kinds.RESOURCE_CLAIM, {
      reduce: readResourceClaim,
      indexes: { pool: poolsOfClaim },
      optional,
    });
    this.claimTemplates = this.watch(kinds.RESOURCE_CLAIM_TEMPLATE, { reduce: readClaimTemplate, optional });
    this.podGroups = POD_GROUPS.map((kind) => this.watch(kind, { reduce: readPodGroup, optional }));
    this.templates = new Map(
      TEMPLATED.map((kind) => [kind.kind, this.watch(kind, { reduce: readTemplate, optional })]),
    );
    this.attachments = this.watch(kinds.VOLUME_ATTACHMENT, {
      reduce: ({ spec }) => ({ node: spec.nodeName, volume: spec.source.persistentVolumeName }),
      indexes: { node: ({ node }) => [node] },
      optional,
    });

    const served = cloud !== undefined;
    const ofThisCloud = (ref: NodeClaim["spec"]["nodeClassRef"]): boolean =>
      served && refersTo(ref, cloud.nodeClassKind);
    const claims: CacheOptions<NodeClaim, NodeClaim> = {
      reduce: (claim) => (ofThisCloud(claim.spec.nodeClassRef) ? lean(claim) : undefined),
      indexes: {
        providerId: ({ status }) => (status?.providerID ? [status.providerID] : []),
        pool: ({ metadata }) => [metadata.labels?.[NODE_POOL] ?? ""],
        nodeClass: ({ spec }) => [spec.nodeClassRef.name],
      },
    };
    const reducePool = (pool: NodePool): Judged<NodePool, NodePool> | undefined =>
      ofThisCloud(pool.spec.template.spec.nodeClassRef) ? judge(pool, readNodePool) : undefined;
    this.claims = this.watch(NODE_CLAIM_KIND, claims, served);
    this.nodePools = this.watch(NODE_POOL_KIND, { reduce: reducePool }, served);
    this.nodeClasses = this.watch(cloud?.nodeClassKind ?? NODE_POOL_KIND, { reduce: lean }, served);
    this.overlays = this.watch(
      NODE_OVERLAY_KIND,
      { reduce: (overlay) => judge(overlay, readOverlay), optional },
      served && featureGates.NodeOverlay,
    );
  }

  private watch<T extends KubeObject, R>(kind: Kind, options: CacheOptions<T, R>, wanted = true): WatchCache<T, R> {
    const cache = new WatchCache(this.services, kind, options);
    // The list is only used to run the caches and to show them our writes.
    if (wanted) this.all.push(cache as unknown as WatchCache<KubeObject, unknown>);
    return cache;
  }
}

/** Most ReplicaSets are old revisions that want no pod, and are not worth reading. */
function readTemplate(raw: Stored): { readonly requests: Resources } | undefined {
  if ((raw.spec as { replicas?: number }).replicas === 0) return undefined;
  const { value } = judge(raw, (workload) => templateRequests(readWorkload(workload, "workload")));
  return value && { requests: value };
}

function lean<T extends KubeObject>(object: T): T {
  const { managedFields: _, ...metadata } = object.metadata as T["metadata"] & { managedFields?: unknown };
  return { ...object, metadata };
}

function judge<T, S extends KubeObject>(stored: S, read: (raw: unknown) => T): Judged<T, S> {
  try {
    return { stored: lean(stored), value: read(stored) };
  } catch (error) {
    return { stored: lean(stored), error: messageOf(error) };
  }
}

/** A pod that can't be read still keeps its node from removal, and is told why it gets no other. */
export function readAnyPod(raw: KubeObject): PodRecord {
  try {
    return readPod(raw);
  } catch (error) {
    const { spec, status } = raw as { spec?: { nodeName?: string }; status?: unknown };
    const record = readPod({ ...raw, spec: { nodeName: spec?.nodeName, containers: [{ name: "unread" }] }, status });
    return { ...record, pod: { ...record.pod, shape: { ...record.pod.shape, unplaceable: messageOf(error) } } };
  }
}
