/** Cluster Autoscaler's gauges, and its events about groups. */
import { GPU } from "../../decide/groups/scale-down.js";
import { CONFIG_MAP } from "../../kube/kinds.js";
import type { Pool } from "../../model/pool.js";
import { amountOf } from "../../model/resources.js";
import { type GaugeSample, type MetricLabels, type MetricName, totals } from "../metrics/metrics.js";
import { needsNode } from "../provision/demand.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { ACCELERATOR } from "./describe.js";
import type { GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";
import { countCluster, countNodes, isHealthy } from "./health.js";
import type { Timers } from "./timers.js";

interface GroupReportDeps extends Uses<"settings" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly groups: Groups;
}

export function tellStatus(
  { groups, events }: Pick<GroupReportDeps, "events" | "groups">,
  type: "Normal" | "Warning",
  reason: string,
  message: string,
): void {
  if (groups.status) events.record({ kind: CONFIG_MAP, object: groups.status, type, reason, message });
}

export function gpuLabels(pool: Pool | undefined): MetricLabels {
  const { capacity = {}, labels = {} } = pool?.instanceTypes[0] ?? {};
  const hasGpus = amountOf(capacity, GPU) > 0;
  return { gpu_resource_name: hasGpus ? GPU : "", gpu_name: (hasGpus && labels[ACCELERATOR]) || "", dra_drivers: "" };
}

export function registerGauges(
  deps: Pick<GroupReportDeps, "settings" | "metrics" | "cluster" | "groups">,
  timers: Timers,
): void {
  const {
    groups,
    cluster,
    metrics,
    settings: { limits },
  } = deps;
  const { settings } = groups;
  const plain = (name: MetricName<"gauge">, read: () => number | boolean): void =>
    metrics.gauge(name, () => [[{}, Number(read())]]);
  const capacity = (resource: string): number =>
    [...cluster.nodes.values()].reduce((total, node) => total + amountOf(node.capacity, resource), 0);
  const bounds = ({ min, max }: { min: number; max: number }, unit = 1): GaugeSample[] => [
    [{ direction: "minimum" }, min * unit],
    [{ direction: "maximum" }, max * unit],
  ];
  const groupStates = (): GroupState[] => [...groups.groupStates.values()];
  plain("cluster_autoscaler_cluster_safe_to_autoscale", () => groups.halt === undefined);
  plain("cluster_autoscaler_max_nodes_count", () =>
    Math.min(
      limits.nodes ?? Infinity,
      groupStates().reduce((total, { group }) => total + group.maxSize, 0),
    ),
  );
  plain("cluster_autoscaler_unneeded_nodes_count", () => timers.unneeded.size);
  plain("cluster_autoscaler_scale_down_in_cooldown", () => timers.cooldown() !== undefined);
  plain("cluster_autoscaler_cluster_cpu_current_cores", () => capacity("cpu") / 1000);
  plain("cluster_autoscaler_cluster_memory_current_bytes", () => capacity("memory"));
  metrics.gauge("cluster_autoscaler_cpu_limits_cores", () => bounds(settings.cores));
  metrics.gauge("cluster_autoscaler_memory_limits_bytes", () => bounds(settings.memory, 2 ** 30));
  metrics.gauge("cluster_autoscaler_nodes_count", () => {
    const { beingDeleted: _, ...counts } = countCluster(groups, cluster);
    return Object.entries(counts).map(([state, count]) => [{ state }, count]);
  });
  metrics.gauge("cluster_autoscaler_node_groups_count", () => [
    [{ node_group_type: "autoscaled" }, groups.groupStates.size],
  ]);
  metrics.gauge("cluster_autoscaler_unschedulable_pods_count", () => [
    [{ type: "unschedulable" }, cluster.unboundPods().filter(needsNode).length],
  ]);
  metrics.gauge("cluster_autoscaler_unremovable_nodes_count", () =>
    totals(
      timers.blockers.values(),
      ({ rule }) => ({ reason: rule }),
      () => 1,
    ),
  );
  if (!settings.metricsPerGroup) return;
  const perGroup = (name: MetricName<"gauge">, read: (groupState: GroupState) => number | boolean): void =>
    metrics.gauge(name, () =>
      groupStates().map((groupState) => [{ node_group: groupState.name }, Number(read(groupState))]),
    );
  perGroup("cluster_autoscaler_node_group_min_count", ({ group }) => group.minSize);
  perGroup("cluster_autoscaler_node_group_max_count", ({ group }) => group.maxSize);
  perGroup("cluster_autoscaler_node_group_target_count", ({ group }) => group.desired);
  perGroup("cluster_autoscaler_node_group_healthiness", (groupState) =>
    isHealthy(countNodes(groups, groupState), settings),
  );
  metrics.gauge("cluster_autoscaler_node_group_backoff_status", () =>
    groupStates().flatMap(({ name, backoff: { cause } }): GaugeSample[] =>
      cause ? [[{ node_group: name, reason: cause.code }, 1]] : [],
    ),
  );
}
