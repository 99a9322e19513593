import { SECOND } from "../../model/duration.js";
import type { Offering } from "../../model/instance-type.js";
import { CAPACITY_TYPE } from "../../model/labels.js";
import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { amountOf, sum } from "../../model/resources.js";
import type { Loop } from "../loop.js";
import type { NodePools } from "../pools/node-pools.js";
import { ChargedCapacity } from "../provision/charged-capacity.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { byResource, type GaugeSample, type MetricLabels, totals } from "./metrics.js";
import { objectGauges } from "./object-gauges.js";

interface GaugesDeps extends Uses<"clock" | "settings" | "metrics"> {
  readonly cluster: Cluster;
  readonly loops: Set<Loop>;
  readonly nodePools?: NodePools;
}

/** Offers the gauges that describe the cluster. They cost nothing until they are scraped. */
export async function gauges(deps: GaugesDeps): Promise<void> {
  const { cluster, metrics, settings, nodePools, loops } = deps;
  const nodes = (): Node[] => cluster.stateNodes().map((stateNode) => cluster.describe(stateNode));
  metrics.gauge("karpenter_cluster_state_node_count", () => [[{}, cluster.stateNodes().length]]);
  metrics.gauge("karpenter_cluster_utilization_percent", () => utilization(cluster));
  metrics.gauge("karpenter_nodepools_limit", () =>
    cluster.pools().flatMap(({ name, limits }) => byResource({ nodepool: name }, limits)),
  );
  metrics.gauge("karpenter_nodepools_usage", () => {
    const allowance = new ChargedCapacity({}, nodes());
    return cluster.pools().flatMap(({ name }) => byResource({ nodepool: name }, allowance.usedBy(name)));
  });
  metrics.gauge("dovetail_nodepool_price_per_hour", () =>
    totals(
      nodes().filter(({ pool }) => pool !== undefined),
      ({ pool = "", labels }) => ({ nodepool: pool, capacity_type: labels[CAPACITY_TYPE] ?? "" }),
      ({ pricePerHour = 0 }) => pricePerHour,
    ),
  );
  metrics.gauge("dovetail_shortages", () => [[{}, nodePools?.shortages.active.length ?? 0]]);
  const named = ({ name }: { name: string }): MetricLabels => ({ name, controller: name });
  metrics.gauge("workqueue_depth", () => totals(loops, named, (loop) => loop.depth()));
  metrics.gauge("workqueue_longest_running_processor_seconds", () =>
    totals(loops, named, (loop) => loop.longestRunningMs() / SECOND),
  );
  catalogGauges(deps);
  if (!settings.disableClusterStateObservability) objectGauges(deps);
}

function utilization(cluster: Cluster): GaugeSample[] {
  const nodes = [...cluster.nodes.values()];
  const pods = nodes.flatMap(({ metadata }) => cluster.podsOn(metadata.name));
  const requested = sum(pods.map(({ pod }) => pod.shape.requests));
  return Object.entries(sum(nodes.map(({ allocatable }) => allocatable)))
    .filter(([, total]) => total > 0)
    .map(([name, total]) => [{ resource_type: name }, (100 * amountOf(requested, name)) / total]);
}

function catalogGauges({ cluster, metrics }: GaugesDeps): void {
  const size = (resource: string, unit: number): GaugeSample[] => {
    const types = new Map(
      cluster.pools().flatMap(({ instanceTypes }) => instanceTypes.map((type) => [type.name, type])),
    );
    return [...types].map(([name, { capacity }]) => [{ instance_type: name }, amountOf(capacity, resource) / unit]);
  };
  metrics.gauge("karpenter_cloudprovider_instance_type_cpu_cores", () => size("cpu", 1000));
  metrics.gauge("karpenter_cloudprovider_instance_type_memory_bytes", () => size("memory", 1));
  metrics.gauge("karpenter_cloudprovider_instance_type_offering_available", () =>
    offerings(cluster.pools()).map(([labels, { available }]) => [labels, Number(available)]),
  );
  metrics.gauge("karpenter_cloudprovider_instance_type_offering_price_estimate", () =>
    offerings(cluster.pools()).flatMap(([labels, { pricePerHour }]): GaugeSample[] =>
      pricePerHour === null ? [] : [[labels, pricePerHour]],
    ),
  );
}

/** Pools share offerings. Where they differ on one, a pool that can buy it speaks for all. */
function offerings(pools: readonly Pool[]): [MetricLabels, Offering][] {
  const found = new Map<string, [MetricLabels, Offering]>();
  for (const type of new Set(pools.flatMap(({ instanceTypes }) => instanceTypes))) {
    for (const offering of type.offerings) {
      const { zone, capacityType } = offering;
      const key = `${type.name} ${capacityType} ${zone}`;
      if (found.get(key)?.[1].available) continue;
      found.set(key, [{ instance_type: type.name, capacity_type: capacityType, zone }, offering]);
    }
  }
  return [...found.values()];
}
