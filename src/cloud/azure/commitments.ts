/** The reservations and savings plans that can cover the subscription's VMs in the region. */
import type { CommitmentsSpec } from "../../api/commitments.js";
import { discountsOf, readCommitments } from "../commitments.js";
import type { CloudConnection } from "../provider.js";
import { type AzureAccount, type AzureClientOverrides, accountOf } from "./account.js";
import { isDenied } from "./errors.js";
import { readSettings } from "./settings.js";
import { retailRows } from "./types/retail-prices.js";

/** A reservation or a savings plan. */
interface Benefit {
  readonly location?: string;
  readonly sku?: { readonly name?: string };
  readonly properties: {
    readonly displayName?: string;
    readonly provisioningState?: string;
    readonly expiryDateTime?: string;
    readonly appliedScopeType?: string;
    readonly appliedScopes?: readonly string[];
    readonly appliedScopeProperties?: { readonly subscriptionId?: string; readonly resourceGroupId?: string };
    readonly reservedResourceType?: string;
    readonly quantity?: number;
    readonly instanceFlexibility?: string;
    readonly term?: string;
    readonly commitment?: { readonly amount?: number; readonly currencyCode?: string };
  };
}

export function azureCommitments(
  connection: CloudConnection,
  overrides?: AzureClientOverrides,
): Promise<CommitmentsSpec> {
  const account = accountOf(connection, readSettings(connection.settings, false), overrides);
  const listings = { reservations: () => reservationsOf(account), savingsPlans: () => savingsPlansOf(account) };
  return readCommitments(listings, isDenied, connection.log);
}

async function reservationsOf(account: AzureAccount): Promise<CommitmentsSpec["reservations"]> {
  const benefits = await benefitsOf(account, "Reservation_ListAll", "Microsoft.Capacity/reservations");
  return benefits.flatMap(({ location, sku, properties }) => {
    const { displayName: name, quantity: count, expiryDateTime: expires } = properties;
    const isOfVms = properties.reservedResourceType === "VirtualMachines" && location === account.settings.region;
    if (!isOfVms || !sku?.name || !count) return [];
    return { name, instanceType: sku.name, count, flexible: properties.instanceFlexibility === "On", expires };
  });
}

async function savingsPlansOf(account: AzureAccount): Promise<CommitmentsSpec["savingsPlans"]> {
  const { retail, settings, clock } = account;
  const benefits = await benefitsOf(account, "SavingsPlan_ListAll", "Microsoft.BillingBenefits/savingsPlans");
  const plans = benefits.filter(({ sku }) => sku?.name === "Compute_Savings_Plan");
  const rows = retail && plans.length > 0 ? await retailRows(retail, settings.region, clock.now()) : [];
  return plans.map(({ properties: { displayName: name, term, commitment, expiryDateTime: expires } }) => {
    if (commitment?.currencyCode !== "USD")
      throw new Error(`the savings plan ${name} is in ${commitment?.currencyCode}, and the prices are in dollars`);
    // The plan's term is like `P3Y`, and a price's like `3 Years`.
    const rates = rows.flatMap(({ armSkuName, retailPrice, savingsPlan }) =>
      savingsPlan
        .filter((each) => `P${Number.parseInt(each.term, 10)}Y` === term)
        .map((each) => ({ instanceType: armSkuName, rate: each.retailPrice, price: retailPrice })),
    );
    const discounts = discountsOf(rates);
    if (!discounts) throw new Error(`the Retail Prices API has no rates for the savings plan ${name}`);
    return { name, perHour: commitment.amount ?? 0, expires, ...discounts };
  });
}

/** Those in force, less the ones that are kept for another subscription. */
async function benefitsOf({ arm, subscription }: AzureAccount, operation: string, path: string): Promise<Benefit[]> {
  const all = await arm.list<Benefit>(operation, `/providers/${path}?api-version=2022-11-01`);
  return all.filter(
    ({ properties: { provisioningState, appliedScopeType, appliedScopes, appliedScopeProperties } }) => {
      const scopes = appliedScopes ?? [
        appliedScopeProperties?.subscriptionId ?? appliedScopeProperties?.resourceGroupId,
      ];
      const isOurs =
        appliedScopeType !== "Single" || scopes.some((scope) => scope?.toLowerCase().startsWith(subscription));
      return provisioningState === "Succeeded" && isOurs;
    },
  );
}
