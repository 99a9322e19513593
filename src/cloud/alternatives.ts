import type { Purchase } from "../model/plan.js";

/**
 * A launch's alternatives that are worth asking for. Special types, such as bare metal and accelerators, stand in for
 * an ordinary one only as the last resort, and spot only while it is cheaper than on-demand.
 */
export function worthTrying(
  [planned, ...all]: readonly Purchase[],
  isSpecial: (instanceType: string) => boolean,
): Purchase[] {
  const ordinary = all.filter(({ instanceType }) => !isSpecial(instanceType));
  const alternatives = (planned && isSpecial(planned.instanceType)) || ordinary.length === 0 ? all : ordinary;
  const onDemand = alternatives.filter(({ capacityType }) => capacityType === "on-demand");
  const ceiling = Math.min(...onDemand.map(({ pricePerHour }) => pricePerHour));
  return alternatives.filter(({ capacityType, pricePerHour }) => capacityType !== "spot" || pricePerHour <= ceiling);
}
