import { HOUR, MINUTE } from "../../../model/duration.js";
import type { Purchase } from "../../../model/plan.js";
import type { Shortage } from "../../cloud.js";
import type { AzureError } from "../errors.js";
import { zoneNumber } from "../names.js";
import type { Sku } from "../types/sku.js";

type Tried = Pick<Purchase, "instanceType" | "zone" | "capacityType">;

/** `scope` is every zone if a zone was tried, and else the regional offering. */
interface Rule {
  readonly where: "zone" | "scope";
  readonly bothCapacityTypes?: boolean;
  readonly onDemandMs?: number;
}

/** A size that Azure refuses outright stays refused. This is about until the list of SKUs has been read twice. */
const REFUSED_MS = 23 * HOUR;

const RULES: ReadonlyMap<string, Rule> = new Map([
  ["SkuNotAvailable", { where: "scope", onDemandMs: REFUSED_MS }],
  ["ZonalAllocationFailed", { where: "zone", bothCapacityTypes: true }],
  ["AllocationFailed", { where: "scope", bothCapacityTypes: true }],
  ["OverconstrainedZonalAllocationRequest", { where: "zone" }],
  ["OverconstrainedAllocationRequest", { where: "scope" }],
]);

/** What a failed launch says is sold out. Undefined if the failure is not for want of capacity. */
export function shortagesOf(error: AzureError, tried: Tried, skus: readonly Sku[]): Shortage[] | undefined {
  const { code, message: reason } = error;
  const { instanceType, capacityType } = tried;
  const sku = skus.find(({ name }) => name === instanceType);
  const family = skus.filter(({ quotaFamily }) => quotaFamily === sku?.quotaFamily);
  const from = (cpus = sku?.cpus ?? 0): string[] => [
    ...new Set([instanceType, ...family.filter((other) => other.cpus >= cpus).map(({ name }) => name)]),
  ];

  if (
    code === "VMSizeNotSupported" ||
    (code === "BadRequest" && reason.includes("is not supported for subscription"))
  ) {
    return [{ instanceTypes: [instanceType], forMs: REFUSED_MS, reason }];
  }
  if (code === "OperationNotAllowed" || code === "QuotaExceeded") {
    if (reason.includes("LowPriorityCores")) return [{ capacityType: "spot", forMs: HOUR, reason }];
    if (reason.includes("Total Regional Cores quota")) return [];
    if (!reason.includes("Family Cores quota")) return undefined;
    const [limit, used] = [/Current Limit: (\d+)/, /Current Usage: (\d+)/].map((each) =>
      Number(each.exec(reason)?.[1]),
    );
    const free = Number(limit) - Number(used);
    const instanceTypes = free < (sku?.cpus ?? 0) ? from(free + 1) : from();
    return [{ instanceTypes, capacityType, forMs: limit === 0 ? HOUR : 10 * MINUTE, reason }];
  }
  const rule = RULES.get(code);
  if (!rule) return undefined;
  return (rule.where === "zone" ? [tried.zone] : scopeOf(tried.zone, family)).map((zone) => ({
    instanceTypes: from(),
    zone,
    capacityType: rule.bothCapacityTypes ? undefined : capacityType,
    forMs: (capacityType === "on-demand" && rule.onDemandMs) || HOUR,
    reason,
  }));
}

function scopeOf(tried: string, family: readonly Sku[]): string[] {
  const number = zoneNumber(tried);
  if (number === undefined) return [tried];
  const numbers = family.flatMap(({ sites }) => sites.flatMap(({ zone }) => zone ?? []));
  return [...new Set([number, ...numbers])].sort().map((zone) => tried.slice(0, -number.length) + zone);
}
