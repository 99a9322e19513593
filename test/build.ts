/** Model objects with plain defaults, so that a test states only what it is about. */
import type { InstanceType } from "../src/model/instance-type.js";
import { ARCH, HOSTNAME, INSTANCE_TYPE, NODE_POOL, OS, ZONE } from "../src/model/labels.js";
import type { Node } from "../src/model/node.js";
import type { Pod, PodShape } from "../src/model/pod.js";
import type { Pool } from "../src/model/pool.js";
import { GIB } from "../src/model/quantity.js";
import type { Snapshot } from "../src/model/snapshot.js";

export const ZONES = ["zone-a", "zone-b", "zone-c"];

export function shape(cpu: number, memoryGib: number, more: Partial<PodShape> = {}): PodShape {
  return {
    namespace: "default",
    labels: {},
    priority: 0,
    nodeSelector: [],
    tolerations: [],
    hostPorts: [],
    affinity: [],
    antiAffinity: [],
    spreads: [],
    preferences: { nodeAffinity: [], affinity: [], antiAffinity: [], spreads: [] },
    volumeTopology: [],
    ...more,
    requests: { cpu: Math.round(cpu * 1000), memory: Math.round(memoryGib * GIB), pods: 1, ...more.requests },
  };
}

export function replicas(name: string, count: number, of: PodShape, more: Partial<Pod> = {}): Pod[] {
  return Array.from({ length: count }, (_, index) => ({
    id: `${of.namespace}/${name}-${index}`,
    shape: of,
    volumes: [],
    owner: { kind: "ReplicaSet", name },
    ...more,
  }));
}

export function instanceType(
  name: string,
  cpu: number,
  memoryGib: number,
  pricePerHour: number,
  more: Partial<InstanceType> = {},
): InstanceType {
  const capacity = { cpu: cpu * 1000, memory: memoryGib * GIB, pods: 110, ...more.capacity };
  return {
    name,
    allocatable: capacity,
    offerings: ZONES.map((zone) => ({ zone, capacityType: "on-demand", pricePerHour, available: true })),
    ...more,
    capacity,
    labels: { [INSTANCE_TYPE]: name, [ARCH]: "amd64", [OS]: "linux", ...more.labels },
  };
}

export function pool(name: string, instanceTypes: InstanceType[], more: Partial<Pool> = {}): Pool {
  return {
    name,
    weight: 0,
    requirements: [],
    taints: [],
    startupTaints: [],
    limits: {},
    instanceTypes,
    disruption: { consolidationPolicy: "WhenEmptyOrUnderutilized", consolidateAfterMs: 0, budgets: [{ nodes: "10%" }] },
    annotations: {},
    ...more,
    labels: { [NODE_POOL]: name, ...more.labels },
  };
}

export function node(name: string, type: InstanceType, more: Partial<Node> = {}): Node {
  return {
    name,
    taints: [],
    capacity: type.capacity,
    allocatable: type.allocatable,
    phase: "running",
    pricePerHour: type.offerings[0]?.pricePerHour ?? undefined,
    ...more,
    labels: { ...type.labels, [HOSTNAME]: name, [ZONE]: "zone-a", ...more.labels },
  };
}

export function snapshot(more: Partial<Snapshot>): Snapshot {
  return {
    pools: [],
    nodes: [],
    pods: [],
    daemonSets: [],
    namespaces: new Map(),
    podDisruptionBudgets: [],
    limits: {},
    ...more,
  };
}
