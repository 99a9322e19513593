import { MINUTE } from "../../../model/duration.js";
import type { Shortage } from "../../cloud.js";
import type { Shape } from "../types/shape.js";
import { type FleetError, type Target, targetsMeant } from "./order.js";

export const SHORTAGE_MS = 3 * MINUTE;
export const SUBNET_FULL = "InsufficientFreeAddressesInSubnet";

const SOLD_OUT: ReadonlySet<string> = new Set([
  "InsufficientInstanceCapacity",
  "UnfulfillableCapacity",
  "Unsupported",
  "MaxFleetCountExceeded",
  "ReservationCapacityExceeded",
]);

/** What a fleet's errors set aside. No other error means a lack of capacity. */
export function shortagesOf(
  errors: readonly FleetError[],
  targets: readonly Target[],
  shapes: readonly Shape[],
): Shortage[] {
  const shortages = errors.flatMap(({ code, message: reason, instanceType, subnetId }) =>
    targetsMeant(targets, instanceType, subnetId).flatMap((target) => {
      const scope = scopeOf(code, target, shapes);
      return scope ? { ...scope, forMs: SHORTAGE_MS, reason } : [];
    }),
  );
  return [...new Map(shortages.map((shortage) => [JSON.stringify({ ...shortage, reason: "" }), shortage])).values()];
}

/** A smaller node, with fewer pods, may still find room. */
export function lackOfAddresses(zone: string, addresses: number, shape: Shape, shapes: readonly Shape[]): Shortage {
  const instanceTypes = shapes.filter(({ cpus }) => cpus >= shape.cpus).map(({ name }) => name);
  return {
    zone,
    instanceTypes,
    forMs: SHORTAGE_MS,
    reason: `${SUBNET_FULL}: no subnet in ${zone} has ${addresses} free addresses`,
  };
}

function scopeOf(code: string, target: Target, shapes: readonly Shape[]): Partial<Shortage> | undefined {
  const { shape, subnet, capacityType, reservation } = target;
  const onSameQuota = (leastCpus: number): string[] =>
    shapes.filter((other) => quotaOf(other) === quotaOf(shape) && other.cpus >= leastCpus).map(({ name }) => name);
  if (code === "AuthFailure.ServiceLinkedRoleCreationNotPermitted") return { capacityType: "spot" };
  if (code === "MaxSpotInstanceCountExceeded") return { capacityType, instanceTypes: onSameQuota(0) };
  if (code === "VcpuLimitExceeded") return { capacityType, instanceTypes: onSameQuota(shape.cpus) };
  if (!SOLD_OUT.has(code)) return undefined;
  return { instanceTypes: [shape.name], zone: subnet.zone, capacityType, stockId: reservation?.id };
}

/** EC2's vCPU quotas are for a whole region, with one for each of these classes and one for all the standard families. */
function quotaOf({ name }: Shape): string {
  const prefix = /^(dl|f|g|hpc|inf|p|trn|u|vt|x)/.exec(name)?.[0] ?? "standard";
  return prefix === "vt" ? "g" : prefix;
}
