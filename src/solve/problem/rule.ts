import type { PodShape } from "../../model/pod.js";
import type { Reach } from "./reach.js";

/** The axis of a tally that is kept for each node. Any other axis is an index into `Problem.axes`. */
export const PER_NODE = -1;

/** A count of some pods in each domain of one topology key. Every rule between pods is a condition on tallies. */
export interface Tally {
  readonly id: number;
  readonly axis: number;
  /** The pending shapes that it counts. */
  readonly pending: ReadonlySet<PodShape>;
  /** The shapes of running and DaemonSet pods that it counts. */
  readonly residents: ReadonlySet<PodShape>;
  /** Set for a spread's, which passes over terminating pods and counts only on these nodes. */
  readonly eligible?: Reach;
}

/** With the pod on it, a node's tally is at most `limit`: host ports, and anti-affinity and spread by hostname. */
export interface Cap {
  readonly kind: "cap";
  readonly tally: Tally;
  readonly limit: number;
  /** If set, the cap holds only on a node where this tally is not zero. */
  readonly guard?: Tally;
}

/** The pod's domain holds no counted pod. */
export interface Avoid {
  readonly kind: "avoid";
  readonly tally: Tally;
}

/** The pod's domain holds a counted pod. */
export interface Join {
  readonly kind: "join";
  readonly tally: Tally;
  /** Set if the pod may be the first of its group, which it is while all of these are zero everywhere. */
  readonly founds?: readonly Tally[];
}

/** With the pod in it, its domain is at most `maxSkew` over the emptiest. */
export interface Balance {
  readonly kind: "balance";
  readonly tally: Tally;
  readonly maxSkew: number;
  readonly minDomains: number;
  /** The options that make a domain before any is launched. */
  readonly offered: Reach;
  /** Equal for constraints that are written alike. Empty for a preference. */
  readonly text: string;
}

export type Rule = (Cap | Avoid | Join | Balance) & { readonly id: number };

/** Where a pod may go, and beside which others. */
export interface Demands {
  readonly reach: Reach;
  readonly rules: readonly Rule[];
}

export interface Preference extends Demands {
  readonly weight: number;
}
