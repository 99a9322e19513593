/** All that differs between a simulation of NodePools and one of groups. */
import type { SimInstance } from "../../src/cloud/sim/api.js";
import type { InstanceType } from "../../src/model/instance-type.js";
import type { Pool } from "../../src/model/pool.js";
import type { WorldOptions } from "../../src/sim/world.js";
import type { Mishap, Scene } from "./mishaps.js";

export interface Fleet {
  /** Its pools, as the head of a history prints them. */
  readonly specs: readonly object[];
  readonly poolNames: readonly string[];
  /** Besides those that any cluster can meet. */
  readonly mishaps: Record<string, Mishap>;
  /** The calls with which a change to the cloud begins. */
  readonly changes: readonly string[];
  readonly parts?: WorldOptions["parts"];
  /** Makes its pools, and starts to hold the world to its own rules. */
  open(scene: Scene): void;
  /** Ends whatever would keep the cluster from resting. */
  calm?(): void;
  /** Whether pods have been let onto it, so that it must be drained. */
  isServing(instance: SimInstance): boolean;
  /** Whether its pods may now be deleted, whatever protects them. */
  isOverdue(instance: SimInstance): boolean;
  /** Whether the controller has decided to remove the node. */
  isDraining(node: string): boolean;
  /** The instances, claims or sizes that nothing accounts for. */
  leaks(): string[];
  /** Those that should be gone once there is no workload. */
  surplus(): SimInstance[];
  /** With these types, for `check/` to judge which pods could have a node. */
  pools(types: readonly InstanceType[]): Pool[];
  /** The pool of a node that has no label to say so. */
  poolOf?(node: string): string | undefined;
}
