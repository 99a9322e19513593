import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { overLimit, type Resources, sum } from "../../model/resources.js";

/** What one node counts against the limits. */
export type Charge = Pick<Node, "pool" | "capacity">;

/** The capacity that is charged against the limits of each pool and of the cluster. */
export class ChargedCapacity {
  private readonly byPool = new Map<string | undefined, Resources>();
  private total: Resources = {};

  constructor(
    private readonly clusterLimits: Resources,
    charges: Iterable<Charge>,
  ) {
    for (const charge of charges) this.charge(charge);
  }

  usedBy(pool: string): Resources {
    return this.byPool.get(pool) ?? {};
  }

  /** Whether the pool may have one more node of this size. */
  allows(pool: Pool, capacity: Resources): boolean {
    const more = { ...capacity, nodes: 1 };
    return (
      !overLimit(sum([this.usedBy(pool.name), more]), pool.limits) &&
      !overLimit(sum([this.total, more]), this.clusterLimits)
    );
  }

  charge({ pool, capacity }: Charge): void {
    const more = { ...capacity, nodes: 1 };
    this.byPool.set(pool, sum([this.byPool.get(pool) ?? {}, more]));
    this.total = sum([this.total, more]);
  }
}
