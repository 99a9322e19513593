/** A half-empty cluster whose objects are made a page at a time, so that they add nothing to the process's memory. */
import { KWOK_NODE_CLASS_KIND } from "../../src/api/schema/kinds.js";
import type { Cloud } from "../../src/cloud/cloud.js";
import { aborted } from "../../src/host/abort.js";
import type { KubeApi } from "../../src/kube/api.js";
import type { Catalog } from "../../src/model/instance-type.js";
import { nodePool } from "../../test/objects.js";
import { nodeObject, podObject } from "../savings/objects.js";
import { requirements, services, ZONES } from "./services.js";

export const [NODES, PODS, PENDING] = [5000, 150_000, 1000];
const PAGE = 500;
const REPLICAS = 50;
/** The time that went into what would be the API server's work. */
export const serving = { ms: 0 };

export function servedCluster(catalog: Catalog): { kube: KubeApi; cloud: Cloud } {
  const types = catalog.types.filter(({ name }) => ["r6i.12xlarge", "r5.12xlarge"].includes(name));
  const workloads = services("service", PODS / REPLICAS);
  const pool = nodePool("default", {}, { requirements: requirements() });
  const node = (index: number) =>
    nodeObject(`node-${index}`, index, types[index % 2], ZONES[index % ZONES.length], "default");
  const claim = (index: number) => {
    const { metadata, spec, status } = node(index);
    const conditions = [{ type: "Initialized", status: "True", lastTransitionTime: metadata.creationTimestamp }];
    const { capacity, allocatable } = status;
    return {
      metadata: { ...metadata, name: `claim-${index}` },
      spec: { ...pool.spec.template.spec, expireAfter: "Never" },
      status: { providerID: spec.providerID, nodeName: metadata.name, capacity, allocatable, conditions },
    };
  };
  // Dealt in turn, a service's pods are spread over the zones and stand on nodes of their own.
  const pod = (index: number) => {
    const workload = workloads[Math.floor(index / REPLICAS)];
    if (index >= PENDING) return podObject(workload, index, `node-${index % NODES}`);
    const status = {
      phase: "Pending",
      conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }],
    };
    return { ...podObject({ ...workload, cpu: 40_000 + workload.cpu }, index, undefined), status };
  };
  const kinds: Record<string, [count: number, make: (index: number) => object]> = {
    Pod: [PODS, pod],
    Node: [NODES, node],
    NodeClaim: [NODES, claim],
    NodePool: [1, () => pool],
    KWOKNodeClass: [1, () => ({ metadata: { name: "default" } })],
  };
  const kube = {
    async *list({ kind }) {
      const [count, make] = kinds[kind] ?? [0];
      for (let from = 0; from === 0 || from < count; from += PAGE) {
        const start = performance.now();
        const text = JSON.stringify(Array.from({ length: Math.min(PAGE, count - from) }, (_, at) => make(from + at)));
        serving.ms += performance.now() - start;
        yield { items: JSON.parse(text), resourceVersion: "1" };
        await new Promise(setImmediate);
      }
    },
    async *watch(_kind, _query, _version, signal) {
      await aborted(signal);
      yield* [];
    },
  };
  const cloud = { nodeClassKind: KWOK_NODE_CLASS_KIND, conditionRules: [], catalog: async () => catalog };
  return { kube: kube as KubeApi, cloud: cloud as Cloud };
}
