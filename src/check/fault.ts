export type Rule =
  | "unsupported"
  | "node selector"
  | "taint"
  | "resources"
  | "host port"
  | "volume topology"
  | "attach limit"
  | "pod affinity"
  | "pod anti-affinity"
  | "topology spread"
  | "pool"
  | "offering"
  | "node size"
  | "minValues"
  | "limit"
  | "alternative"
  | "accounting";

/** A rule that fails, with the figure or name that it fails on. */
export interface Refusal {
  readonly rule: Rule;
  readonly message: string;
}

/** A refusal of one pod of a plan, or else of a whole node. */
export interface Fault extends Refusal {
  readonly node?: string;
  readonly pod?: string;
}
