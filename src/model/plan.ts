import type { Commitment } from "./commitment.js";
import type { CapacityType } from "./instance-type.js";
import type { Labels } from "./labels.js";
import type { Resources } from "./resources.js";
import type { Taint } from "./taint.js";

export type Effort = "fast" | "normal" | "thorough";

export type Expander = "least-waste" | "least-nodes" | "most-pods" | "price" | "priority" | "random";

/** How near two groups must be to count as alike. Each ratio is of the larger amount. */
export interface GroupSimilarity {
  readonly memoryRatio: number;
  readonly allocatableRatio: number;
  /** If there are any, these labels alone decide. */
  readonly labels: readonly string[];
  readonly ignoredLabels: readonly string[];
}

/** Cluster Autoscaler's ways to choose among groups. */
export interface GroupChoice {
  /** Each breaks the ties of those before it. Price breaks the rest. */
  readonly expanders: readonly Expander[];
  /** Set to share new nodes out among groups that are alike. */
  readonly balance?: GroupSimilarity;
}

/** What shapes a plan besides the cluster itself. */
export interface PlanSettings {
  readonly effort: Effort;
  /** Added to each new node's price when plans are compared, for what no catalog knows of. No price or bill has it. */
  readonly nodeCostPerHour: number;
  /** How much more a type may cost than one a generation older, and still be chosen. */
  readonly generationPercent: number;
  /** A family's cost is divided by its worth. */
  readonly familyWorth: readonly (readonly [family: string, worth: number])[];
  readonly commitments: readonly Commitment[];
  /** How much dearer a spot market may be, and still take pods from a crowded one. 0 turns that off. */
  readonly spotSpreadPercent: number;
  /** The most that spreading replicas may add to a plan, as a percentage of the cluster's price. 0 turns it off. */
  readonly spreadCostPercent: number;
  /** No new node's capacity is over these. */
  readonly maxNodeSize: Resources;
  readonly preferencePolicy: "Respect" | "Ignore";
  readonly minValuesPolicy: "Strict" | "BestEffort";
  readonly groupChoice?: GroupChoice;
}

export const DEFAULT_PLAN_SETTINGS: PlanSettings = {
  effort: "normal",
  nodeCostPerHour: 0,
  generationPercent: 7,
  familyWorth: [],
  commitments: [],
  spotSpreadPercent: 3,
  spreadCostPercent: 5,
  maxNodeSize: {},
  preferencePolicy: "Respect",
  minValuesPolicy: "Strict",
};

/** One thing to ask a cloud for. */
export interface Purchase {
  readonly instanceType: string;
  readonly zone: string;
  readonly capacityType: CapacityType;
  readonly pricePerHour: number;
  /** What the solver counted it for. Absent where that is its price. */
  readonly costPerHour?: number;
  /** The offering's stock, if it draws on one. */
  readonly stockId?: string;
}

export interface PlannedNode extends Purchase {
  /** `<pool>-<n>`, unlike any other name in the plan or its snapshot. */
  readonly name: string;
  readonly pool: string;
  /** All that it will carry once it is ready, with its name as the hostname. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  readonly capacity: Resources;
  readonly allocatable: Resources;
  readonly volumeLimits?: Resources;
  /** Pod ids. */
  readonly pods: readonly string[];
  /** Other types that hold the same pods, keep their topology rules and fit the limits, the least cost first. */
  readonly alternatives: readonly Purchase[];
  /** Set where the `BestEffort` policy let it fall short of its pool's `minValues`. */
  readonly minValuesRelaxed?: boolean;
}

/** Pending pods that go on a node that is already there. */
export interface Placement {
  readonly name: string;
  readonly pods: readonly string[];
}

/** What the solver gives. Every pending pod stands in it once. */
export interface Solution {
  readonly nodes: readonly PlannedNode[];
  readonly existingNodes: readonly Placement[];
  /** Pod ids. */
  readonly unplaced: readonly string[];
  /** The sum over `nodes`. */
  readonly pricePerHour: number;
  /** No valid plan that places the same pods has a lower price. */
  readonly lowerBoundPerHour: number;
  /** What the solver minimised, and a bound on that. Absent where every option's cost is its price. */
  readonly cost?: { readonly perHour: number; readonly lowerBoundPerHour: number };
  /** A bound on the cost of those plans that also meet the preferences, and the default spread, that this one meets. */
  readonly boundWithPreferencesPerHour?: number;
}

/** A solution that `check/` has passed, with a reason for each pod that has no place. */
export interface Plan extends Omit<Solution, "unplaced"> {
  readonly unschedulable: readonly { readonly pod: string; readonly reason: string }[];
  /** How many pods the solver put in places that `check/` refused. Each has a fallback place, or is `unschedulable`. */
  readonly refusedPods?: number;
}
