import { addTo } from "../counts.js";
import type { Layout } from "./layout.js";

/** Negative if `a` leaves out fewer pods, those of higher priority first. */
export function compareUnplaced(a: Layout, b: Layout): number {
  const excess = new Map<number, number>();
  for (const { id, priority } of a.problem.classes) addTo(excess, priority, a.unplaced[id]! - b.unplaced[id]!);
  const [first] = [...excess].filter(([, pods]) => pods !== 0).sort(([one], [other]) => other - one);
  return first?.[1] ?? 0;
}

/** Negative if `a` better meets the aims that come before price: pods placed, running nodes, weights, preferences. */
export function compareAims(a: Layout, b: Layout): number {
  const [one, other] = [concessions(a), concessions(b)];
  return compareUnplaced(a, b) || one.launched - other.launched || one.tiers - other.tiers || one.regret - other.regret;
}

/** Summed over the pods. */
function concessions(layout: Layout): { launched: number; tiers: number; regret: number } {
  const total = { launched: 0, tiers: 0, regret: 0 };
  for (const host of [...layout.running, ...layout.launched]) {
    for (const [{ regret }, pods] of host.pods) {
      total.regret += regret * pods;
      if (host.vacancy) continue;
      total.launched += pods;
      total.tiers += host.line.tier * pods;
    }
  }
  return total;
}
