export interface Metric {
  readonly type: "counter" | "gauge" | "histogram" | "summary";
  readonly labels: readonly string[];
  readonly help: string;
}

function metric<const Type extends Metric["type"]>(type: Type, labels: string, help: string): Metric & { type: Type } {
  return { type, labels: labels.split(" ").filter(Boolean), help };
}

/** Followed by the last segment of each well-known label that the node has, in snake case. */
const NODE = "node_name phase managed resource_type";
const POD = "name namespace owner node scheduled nodepool zone arch capacity_type instance_type phase ready managed";

/** Every metric. Those named `karpenter_` and `controller_runtime_` are Karpenter's, so that its dashboards work. */
export const METRICS = {
  dovetail_nodepool_price_per_hour: metric("gauge", "nodepool capacity_type", "The price of a pool's nodes"),
  dovetail_plan_price_per_hour: metric("gauge", "", "The price of the last plan that bought nodes"),
  dovetail_plan_lower_bound_per_hour: metric("gauge", "", "No valid plan for that plan's pods costs less"),
  dovetail_steered_pods_total: metric(
    "counter",
    "outcome",
    "Pods with a planned node, by whether they bound there (planned), bound elsewhere or lost it (stranded)",
  ),
  dovetail_shortages: metric("gauge", "", "Shortages for which offerings are set aside now"),
  dovetail_disruption_savings_per_hour_total: metric(
    "counter",
    "reason",
    "The hourly savings of finished moves, summed",
  ),
  dovetail_disruption_evictions_total: metric("counter", "reason", "Pods that finished moves evicted"),
  dovetail_disruption_moves_called_off_total: metric("counter", "rule", "Moves that were begun and then undone"),
  dovetail_disruption_held_nodes: metric("gauge", "rule", "Nodes that the last pass kept, by the rule that keeps them"),
  dovetail_disruption_paused: metric("gauge", "", "1 while voluntary disruption is paused"),

  karpenter_nodes_allocatable: metric("gauge", NODE, "A node's allocatable resources"),
  karpenter_nodes_total_pod_requests: metric("gauge", NODE, "What the pods on a node request"),
  karpenter_nodes_total_daemon_requests: metric("gauge", NODE, "What the DaemonSet pods on a node request"),
  karpenter_nodes_created_total: metric("counter", "nodepool zone", "Nodes that have registered"),
  karpenter_nodes_terminated_total: metric("counter", "nodepool zone", "Nodes that have been terminated"),
  karpenter_nodes_termination_duration_seconds: metric("summary", "nodepool", "From a node's deletion to its end"),
  karpenter_pods_startup_duration_seconds: metric("summary", "", "From a pod's creation until it runs"),
  karpenter_pods_state: metric("gauge", POD, "1 for each pod"),
  karpenter_nodepools_usage: metric("gauge", "nodepool resource_type", "The capacity of a pool's nodes"),
  karpenter_nodepools_limit: metric("gauge", "nodepool resource_type", "A pool's limits"),
  karpenter_nodeclaims_created_total: metric("counter", "reason nodepool min_values_relaxed", "NodeClaims created"),
  karpenter_nodeclaims_terminated_total: metric("counter", "nodepool capacity_type zone", "NodeClaims terminated"),
  karpenter_nodeclaims_disrupted_total: metric(
    "counter",
    "reason nodepool capacity_type consolidation_policy termination_mode",
    "NodeClaims that the controller deleted",
  ),
  karpenter_nodepools_allowed_disruptions: metric("gauge", "nodepool reason", "Nodes that the budgets have room for"),
  karpenter_nodepools_nodes_consuming_budgets: metric("gauge", "nodepool reason", "Nodes that are leaving or NotReady"),
  karpenter_voluntary_disruption_decisions_total: metric(
    "counter",
    "decision reason consolidation_type",
    "Moves begun",
  ),
  karpenter_voluntary_disruption_eligible_nodes: metric("gauge", "reason", "Nodes that no rule keeps from a move"),
  karpenter_voluntary_disruption_decision_evaluation_duration_seconds: metric(
    "histogram",
    "",
    "The time that a pass took",
  ),
  karpenter_scheduler_scheduling_duration_seconds: metric("histogram", "controller", "The time taken to plan a batch"),
  karpenter_scheduler_unschedulable_pods_count: metric("gauge", "controller", "Pods that the last plan left out"),
  karpenter_cluster_state_synced: metric("gauge", "", "1 while every cache is full and is being watched"),
  karpenter_cluster_state_node_count: metric("gauge", "", "Nodes, and NodeClaims that have none yet"),
  karpenter_cluster_state_unsynced_time_seconds: metric("gauge", "", "How long the caches have been out of step"),
  karpenter_cloudprovider_duration_seconds: metric("histogram", "controller method provider", "Calls to the cloud"),
  karpenter_cloudprovider_errors_total: metric("counter", "controller method provider error", "Those that failed"),
  karpenter_interruption_received_messages_total: metric("counter", "message_type", "Notices from the cloud"),
  controller_runtime_reconcile_total: metric("counter", "controller result", "Passes of each reconciler"),
  controller_runtime_reconcile_time_seconds: metric("histogram", "controller", "The time that each pass took"),
};
