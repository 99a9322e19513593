import { addTo } from "../counts.js";
import type { Item, ItemCap } from "../pack/packing.js";
import type { Host } from "../place/layout.js";
import type { Variant } from "../problem/classes.js";
import { volumeKey } from "../problem/dimensions.js";
import type { Problem } from "../problem/problem.js";
import { PER_NODE, type Rule } from "../problem/rule.js";

/** Pods that move as one: a single pod, or those of one node that need each other or share a volume. */
export type Parcel = readonly (readonly [variant: Variant, pods: number])[];

function isHostJoin({ kind, tally }: Rule): boolean {
  return kind === "join" && tally.axis === PER_NODE;
}

/** The pods of a host that must stay together. */
export function inseparable({ pods }: Host): Parcel {
  const joined = [...pods.keys()].flatMap(({ rules }) => rules.filter(isHostJoin)).map(({ tally }) => tally);
  return [...pods].filter(
    ([{ of, rules }]) =>
      of.sharedVolumes.length > 0 ||
      (joined.length > 0 && (rules.some(isHostJoin) || of.tallies.some((tally) => joined.includes(tally)))),
  );
}

/** Without the shared volumes that are `attached` already. */
export function sizeOf({ dimensions }: Problem, parcel: Parcel, attached?: ReadonlySet<string>): Float64Array {
  const size = new Float64Array(dimensions.count);
  for (const [{ of }, pods] of parcel) for (let at = 0; at < size.length; at++) size[at]! += pods * of.size[at]!;
  const volumes = new Map(parcel.flatMap(([{ of }]) => of.sharedVolumes.map((it) => [volumeKey(it), it] as const)));
  for (const [key, { driver }] of volumes) if (!attached?.has(key)) size[dimensions.ofDriver(driver)]!++;
  return size;
}

/** What the parcel adds to a node's tallies, and the caps that it needs them to keep. */
export function hostRulesOf(parcel: Parcel): Pick<Item, "counts" | "caps"> {
  const amounts = new Map<number, number>();
  for (const [{ of }, pods] of parcel)
    for (const { id, axis } of of.tallies) if (axis === PER_NODE) addTo(amounts, id, pods);
  const caps = [...new Set(parcel.flatMap(([{ rules }]) => rules))].flatMap((rule): ItemCap[] => {
    if (rule.kind !== "cap") return [];
    const own = amounts.get(rule.tally.id) ?? 0;
    const guard = rule.guard?.id ?? -1;
    // Pods that gave up a preference may have taken the parcel over that cap.
    return [{ tally: rule.tally.id, limit: guard < 0 ? Math.max(rule.limit, own) : rule.limit, own, guard }];
  });
  return { counts: [...amounts].map(([tally, amount]) => ({ tally, amount })), caps };
}
