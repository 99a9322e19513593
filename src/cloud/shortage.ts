import type { Purchase } from "../model/plan.js";
import type { Shortage } from "./cloud.js";

/** Whether a shortage sets an offering aside. */
export function covers(
  { instanceTypes, zone, capacityType, stockId }: Shortage,
  ware: Omit<Purchase, "pricePerHour">,
): boolean {
  return (
    (instanceTypes?.includes(ware.instanceType) ?? true) &&
    (zone ?? ware.zone) === ware.zone &&
    (capacityType ?? ware.capacityType) === ware.capacityType &&
    (stockId ?? ware.stockId) === ware.stockId
  );
}
