import { memo } from "../../model/memo.js";
import type { Bin } from "../pack/packing.js";
import type { Loads } from "../pack/search.js";
import type { Fitting } from "../place/fitting.js";
import { type Host, Layout } from "../place/layout.js";
import type { Variant } from "../problem/classes.js";
import { PER_NODE } from "../problem/rule.js";
import type { Site } from "../problem/sites.js";
import type { Translation } from "./translation.js";

/** A node that is opened when its first pod comes. */
interface Slot {
  readonly site: Site;
  readonly fitting?: Fitting;
  host?: Host;
}

/** Pods that wait for the same thing, last first. */
type Queue = { readonly variant: Variant; readonly slot: Slot; pods: number }[];

/**
 * Makes a layout of the loads, by binding their pods in an order that the rules allow. A pod for which there is no
 * such order stays unplaced, as does one that `keeps` refuses.
 */
export function restore(
  { problem, shop, parcels }: Translation,
  { running, bought }: Loads,
  keeps: (variant: Variant, bin: Bin) => boolean = () => true,
): Layout {
  const layout = new Layout(problem);
  const groups = new Map<string, Map<Site, Queue>>([["", new Map()]]);
  const groupOf = new Map<Variant, Map<Site, Queue>>();
  for (const [index, { bin, items, amounts }] of [...running, ...bought].entries()) {
    const site = problem.sites.all[bin.site]!;
    const slot = bin.running ? { site, host: layout.running[index] } : { site, fitting: shop.fittingOf(bin) };
    for (const [at, { id }] of items.entries()) {
      for (const [variant, pods] of parcels[id]!) {
        const group = memo(groupOf, variant, () => memo(groups, concernsOf(variant, layout), () => new Map()));
        if (keeps(variant, bin)) memo(group, site, () => []).push({ variant, slot, pods: pods * amounts[at]! });
      }
    }
  }
  let waiting = [...groups.values()].map((group) => [...group.values()].map((queue) => queue.reverse()));
  for (let moved = true; moved; ) {
    waiting = waiting.filter((queues) => queues.some((queue) => queue.length > 0));
    moved = waiting.filter((queues) => drain(layout, queues)).length > 0;
  }
  return layout;
}

/** Equal for pods that the same placements let in. */
function concernsOf({ of }: Variant, { company }: Layout): string {
  const rules = of.required.rules.filter(({ kind }) => kind !== "cap").map(({ id }) => `r${id}`);
  const tallies = of.tallies.filter((tally) => tally.axis !== PER_NODE || company.has(tally)).map(({ id }) => id);
  return [...rules, ...tallies].join();
}

/** Binds from each site's queue in turn until all are stuck. Whether it bound any. */
function drain(layout: Layout, queues: readonly Queue[]): boolean {
  let bound = 0;
  for (let before = -1; bound > before; ) {
    before = bound;
    for (const queue of queues) while (queue.length > 0 && bindNext(layout, queue)) bound++;
  }
  return bound > 0;
}

function bindNext(layout: Layout, queue: Queue): boolean {
  const entry = queue.at(-1)!;
  const { variant, slot } = entry;
  const { of } = variant;
  if (!layout.topology.admits(of, of.required.rules, slot.site, !slot.host)) return false;
  if (!layout.getsAlong(of, of.required.rules, slot.host?.counts ?? slot.site.daemons)) return false;
  slot.host ??= layout.open(slot.fitting!);
  const pods = of.tallies.length === 0 ? entry.pods : 1;
  layout.add(variant, slot.host, pods);
  entry.pods -= pods;
  if (entry.pods === 0) queue.pop();
  return true;
}
