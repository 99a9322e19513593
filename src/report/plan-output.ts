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
    /** No valid plan that places the same pods costs less. */
    lowerBoundPerHour: number;
    solveMs: number;
    /** ISO 4217. */
    currency: string;
    /** Whose prices were used. Absent if the catalog doesn't say, as is their day or month. */
    region?: string;
    pricesAsOf?: string;
  };
  /** A sentence for each thing that was assumed or left out. */
  notes: string[];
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
