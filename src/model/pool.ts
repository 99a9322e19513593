import type { InstanceType } from "./instance-type.js";
import type { Labels } from "./labels.js";
import type { Selector } from "./requirement.js";
import type { Resources } from "./resources.js";
import type { Taint } from "./taint.js";

export type DisruptionReason = "Empty" | "Underutilized" | "Drifted";

/** As its NodePool spells it, so that a status can quote it. */
export interface Budget {
  /** A count, or a percentage with `%`. */
  readonly nodes: string;
  /** Absent for every reason. */
  readonly reasons?: readonly DisruptionReason[];
  readonly schedule?: string;
  readonly duration?: string;
}

export interface DisruptionPolicy {
  readonly consolidationPolicy: "WhenEmpty" | "WhenEmptyOrUnderutilized" | "Balanced";
  /** Infinity for never. */
  readonly consolidateAfterMs: number;
  readonly budgets: readonly Budget[];
}

/** What makes a pool an Auto Scaling group. Its maximum is the pool's limit on `nodes`. */
export interface GroupRules {
  readonly minSize: number;
}

/** A NodePool or an Auto Scaling group: the nodes that may be launched, and how they may be disrupted. */
export interface Pool {
  readonly name: string;
  readonly weight: number;
  readonly requirements: Selector;
  /** What its nodes carry besides their type's and offering's labels. A NodePool's include `karpenter.sh/nodepool`. */
  readonly labels: Labels;
  readonly taints: readonly Taint[];
  /** Gone once the node is ready, so they keep no pod out of a plan. */
  readonly startupTaints: readonly Taint[];
  /** On the capacity of all its nodes, running ones included, and on their count as `nodes`. */
  readonly limits: Resources;
  /** Before `requirements` narrow them. Pools of one NodeClass share the list. */
  readonly instanceTypes: readonly InstanceType[];
  readonly disruption: DisruptionPolicy;
  /** Its `dovetail.sh/` annotations. */
  readonly annotations: Labels;
  /** Set for a static pool, which holds this many nodes and never grows for pods. */
  readonly replicas?: number;
  readonly group?: GroupRules;
  /** Why it can't launch now, such as a NodeClass that is not ready. */
  readonly blocked?: string;
}
