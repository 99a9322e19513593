/** What the clouds share in reading an account's reservations and savings plans. */
import type { CommitmentsSpec } from "../api/commitments.js";
import type { Log } from "../host/log.js";
import { messageOf } from "../model/errors.js";
import { groupBy } from "../model/group-by.js";
import { familyOf } from "../model/instance-type.js";

type Listings = { readonly [Kind in keyof CommitmentsSpec]-?: () => Promise<CommitmentsSpec[Kind]> };

/** A role may read one kind and not the other. The kind that it can't read is left out, with a warning. */
export async function readCommitments(
  listings: Listings,
  isDenied: (error: unknown) => boolean,
  log: Log,
): Promise<CommitmentsSpec> {
  const denials: unknown[] = [];
  const skip = (error: unknown): undefined => {
    if (!isDenied(error) || denials.push(error) > 1) throw error;
    log.warn({ error: messageOf(error) }, "The file lacks what the role may not list");
    return undefined;
  };
  return {
    reservations: await listings.reservations().catch(skip),
    savingsPlans: await listings.savingsPlans().catch(skip),
  };
}

export interface SavingsPlanRate {
  readonly instanceType: string;
  /** Under the plan, and on demand. */
  readonly rate: number;
  readonly price: number;
}

/** The middle discount of each family, and of all. Undefined if the plan has a rate for no type. */
export function discountsOf(
  rates: readonly SavingsPlanRate[],
): { discountPercent: number; discounts: Record<string, number> } | undefined {
  const known = rates.filter(({ rate, price }) => rate > 0 && rate <= price);
  const middle = (some: readonly SavingsPlanRate[]): number => {
    const shares = some.map(({ rate, price }) => 1 - rate / price).sort((a, b) => a - b);
    return Math.round((shares[Math.floor(shares.length / 2)] ?? 0) * 1000) / 10;
  };
  const families = [...groupBy(known, ({ instanceType }) => familyOf(instanceType))];
  const discounts = Object.fromEntries(families.map(([family, own]) => [family, middle(own)]));
  return known.length > 0 ? { discountPercent: middle(known), discounts } : undefined;
}
