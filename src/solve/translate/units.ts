import { addTo } from "../../model/group-by.js";
import type { Item, ItemCap } from "../pack/packing.js";
import type { PlanHost } from "../place/assignment.js";
import type { ClassVariant } from "../problem/classes.js";
import { type Constraint, PER_NODE } from "../problem/constraint.js";
import { type DeviceLoad, plusLoad } from "../problem/device-room.js";
import { volumeKey } from "../problem/dimensions.js";
import type { Problem } from "../problem/problem.js";

/** Pods that move as one: a single pod, or those of one node that need each other or share a volume. */
export type PackingUnit = readonly (readonly [variant: ClassVariant, pods: number])[];

function isHostJoin({ kind, counter }: Constraint): boolean {
  return kind === "join" && counter.axis === PER_NODE;
}

/** The pods of a host that must stay together. */
export function inseparable({ pods }: PlanHost): PackingUnit {
  const joined = [...pods.keys()].flatMap(({ rules }) => rules.filter(isHostJoin)).map(({ counter }) => counter);
  return [...pods].filter(
    ([{ of, rules }]) =>
      of.sharedVolumes.length > 0 ||
      (joined.length > 0 && (rules.some(isHostJoin) || of.counters.some((counter) => joined.includes(counter)))),
  );
}

/** The unit's size by dimension, without the shared volumes that are `attached` already. */
export function sizeOf({ dimensions }: Problem, unit: PackingUnit, attached?: ReadonlySet<string>): Float64Array {
  const { of: first } = unit[0]![0];
  if (unit.length === 1 && unit[0]![1] === 1 && first.sharedVolumes.length === 0) return first.size;
  const size = new Float64Array(dimensions.count);
  for (const [{ of }, pods] of unit) for (let at = 0; at < size.length; at++) size[at]! += pods * of.size[at]!;
  const volumes = new Map(unit.flatMap(([{ of }]) => of.sharedVolumes.map((it) => [volumeKey(it), it] as const)));
  for (const [key, { driver }] of volumes) if (!attached?.has(key)) size[dimensions.ofDriver(driver)]!++;
  return size;
}

export function devicesOf(unit: PackingUnit): DeviceLoad | undefined {
  return unit.reduce<DeviceLoad | undefined>((load, [{ of }, pods]) => plusLoad(load, of.devices, pods), undefined);
}

/** What the unit adds to a node's counters, and the caps that it needs those counters to keep. */
export function hostRulesOf(unit: PackingUnit): Pick<Item, "counts" | "caps"> {
  const amounts = new Map<number, number>();
  for (const [{ of }, pods] of unit)
    for (const { id, axis } of of.counters) if (axis === PER_NODE) addTo(amounts, id, pods);
  const caps = new Map<Constraint, ItemCap>();
  for (const [{ rules }] of unit)
    for (const rule of rules) {
      if (rule.kind !== "cap") continue;
      const { counter, limit, guard } = rule;
      caps.set(rule, { counter: counter.id, limit, own: amounts.get(counter.id) ?? 0, guard: guard?.id ?? -1 });
    }
  return { counts: Array.from(amounts, ([counter, amount]) => ({ counter, amount })), caps: [...caps.values()] };
}
