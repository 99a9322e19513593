/** The account's active Reserved Instances and Savings Plans that can cover the region's instances. */
import { DescribeReservedInstancesCommand } from "@aws-sdk/client-ec2";
import {
  DescribeSavingsPlanRatesCommand,
  DescribeSavingsPlansCommand,
  type SavingsPlanRateFilter,
  SavingsplansClient,
} from "@aws-sdk/client-savingsplans";
import type { CommitmentsSpec } from "../../api/commitments.js";
import { allPages } from "../calls.js";
import { discountsOf, readCommitments } from "../commitments.js";
import type { CloudConnection } from "../provider.js";
import { AwsApi, type AwsClientOverrides } from "./api.js";
import { isDenied } from "./errors.js";
import { LivePrices } from "./types/live-prices.js";

/** The other platforms, such as Red Hat's, cover no node. */
const SYSTEMS: Readonly<Record<string, "linux" | "windows">> = { "Linux/UNIX": "linux", Windows: "windows" };

export async function awsCommitments(
  connection: CloudConnection,
  overrides?: AwsClientOverrides,
): Promise<CommitmentsSpec> {
  const api = await AwsApi.connect(connection, overrides);
  const listings = { reservations: () => reservationsOf(api), savingsPlans: () => savingsPlansOf(api) };
  return readCommitments(listings, isDenied, connection.log);
}

async function reservationsOf({ ec2 }: AwsApi): Promise<CommitmentsSpec["reservations"]> {
  const Filters = [{ Name: "state", Values: ["active"] }];
  const { ReservedInstances = [] } = await ec2.send(new DescribeReservedInstancesCommand({ Filters }));
  return ReservedInstances.flatMap((each) => {
    const { InstanceType: instanceType, InstanceCount: count, InstanceTenancy = "default" } = each;
    const os = SYSTEMS[each.ProductDescription?.replace(" (Amazon VPC)", "") ?? ""];
    if (!instanceType || !count || !os || InstanceTenancy !== "default") return [];
    const zone = each.Scope === "Availability Zone" ? each.AvailabilityZone : undefined;
    return { name: each.ReservedInstancesId, instanceType, count, zone, os, expires: each.End?.toISOString() };
  });
}

async function savingsPlansOf(api: AwsApi): Promise<CommitmentsSpec["savingsPlans"]> {
  const client = api.client(SavingsplansClient);
  const plans = await allPages(async (nextToken) => {
    const page = await client.send(new DescribeSavingsPlansCommand({ states: ["active"], nextToken }));
    return [page.savingsPlans, page.nextToken];
  });
  const usable = plans.filter(
    ({ savingsPlanType: type, region }) => type === "Compute" || (type === "EC2Instance" && region === api.region),
  );
  if (usable.length === 0) return [];
  const prices = await new LivePrices(api).get({});
  const filters: SavingsPlanRateFilter[] = [
    { name: "region", values: [api.region] },
    { name: "productType", values: ["EC2"] },
    { name: "productDescription", values: ["Linux/UNIX"] },
    { name: "tenancy", values: ["shared"] },
  ];
  const found: NonNullable<CommitmentsSpec["savingsPlans"]> = [];
  for (const { savingsPlanId, commitment, ec2InstanceFamily: family, end: expires } of usable) {
    const rows = await allPages(async (nextToken) => {
      const input = { savingsPlanId, filters, maxResults: 1000, nextToken };
      const page = await client.send(new DescribeSavingsPlanRatesCommand(input));
      return [page.searchResults, page.nextToken];
    });
    const rates = rows.map(({ rate, properties }) => {
      const instanceType = properties?.find(({ name }) => name === "instanceType")?.value ?? "";
      return { instanceType, rate: Number(rate), price: prices.onDemand(instanceType) ?? 0 };
    });
    const discounts = discountsOf(rates);
    if (!discounts) throw new Error(`the Savings Plan ${savingsPlanId} has no rate for a type with a known price`);
    found.push({ name: savingsPlanId, perHour: Number(commitment), family, expires, ...discounts });
  }
  return found;
}
