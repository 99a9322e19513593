/** Puts a real cluster's pools, nodes and pods into a simulated one, as if its controller had launched those nodes. */

import { capacityTypeOf } from "../../api/node/group.js";
import { offeringOf } from "../../api/node/offering.js";
import { readNodePool } from "../../api/pool/pool.js";
import { apiVersionOf, KWOK_NODE_CLASS_KIND, NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { JOIN_LABELS, nodeClassLabel, TERMINATION_FINALIZER } from "../../api/schema/names.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import { OWNER } from "../../cloud/sim/api.js";
import { timestamp } from "../../kube/conditions.js";
import { formatDuration, HOUR } from "../../model/duration.js";
import { CAPACITY_TYPE, NODE_POOL } from "../../model/labels.js";
import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { formatResources, type Resources } from "../../model/resources.js";
import type { Snapshot } from "../../model/snapshot.js";
import { CORDON_TAINT, isStateTaint } from "../../model/taint.js";
import type { SimCluster } from "../cluster/cluster.js";
import type { World } from "../world.js";
import type { Resident } from "./demand.js";

/** The age of a node or a pod whose input doesn't say. It is past every wait for a cluster to settle. */
const ASSUMED_AGE_MS = 6 * HOUR;
/** A pool's name is the value of a label. */
const MAX_NAME_LENGTH = 63;

/** A pool with the types that its own NodeClass would give it. One that is inferred, or is a group, has no NodePool. */
export interface SimulatedPool {
  readonly pool: Pool;
  readonly nodePool?: NodePool;
}

/** The nodes and pods that a replay starts with. */
export interface Start {
  /** When they were seen. Each keeps the age that it had then. */
  readonly seenAt?: number;
  readonly nodes: readonly Node[];
  readonly residents: readonly Resident[];
}

/** The pool, and a NodeClass of its name that stands for its own. Its nodes keep the label of their real NodeClass. */
export function onSimulatedCloud({ metadata: { name, annotations }, spec }: NodePool): object[] {
  const { group, kind } = KWOK_NODE_CLASS_KIND;
  const { metadata, spec: nodeSpec } = spec.template;
  const { nodeClassRef: real } = nodeSpec;
  const labels = {
    ...metadata?.labels,
    ...(real.group.endsWith("karpenter.sh") || real.group === group ? {} : { [nodeClassLabel(real)]: real.name }),
  };
  const template = { metadata: { ...metadata, labels }, spec: { ...nodeSpec, nodeClassRef: { group, kind, name } } };
  return [
    { apiVersion: apiVersionOf(KWOK_NODE_CLASS_KIND), kind, metadata: { name } },
    {
      apiVersion: apiVersionOf(NODE_POOL_KIND),
      kind: NODE_POOL_KIND.kind,
      metadata: { name, annotations },
      spec: { ...spec, template },
    },
  ];
}

/** A node group's name may have capitals and underscores, which a NodePool's may not. */
export function withLawfulNames({
  pools,
  nodes,
}: Pick<Snapshot, "pools" | "nodes">): Pick<Snapshot, "pools" | "nodes"> {
  const lawful = (name: string): string =>
    name
      .toLowerCase()
      .replace(/[^a-z0-9.]/g, "-")
      .slice(0, MAX_NAME_LENGTH)
      .replace(/^[-.]+|[-.]+$/g, "");
  return {
    pools: pools.map((pool) => ({ ...pool, name: lawful(pool.name) })),
    nodes: nodes.map((node) => (node.pool === undefined ? node : { ...node, pool: lawful(node.pool) })),
  };
}

/** Its own NodePool, or one that allows what the pool does. */
export function nodePoolOf({ pool, nodePool }: SimulatedPool): NodePool {
  if (nodePool) return nodePool;
  const { name, requirements, taints, limits, disruption } = pool;
  const { [NODE_POOL]: _, ...labels } = pool.labels;
  const nodeClassRef = { group: KWOK_NODE_CLASS_KIND.group, kind: KWOK_NODE_CLASS_KIND.kind, name };
  const { consolidationPolicy, consolidateAfterMs } = disruption;
  const consolidateAfter = Number.isFinite(consolidateAfterMs) ? formatDuration(consolidateAfterMs) : "Never";
  return readNodePool({
    apiVersion: apiVersionOf(NODE_POOL_KIND),
    kind: NODE_POOL_KIND.kind,
    metadata: { name },
    spec: {
      template: { metadata: { labels }, spec: { nodeClassRef, requirements, taints, expireAfter: "Never" } },
      limits: formatResources(limits),
      disruption: { consolidationPolicy, consolidateAfter },
    },
  });
}

/** The pools and the workloads must be there already. A node of no pool, or with no price, only takes pods. */
export function restore(world: World, pools: readonly Pool[], { seenAt, nodes, residents }: Start): void {
  const { cluster, clock } = world;
  const now = clock.now();
  const shifted = (at: number | undefined): number =>
    at && seenAt ? Math.min(at + now - seenAt, now) : now - ASSUMED_AGE_MS;
  for (const node of nodes) restoreNode(world, node, pools, shifted);
  const names = new Set(nodes.map(({ name }) => name));
  for (const { workload, name, nodeName, createdAt, template } of residents) {
    if (!names.has(nodeName)) continue;
    const { kind, metadata: address } = workload;
    const own = kind === "Pod" ? undefined : cluster.podMetadataOf(kind, address);
    const startTime = timestamp(shifted(createdAt));
    const conditions = ["PodScheduled", "Ready"].map((type) => ({
      type,
      status: "True",
      lastTransitionTime: startTime,
    }));
    const metadata = { name, namespace: address.namespace, ...template.metadata, ...own };
    const status = { phase: "Running", startTime, conditions };
    // The affinity of a DaemonSet's pod only pins it to its node.
    const spec = { ...template.spec, nodeName, ...(kind === "DaemonSet" && { affinity: undefined }) };
    cluster.restore({ apiVersion: "v1", kind: "Pod", metadata, spec, status }, shifted(createdAt));
  }
}

/** Tells the scheduler and the controller a node's attach limits. */
export function addCsiNode(cluster: SimCluster, name: string, limits: Resources = {}): void {
  const drivers = Object.entries(limits).map(([name, count]) => ({ name, allocatable: { count } }));
  if (drivers.length > 0)
    cluster.apply({ apiVersion: "storage.k8s.io/v1", kind: "CSINode", metadata: { name }, spec: { drivers } });
}

function restoreNode(world: World, node: Node, pools: readonly Pool[], shifted: (at?: number) => number): void {
  const { cluster, kubelets } = world;
  const { name, capacity, allocatable, annotations } = node;
  const taints = node.taints.filter((taint) => !isStateTaint(taint));
  const createdAt = shifted(node.createdAt);
  const since = (type: string): object => ({
    type,
    status: "True",
    reason: type,
    lastTransitionTime: timestamp(createdAt),
  });
  const sizes = { capacity: formatResources(capacity), allocatable: formatResources(allocatable) };
  const bought = adopt(world, node, pools);
  const labels = bought?.labels ?? node.labels;
  const providerID = bought?.providerId ?? `outside://${name}`;
  const finalizers = bought ? [TERMINATION_FINALIZER] : [];
  if (bought) {
    const { spec } = (cluster.find<NodePool>(NODE_POOL_KIND.kind, bought.pool) as NodePool).spec.template;
    const { expiresAt } = node.claim ?? {};
    const lifetime = expiresAt && node.createdAt ? { expireAfter: formatDuration(expiresAt - node.createdAt) } : {};
    const status = {
      ...{ ...sizes, providerID, nodeName: name },
      // The simulated cloud finds drift in a node's image.
      imageID: node.claim?.drift ? "outdated" : undefined,
      lastPodEventTime: timestamp(shifted(node.lastPodEventAt ?? node.createdAt)),
      conditions: ["Launched", "Registered", "Initialized", "Ready"].map(since),
    };
    const claim = { apiVersion: apiVersionOf(NODE_CLAIM_KIND), kind: NODE_CLAIM_KIND.kind };
    cluster.restore(
      { ...claim, metadata: { name, labels, finalizers }, spec: { ...spec, ...lifetime }, status },
      createdAt,
    );
  }
  addCsiNode(cluster, name, node.volumeLimits);
  const unschedulable = node.taints.some(({ key }) => key === CORDON_TAINT.key);
  const metadata = { name, labels: { ...labels, ...(bought && JOIN_LABELS) }, annotations, finalizers };
  const status = { ...sizes, conditions: [since("Ready")] };
  cluster.restore(
    { apiVersion: "v1", kind: "Node", metadata, spec: { providerID, taints, unschedulable }, status },
    createdAt,
  );
  kubelets.boot({ name, providerId: providerID, labels, taints, capacity, allocatable, bootMs: 0 });
}

function adopt(
  { cloud, clusterUid }: World,
  { name, labels: given, pool: poolName, pricePerHour }: Node,
  pools: readonly Pool[],
): { readonly pool: string; readonly providerId: string; readonly labels: Node["labels"] } | undefined {
  const pool = pools.find((each) => each.name === poolName);
  const sold = { ...given, [CAPACITY_TYPE]: capacityTypeOf(given) };
  const { type, offering } = (pool && offeringOf(pool.instanceTypes, sold)) ?? {};
  if (!pool || !type || !offering || pricePerHour === undefined) return undefined;
  // A node that lacks a label which its pool requires would count as drifted.
  const labels = { ...type.labels, ...offering.labels, ...sold, [NODE_POOL]: pool.name };
  const order = {
    token: name,
    owner: OWNER,
    clusterUid,
    pool: pool.name,
    claim: name,
    choices: [],
    labels,
    taints: [],
  };
  return { pool: pool.name, labels, providerId: cloud.adopt(order, { type, offering }, name).providerId };
}
