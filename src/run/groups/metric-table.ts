import { metric } from "../metrics/metric.js";

const GPU = "gpu_resource_name gpu_name dra_drivers";

/** Cluster Autoscaler's, so that its dashboards work. They have series only where groups are scaled. */
export const GROUP_METRICS = {
  cluster_autoscaler_cluster_safe_to_autoscale: metric(
    "gauge",
    "",
    "0 while groups are left alone, as when too many nodes are unready",
  ),
  cluster_autoscaler_nodes_count: metric("gauge", "state", "Nodes and unregistered instances"),
  cluster_autoscaler_node_groups_count: metric("gauge", "node_group_type", "Groups that were found"),
  cluster_autoscaler_unschedulable_pods_count: metric("gauge", "type", "Pods that the scheduler has found no node for"),
  cluster_autoscaler_max_nodes_count: metric("gauge", "", "The most nodes that the groups may have"),
  cluster_autoscaler_cluster_cpu_current_cores: metric("gauge", "", "The CPUs of all nodes"),
  cluster_autoscaler_cluster_memory_current_bytes: metric("gauge", "", "The memory of all nodes"),
  cluster_autoscaler_cpu_limits_cores: metric("gauge", "direction", "The bounds of --cores-total"),
  cluster_autoscaler_memory_limits_bytes: metric("gauge", "direction", "The bounds of --memory-total"),
  cluster_autoscaler_last_activity: metric(
    "gauge",
    "activity",
    "When each part of the scan last began, in Unix seconds",
  ),
  cluster_autoscaler_function_duration_seconds: metric("histogram", "function", "The time that each part took"),
  cluster_autoscaler_errors_total: metric("counter", "type", "Steps of a scan that failed"),
  cluster_autoscaler_scaled_up_nodes_total: metric("counter", GPU, "Nodes that groups were asked for"),
  cluster_autoscaler_failed_scale_ups_total: metric(
    "counter",
    `reason ${GPU}`,
    "Scale-ups that put a group in backoff",
  ),
  cluster_autoscaler_scaled_down_nodes_total: metric("counter", `reason ${GPU}`, "Nodes that were removed from groups"),
  cluster_autoscaler_evicted_pods_total: metric("counter", "eviction_result", "Pods of those nodes"),
  cluster_autoscaler_old_unregistered_nodes_removed_count: metric(
    "counter",
    "",
    "Instances that were ended for having no Node",
  ),
  cluster_autoscaler_unneeded_nodes_count: metric("gauge", "", "Nodes whose scale-down timers run"),
  cluster_autoscaler_unremovable_nodes_count: metric(
    "gauge",
    "reason",
    "The other nodes of groups, by the rule that keeps them",
  ),
  cluster_autoscaler_scale_down_in_cooldown: metric("gauge", "", "1 while a delay holds every group's nodes"),
  cluster_autoscaler_aws_request_duration_seconds: metric("histogram", "endpoint status", "Calls to AWS for groups"),
  cluster_autoscaler_node_group_min_count: metric("gauge", "node_group", "A group's minimum"),
  cluster_autoscaler_node_group_max_count: metric("gauge", "node_group", "A group's maximum"),
  cluster_autoscaler_node_group_target_count: metric("gauge", "node_group", "A group's desired size"),
  cluster_autoscaler_node_group_healthiness: metric("gauge", "node_group", "0 while too many of its nodes are unready"),
  cluster_autoscaler_node_group_backoff_status: metric("gauge", "node_group reason", "1 while it is in backoff"),
};
