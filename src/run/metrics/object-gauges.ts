/** The metrics that have a series for each node, pod, claim or pool. */
import type { NodeRecord } from "../../api/node/record.js";
import type { PodRecord } from "../../api/pod/record.js";
import { INITIALIZED_LABEL, REGISTERED_LABEL } from "../../api/schema/names.js";
import { DerivedEach } from "../../model/derived.js";
import { SECOND } from "../../model/duration.js";
import { ARCH, CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, isCloudLabel, NODE_POOL, ZONE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { Pod } from "../../model/pod.js";
import { type Resources, subtract, sum } from "../../model/resources.js";
import type { Stored } from "../state/caches.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { byResource, type GaugeSample, type MetricLabels } from "./metrics.js";

interface ObjectGaugesDeps extends Uses<"clock" | "metrics"> {
  readonly cluster: Cluster;
}

const NOT_DESCRIPTIVE = [HOSTNAME, REGISTERED_LABEL, INITIALIZED_LABEL];

const nodeLabels = new DerivedEach<NodeRecord, MetricLabels>();
const placeLabels = new WeakMap<NodeRecord, MetricLabels>();

export function objectGauges(deps: ObjectGaugesDeps): void {
  const { cluster, metrics } = deps;
  nodeGauges(deps);
  podGauges(deps);
  metrics.gauge("operator_nodeclaim_status_condition_count", () => [...cluster.claims.values()].flatMap(conditionsOf));
  metrics.gauge("operator_nodepool_status_condition_count", () =>
    [...cluster.nodePools.values()].flatMap(({ stored }) => conditionsOf(stored)),
  );
}

function nodeGauges({ cluster, metrics, clock }: ObjectGaugesDeps): void {
  function* each(amounts: (node: NodeRecord) => Resources): Iterable<GaugeSample> {
    for (const [labels, node] of labelledNodes(cluster)) yield* byResource(labels, amounts(node));
  }
  const requests = (counts: (pod: Pod) => boolean): Iterable<GaugeSample> =>
    each(({ metadata }) =>
      sum(cluster.podsOn(metadata.name).flatMap(({ pod }) => (counts(pod) ? [pod.shape.requests] : []))),
    );
  metrics.gauge("karpenter_nodes_allocatable", () => each(({ allocatable }) => allocatable));
  metrics.gauge("karpenter_nodes_system_overhead", () =>
    each(({ capacity, allocatable }) => subtract(capacity, allocatable)),
  );
  metrics.gauge("karpenter_nodes_total_pod_requests", () => requests(() => true));
  metrics.gauge("karpenter_nodes_total_daemon_requests", () => requests(({ owner }) => owner?.kind === "DaemonSet"));
  metrics.gauge("karpenter_nodes_current_lifetime_seconds", () =>
    [...labelledNodes(cluster)].map(([labels, { metadata }]) => [
      {},
      (clock.now() - Date.parse(metadata.creationTimestamp ?? "")) / SECOND,
      labels,
    ]),
  );
}

function podGauges({ cluster, metrics, clock }: ObjectGaugesDeps): void {
  const ageOf = ({ pod }: PodRecord): number => (clock.now() - (pod.createdAt ?? clock.now())) / SECOND;
  const ages = (records: readonly PodRecord[]): GaugeSample[] =>
    records.map((record) => [{ name: record.metadata.name, namespace: record.pod.shape.namespace }, ageOf(record)]);
  metrics.gauge("karpenter_pods_state", () => podStates(cluster));
  metrics.gauge("karpenter_pods_unbound_time_seconds", () => ages(cluster.podsOn("")));
  metrics.gauge("karpenter_pods_unstarted_time_seconds", () =>
    ages([...cluster.pods.values()].filter(({ phase }) => phase === "Pending")),
  );
  cluster.pods.subscribe((_id, record, previous) => {
    if (!record || previous?.phase !== "Pending") return;
    if (record.pod.nodeName && !previous.pod.nodeName)
      metrics.observe("karpenter_pods_bound_duration_seconds", {}, ageOf(record));
    if (record.phase === "Running") metrics.observe("karpenter_pods_startup_duration_seconds", {}, ageOf(record));
  });
}

function* labelledNodes(cluster: Cluster): Iterable<[MetricLabels, NodeRecord]> {
  for (const { node, provider } of cluster.stateNodes()) {
    if (node) yield [nodeLabels.get(node, [provider], () => labelsOfNode(node, provider !== undefined)), node];
  }
}

function labelsOfNode({ metadata: { name, labels } }: NodeRecord, managed: boolean): MetricLabels {
  const wellKnown = Object.entries(labels)
    .filter(([key]) => isCloudLabel(key) && !NOT_DESCRIPTIVE.includes(key))
    .map(([key, value]) => [key.slice(key.indexOf("/") + 1).replace(/\W|^\d/g, "_"), value]);
  return { ...Object.fromEntries(wellKnown), node_name: name, phase: "", managed: String(managed) };
}

function conditionsOf({ metadata: { name }, status: stated }: Stored): GaugeSample[] {
  return (stated?.conditions ?? []).map(({ type, status, reason = "" }) => [{ name, type, status, reason }, 1]);
}

function* podStates(cluster: Cluster): Iterable<GaugeSample> {
  for (const { metadata, pod, phase } of [...cluster.pods.values()]) {
    const node = cluster.nodes.get(pod.nodeName ?? "");
    const state = {
      name: metadata.name,
      namespace: pod.shape.namespace,
      owner: pod.owner ? `${pod.owner.kind.toLowerCase()}s/${pod.owner.name}` : "",
      phase,
      ready: String(pod.ready ?? false),
    };
    yield [state, 1, node ? memo(placeLabels, node, () => labelsOfPlace(pod, node)) : labelsOfPlace(pod)];
  }
}

function labelsOfPlace({ nodeName }: Pod, node?: NodeRecord): MetricLabels {
  const labels = node?.metadata.labels ?? {};
  return {
    node: nodeName ?? "",
    scheduled: String(nodeName !== undefined),
    nodepool: labels[NODE_POOL] ?? "",
    zone: labels[ZONE] ?? "",
    arch: labels[ARCH] ?? "",
    capacity_type: labels[CAPACITY_TYPE] ?? "",
    instance_type: labels[INSTANCE_TYPE] ?? "",
    managed: String(NODE_POOL in labels),
  };
}
