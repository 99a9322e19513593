/**
 * Usage that is paid for whether it runs or not: Reserved Instances, Azure's reservations, and savings plans. They are
 * applied as the clouds apply them to each hour's on-demand usage.
 */
import { familyOf } from "./instance-type.js";

/** A number of instances. It covers other sizes of their family in proportion, if it is `flexible`. */
export interface Reservation {
  readonly kind: "reservation";
  readonly name: string;
  readonly instanceType: string;
  /** The cluster's share, so it may be a fraction. */
  readonly count: number;
  readonly os: string;
  readonly zone?: string;
  readonly flexible: boolean;
  readonly expiresAt?: number;
}

/** An hourly sum that buys usage at a discount. */
export interface SavingsPlan {
  readonly kind: "savings-plan";
  readonly name: string;
  /** The cluster's share. */
  readonly perHour: number;
  /** Set if it covers one family alone. */
  readonly family?: string;
  /** Off the on-demand price, for what `discounts` doesn't name. */
  readonly discountPercent: number;
  /** Percentages by instance type or family. */
  readonly discounts: Readonly<Record<string, number>>;
  readonly expiresAt?: number;
}

export type Commitment = Reservation | SavingsPlan;

/** An on-demand instance. */
export interface OnDemandUsage {
  readonly instanceType: string;
  readonly zone?: string;
  readonly os?: string;
  readonly pricePerHour: number;
}

export interface Coverage {
  /** The on-demand price of the usage that the commitments cover. */
  readonly coveredPerHour: number;
  /** What is left of each commitment, in their order, and in the units of `amountCommitted`. */
  readonly unused: readonly number[];
}

export function inForce(commitments: readonly Commitment[], now: number): Commitment[] {
  return commitments.filter(({ expiresAt = Infinity }) => now < expiresAt);
}

/** A reservation's instances, or a plan's hourly sum. */
export function amountCommitted(commitment: Commitment): number {
  return commitment.kind === "reservation" ? commitment.count : commitment.perHour;
}

/** Whether it covers every on-demand instance, and so favours no type over another. */
export function coversAnyType(commitment: Commitment): boolean {
  return commitment.kind === "savings-plan" && commitment.family === undefined;
}

/** How much of the commitment it takes to cover the instance. Undefined if the commitment doesn't apply to it. */
export function drawOn(commitment: Commitment, usage: OnDemandUsage): number | undefined {
  const { instanceType, zone, os = "linux", pricePerHour } = usage;
  if (commitment.kind === "savings-plan") {
    const applies = commitment.family === undefined || commitment.family === familyOf(instanceType);
    return applies ? pricePerHour * (1 - discountOf(commitment, instanceType) / 100) : undefined;
  }
  if (commitment.os !== os || (commitment.zone ?? zone) !== zone) return undefined;
  if (commitment.instanceType === instanceType) return 1;
  if (!commitment.flexible || familyOf(commitment.instanceType) !== familyOf(instanceType)) return undefined;
  return sizeOf(instanceType) / sizeOf(commitment.instanceType) || undefined;
}

/**
 * Reservations apply first, the narrowest first, each to the smallest instances first. Then come the plans for one
 * family, and then the others, each to the usage with the largest discount first, and of equals to the cheapest.
 */
export function applyCommitments(commitments: readonly Commitment[], usages: readonly OnDemandUsage[]): Coverage {
  const uncovered = usages.map(() => 1);
  const unused = commitments.map(amountCommitted);
  let coveredPerHour = 0;
  for (const [at, commitment] of [...commitments.entries()].sort(([, a], [, b]) => rankOf(a) - rankOf(b))) {
    const eligible = usages.flatMap((usage, index) => {
      const draw = drawOn(commitment, usage);
      const discount = commitment.kind === "savings-plan" ? discountOf(commitment, usage.instanceType) : 0;
      return draw ? { index, draw, discount, price: usage.pricePerHour } : [];
    });
    for (const { index, draw, price } of eligible.sort((a, b) => b.discount - a.discount || a.draw - b.draw)) {
      const [open = 0, left = 0] = [uncovered[index], unused[at]];
      const share = Math.min(open, left / draw);
      uncovered[index] = open - share;
      unused[at] = Math.max(left - share * draw, 0);
      coveredPerHour += share * price;
    }
  }
  return { coveredPerHour, unused };
}

function rankOf(commitment: Commitment): number {
  if (commitment.kind === "savings-plan") return coversAnyType(commitment) ? 4 : 3;
  return commitment.zone === undefined ? 1 + Number(commitment.flexible) : 0;
}

function discountOf({ discounts, discountPercent }: SavingsPlan, instanceType: string): number {
  const key = [instanceType, familyOf(instanceType)].find((name) => Object.hasOwn(discounts, name));
  return key === undefined ? discountPercent : (discounts[key] ?? 0);
}

/** EC2's normalisation factors. */
const NAMED_SIZES: ReadonlyMap<string, number> = new Map(
  Object.entries({ nano: 0.25, micro: 0.5, small: 1, medium: 2, large: 4, xlarge: 8 }),
);

/** A type's size within its family. It is NaN where the name doesn't tell, as for bare metal. */
function sizeOf(instanceType: string): number {
  const [, times, size = ""] = /\.(\d*)([a-z]+)$/.exec(instanceType) ?? [];
  const named = NAMED_SIZES.get(size);
  return named ? named * Number(times || 1) : Number(/^Standard_[A-Z]+(\d+)/.exec(instanceType)?.[1]);
}
