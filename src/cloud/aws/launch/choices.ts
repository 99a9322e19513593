import type { Purchase } from "../../../model/plan.js";
import type { Shape } from "../types/shape.js";

/** A fleet takes 300 overrides, and each new pod count needs a launch template. */
const MAX_ALTERNATIVES = 60;

/**
 * The alternatives that are worth asking for. Bare metal and accelerators stand in for an ordinary type only as the
 * last resort, and spot only while it is cheaper than on-demand.
 */
export function worthTrying(
  [planned, ...all]: readonly Purchase[],
  shapeOf: (name: string) => Shape | undefined,
): Purchase[] {
  const isSpecial = ({ instanceType }: Purchase): boolean =>
    instanceType.includes("metal") || Boolean(shapeOf(instanceType)?.devices.length);
  const ordinary = all.filter((choice) => !isSpecial(choice));
  const alternatives = (planned && isSpecial(planned)) || ordinary.length === 0 ? all : ordinary;
  const onDemand = alternatives.filter(({ capacityType }) => capacityType === "on-demand");
  const ceiling = Math.min(...onDemand.map(({ pricePerHour }) => pricePerHour));
  return alternatives.filter(({ capacityType, pricePerHour }) => capacityType !== "spot" || pricePerHour <= ceiling);
}

/** Those that one fleet can hold beside the first, since it buys in one way and from one reservation. */
export function nextRound(choices: readonly Purchase[]): Purchase[] {
  const [first] = choices;
  const alike = choices.filter(
    ({ capacityType, stockId }) => capacityType === first?.capacityType && stockId === first.stockId,
  );
  return alike.slice(0, MAX_ALTERNATIVES);
}
