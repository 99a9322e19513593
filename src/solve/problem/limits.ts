import { Billing } from "../../model/bill.js";
import type { InstanceType } from "../../model/instance-type.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { CostSettings } from "../../model/objective.js";
import type { Pool } from "../../model/pool.js";
import { type Resources, shareOf } from "../../model/resources.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Bits } from "./bits.js";
import type { NodeMarket } from "./market.js";

/** What a new node takes from one limit. */
export interface LimitCharge {
  readonly limit: number;
  readonly amount: number;
}

const NO_CHARGES: readonly LimitCharge[] = [];

/** A numbered list of what new nodes may use up. */
export interface Limits {
  /** What running nodes leave of each. It may be negative. */
  readonly headroom: readonly number[];
  charges(option: number): readonly LimitCharge[];
  /** Filters that pass each option of the pool which the headroom affords once `released` is given back, and few others. */
  affordable(pool: Pool, headroom: ArrayLike<number>, released?: readonly LimitCharge[]): Bits[];
  /** The least headroom of any limit on this resource. */
  leastOf(resource: string): number;
  /** True only if no nodes of this cost in all could use up any limit. It is quicker than to try each option. */
  outlast(cost: number, costs: Float64Array): boolean;
}

interface PoolLimits {
  readonly limits: readonly [resource: string, limit: number][];
  /** What a node of each type takes of them. */
  readonly byType: Map<InstanceType, readonly LimitCharge[]>;
}

/** The limits of pools and of the cluster, offerings' stock and what is unused of commitments. */
export class ClusterLimits implements Limits {
  readonly headroom: number[] = [];
  private readonly byPool = new Map<Pool, PoolLimits>();
  private readonly byStock = new Map<string, number>();
  private readonly byCommitment = new Map<number, number>();

  constructor(
    snapshot: Snapshot,
    private readonly market: NodeMarket,
    settings: CostSettings,
    headroomOf: (pool: Pool) => Resources,
  ) {
    const cluster = this.add(headroomUnder(snapshot.limits, snapshot.nodes));
    for (const pool of market.pools)
      this.byPool.set(pool, { limits: [...cluster, ...this.add(headroomOf(pool))], byType: new Map() });
    const unused = settings.commitments.length > 0 ? new Billing(snapshot, settings).unusedCommitments() : [];
    for (const option of market.table.drawing) {
      const { cover } = market.tariffs[option]!;
      if (cover) memo(this.byCommitment, cover.commitment, () => this.headroom.push(unused[cover.commitment]!) - 1);
      const { stock } = market.offers[option]!.offering;
      if (!stock) continue;
      const limit = memo(this.byStock, stock.id, () => this.headroom.push(stock.remaining) - 1);
      this.headroom[limit] = Math.min(this.headroom[limit]!, stock.remaining);
    }
  }

  charges(option: number): readonly LimitCharge[] {
    if (this.headroom.length === 0) return NO_CHARGES;
    const { type, offering } = this.market.offers[option]!;
    const { limits, byType } = this.byPool.get(this.market.poolOf(option))!;
    const shares = memo(byType, type, () =>
      limits.map(([name, limit]) => ({ limit, amount: shareOf(type.capacity, name) })),
    );
    const { cover } = this.market.tariffs[option]!;
    if (!cover && !offering.stock) return shares;
    return [
      ...shares,
      ...(cover ? [{ limit: this.byCommitment.get(cover.commitment)!, amount: cover.draw }] : []),
      ...(offering.stock ? [{ limit: this.byStock.get(offering.stock.id)!, amount: 1 }] : []),
    ];
  }

  affordable(pool: Pool, headroom: ArrayLike<number>, released: readonly LimitCharge[] = []): Bits[] {
    const left = (limit: number): number => headroom[limit]! + amountCharged(released, limit);
    return this.byPool.get(pool)!.limits.map(([name, limit]) => this.market.table.takingAtMost(name, left(limit)));
  }

  leastOf(resource: string): number {
    const all = [...this.byPool.values()].flatMap(({ limits }) => limits);
    return Math.min(...all.map(([name, limit]) => (name === resource ? this.headroom[limit]! : Infinity)));
  }

  outlast(cost: number, costs: Float64Array): boolean {
    const { table } = this.market;
    const lasts = ([name, limit]: [string, number]): boolean =>
      table.mostPerCost(name, costs) * cost <= this.headroom[limit]!;
    return table.drawing.length === 0 && [...this.byPool.values()].every(({ limits }) => limits.every(lasts));
  }

  private add(headroom: Resources): [string, number][] {
    return Object.entries(headroom).map(([name, left]) => [name, this.headroom.push(left) - 1]);
  }
}

/** The limits, and one more for each of `caps`: at most so many new nodes of the options that have its name. */
export function withNodeCaps(
  limits: Limits,
  caps: ReadonlyMap<string, number>,
  nameOf: (option: number) => string,
): Limits {
  const numbers = new Map([...caps.keys()].map((name, at) => [name, limits.headroom.length + at]));
  const byOption = new Map<number, readonly LimitCharge[]>();
  const chargesOf = (option: number): readonly LimitCharge[] => {
    const limit = numbers.get(nameOf(option));
    return limit === undefined ? limits.charges(option) : [...limits.charges(option), { limit, amount: 1 }];
  };
  return {
    headroom: [...limits.headroom, ...caps.values()],
    charges: (option) => memo(byOption, option, () => chargesOf(option)),
    affordable: (pool, headroom, released) => limits.affordable(pool, headroom, released),
    leastOf: (resource) => limits.leastOf(resource),
    outlast: () => false,
  };
}

/** What these nodes leave of each limit. */
export function headroomUnder(limits: Resources, nodes: readonly Node[]): Resources {
  const left = (name: string, amount: number): number =>
    nodes.reduce((rest, { capacity }) => rest - shareOf(capacity, name), amount);
  return Object.fromEntries(Object.entries(limits).map(([name, amount]) => [name, left(name, amount)]));
}

export function amountCharged(charges: readonly LimitCharge[], limit: number): number {
  for (const charge of charges) if (charge.limit === limit) return charge.amount;
  return 0;
}

/** What a node must hold in reserve if it may be launched as either of two options. */
export function largerCharges(a: readonly LimitCharge[], b: readonly LimitCharge[]): readonly LimitCharge[] {
  if (b.every(({ limit, amount }) => amount <= amountCharged(a, limit))) return a;
  const limits = new Set([...a, ...b].map(({ limit }) => limit));
  return [...limits].map((limit) => ({ limit, amount: Math.max(amountCharged(a, limit), amountCharged(b, limit)) }));
}

/** Whether `wanted` fits in the headroom once `released` is given back. */
export function affords(
  headroom: ArrayLike<number>,
  wanted: readonly LimitCharge[],
  released: readonly LimitCharge[] = [],
): boolean {
  for (const { limit, amount } of wanted) if (amount > headroom[limit]! + amountCharged(released, limit)) return false;
  return true;
}

/** Takes the charges of `nodes` nodes from the headroom. A negative number gives them back. */
export function spend(headroom: Float64Array, charges: readonly LimitCharge[], nodes: number): void {
  for (const { limit, amount } of charges) headroom[limit]! -= amount * nodes;
}
