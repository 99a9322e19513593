import type { Purchase } from "../../../model/plan.js";
import type { Shape } from "../types/shape.js";

/** A fleet takes 300 overrides, and each new pod count needs a launch template. */
const MAX_ALTERNATIVES = 60;

/** Bare metal and accelerators. */
export function isSpecial(instanceType: string, shapes: readonly Shape[]): boolean {
  return instanceType.includes("metal") || Boolean(shapes.find(({ name }) => name === instanceType)?.devices.length);
}

/** Those that one fleet can hold beside the first, since it buys in one way and from one reservation. */
export function nextRound(choices: readonly Purchase[]): Purchase[] {
  const [first] = choices;
  const alike = choices.filter(
    ({ capacityType, stockId }) => capacityType === first?.capacityType && stockId === first.stockId,
  );
  return alike.slice(0, MAX_ALTERNATIVES);
}
