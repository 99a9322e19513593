import { INITIALIZED_LABEL, REGISTERED_LABEL } from "../../api/schema/names.js";
import { SECOND } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { ARCH, CAPACITY_TYPE, HOSTNAME, INSTANCE_TYPE, isCloudLabel, NODE_POOL, ZONE } from "../../model/labels.js";
import type { Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import { type Resources, sum } from "../../model/resources.js";
import type { Context } from "../context.js";
import { Allowance } from "../provision/allowance.js";
import type { Cluster } from "../state/cluster.js";
import type { MetricLabels, Sample } from "./metrics.js";

const NOT_DESCRIPTIVE = [HOSTNAME, REGISTERED_LABEL, INITIALIZED_LABEL];

/** Offers the gauges that describe the cluster. They cost nothing until they are scraped. */
export async function gauges({ cluster, metrics, settings, clock, nodePools }: Context): Promise<void> {
  const nodes = (): Node[] => cluster.members().map((member) => cluster.describe(member));
  metrics.gauge("karpenter_cluster_state_node_count", () => [[{}, cluster.members().length]]);
  metrics.gauge("karpenter_nodepools_limit", () =>
    cluster.pools().flatMap(({ name, limits }) => byResource({ nodepool: name }, limits)),
  );
  metrics.gauge("karpenter_nodepools_usage", () => {
    const allowance = new Allowance({}, nodes());
    return cluster.pools().flatMap(({ name }) => byResource({ nodepool: name }, allowance.usedBy(name)));
  });
  metrics.gauge("dovetail_nodepool_price_per_hour", () => prices(nodes()));
  metrics.gauge("dovetail_shortages", () => [[{}, nodePools?.shortages.active.length ?? 0]]);
  if (settings.disableClusterStateObservability) return;

  const requests = (name: string, counts: (pod: Pod) => boolean): Resources =>
    sum(cluster.podsOn(name).flatMap(({ pod }) => (counts(pod) ? [pod.shape.requests] : [])));
  metrics.gauge("karpenter_nodes_allocatable", () =>
    byNode(cluster, (name) => cluster.nodes.get(name)?.allocatable ?? {}),
  );
  metrics.gauge("karpenter_nodes_total_pod_requests", () => byNode(cluster, (name) => requests(name, () => true)));
  metrics.gauge("karpenter_nodes_total_daemon_requests", () =>
    byNode(cluster, (name) => requests(name, ({ owner }) => owner?.kind === "DaemonSet")),
  );
  metrics.gauge("karpenter_pods_state", () => podStates(cluster));
  cluster.pods.subscribe((_id, record, previous) => {
    if (previous?.phase !== "Pending" || record?.phase !== "Running" || record.pod.createdAt === undefined) return;
    metrics.observe("karpenter_pods_startup_duration_seconds", {}, (clock.now() - record.pod.createdAt) / SECOND);
  });
}

/** CPUs are whole cores here, as Karpenter gives them. */
function byResource(labels: MetricLabels, resources: Resources): Sample[] {
  return Object.entries(resources).map(([name, amount]) => [
    { ...labels, resource_type: name.replaceAll("-", "_").toLowerCase() },
    name === "cpu" ? amount / 1000 : amount,
  ]);
}

function prices(nodes: readonly Node[]): Sample[] {
  const priced = nodes.filter(({ pool, pricePerHour }) => pool !== undefined && pricePerHour !== undefined);
  return [...groupBy(priced, ({ pool, labels }) => `${pool}/${labels[CAPACITY_TYPE]}`).values()].map((group) => [
    { nodepool: group[0]?.pool ?? "", capacity_type: group[0]?.labels[CAPACITY_TYPE] ?? "" },
    group.reduce((total, { pricePerHour = 0 }) => total + pricePerHour, 0),
  ]);
}

function* byNode(cluster: Cluster, amounts: (name: string) => Resources): Iterable<Sample> {
  for (const { name, node, source } of cluster.members()) {
    if (!node) continue;
    const wellKnown = Object.entries(node.metadata.labels)
      .filter(([key]) => isCloudLabel(key) && !NOT_DESCRIPTIVE.includes(key))
      .map(([key, value]) => [key.slice(key.indexOf("/") + 1).replace(/\W|^\d/g, "_"), value]);
    const labels = {
      ...Object.fromEntries(wellKnown),
      node_name: name,
      phase: "",
      managed: String(source !== undefined),
    };
    yield* byResource(labels, amounts(name));
  }
}

function* podStates(cluster: Cluster): Iterable<Sample> {
  for (const { metadata, pod, phase } of [...cluster.pods.values()]) {
    const labels = cluster.nodes.get(pod.nodeName ?? "")?.metadata.labels ?? {};
    const { namespace = "", name } = metadata;
    const state = {
      name,
      namespace,
      owner: pod.owner ? `${pod.owner.kind.toLowerCase()}s/${pod.owner.name}` : "",
      node: pod.nodeName ?? "",
      scheduled: String(pod.nodeName !== undefined),
      nodepool: labels[NODE_POOL] ?? "",
      zone: labels[ZONE] ?? "",
      arch: labels[ARCH] ?? "",
      capacity_type: labels[CAPACITY_TYPE] ?? "",
      instance_type: labels[INSTANCE_TYPE] ?? "",
      phase,
      ready: String(pod.ready ?? false),
      managed: String(NODE_POOL in labels),
    };
    yield [state, 1];
  }
}
