/** The JSON of `dovetail plan`, which the package's `plan` function returns too. It imports nothing, so it stands alone. */

export interface PlanOutput {
  /** The nodes to launch. */
  nodes: PlanOutputNode[];
  /** The pending pods that go on nodes which are already there. */
  existingNodes: { name: string; pods: string[] }[];
  unschedulable: { pod: string; reason: string }[];
  summary: {
    /** All pending pods, placed or not. */
    pods: number;
    /** The sum over `nodes`. */
    pricePerHour: number;
    /** No valid plan that places the same pods has a lower list price. */
    lowerBoundPerHour: number;
    /** What the plan minimises: its bill, weighted by generation, family worth and interruptions. */
    costPerHour: number;
    /** No valid plan that places the same pods has a lower cost. */
    costLowerBoundPerHour: number;
    /** The same for those plans that also meet the preferences, and the default spread of replicas, that this one meets. */
    costLowerBoundWithPreferencesPerHour: number;
    /** How many spot nodes have the on-demand price for want of their own. */
    estimatedNodes: number;
    solveMs: number;
    /** ISO 4217. */
    currency: string;
    /** Whose prices were used. Absent if the catalog doesn't say, as is their day or month. */
    region?: string;
    pricesAsOf?: string;
  };
  /** What the plan adds to the bill for an hour. `total` is the other terms less `covered`, which commitments pay. */
  bill: Record<"instances" | "cpuCredits" | "disks" | "addresses" | "licences" | "covered" | "total", number>;
  /** What the loss of one node or zone would take down, before the plan and after it. */
  resilience: { before: PlanOutputExposure; after: PlanOutputExposure };
  /** A sentence for each thing that was assumed or left out. */
  notes: string[];
}

export interface PlanOutputExposure {
  /** The node and the zone whose loss leaves most services with no replica. Absent where no pod runs in any. */
  worstNode?: { name: string; pods: number; servicesDown: readonly string[] };
  worstZone?: { name: string; pods: number; servicesDown: readonly string[] };
  /** How many services have several replicas. The two lists are of those that have them all in one place. */
  replicatedServices: number;
  onOneNode: readonly string[];
  inOneZone: readonly string[];
}

export interface PlanOutputNode {
  name: string;
  nodePool: string;
  instanceType: string;
  zone: string;
  capacityType: "on-demand" | "spot" | "reserved";
  pricePerHour: number;
  /** Other allowed types that hold the same pods, cheapest first. */
  alternatives: string[];
  /** All that it will carry once it is ready, as are its taints. */
  labels: Record<string, string>;
  taints: { key: string; value?: string; effect: "NoSchedule" | "PreferNoSchedule" | "NoExecute" }[];
  /** Kubernetes quantities. */
  allocatable: Record<string, string>;
  /** `namespace/name`. */
  pods: string[];
}
