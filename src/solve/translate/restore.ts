import { memo } from "../../model/memo.js";
import type { LoadContents } from "../pack/load.js";
import type { Bin } from "../pack/packing.js";
import type { Loads } from "../pack/search.js";
import { Assignment, type PlanHost } from "../place/assignment.js";
import type { LaunchChoice } from "../place/launch-choice.js";
import type { ClassVariant } from "../problem/classes.js";
import { PER_NODE } from "../problem/constraint.js";
import { type DeviceLoad, plusLoad } from "../problem/device-room.js";
import type { Problem } from "../problem/problem.js";
import type { TopologySite } from "../problem/sites.js";
import type { Translation } from "./translation.js";

/** A node that is opened when its first pod comes. */
interface PendingHost {
  readonly site: TopologySite;
  readonly launch?: LaunchChoice;
  host?: PlanHost;
}

/** Pods whose binding waits on the same counters. The next to bind is the last. */
type BindQueue = { readonly variant: ClassVariant; readonly slot: PendingHost; pods: number }[];

/**
 * Makes an assignment of the loads, by binding their pods in an order that the rules allow. A pod for which there is no
 * such order stays unplaced, as does one that `keeps` refuses.
 */
export function restore(
  { problem, binTypes, units }: Translation,
  { running, bought }: Loads<LoadContents>,
  keeps: (variant: ClassVariant, bin: Bin) => boolean = () => true,
): Assignment {
  const assignment = new Assignment(problem);
  const groups = new Map<string, Map<TopologySite, BindQueue>>([["", new Map()]]);
  const groupOf = new Map<ClassVariant, Map<TopologySite, BindQueue>>();
  for (const [index, { bin, items, amounts }] of [...running, ...bought].entries()) {
    const site = problem.sites.all[bin.site]!;
    const slot = bin.running ? { site, host: assignment.running[index] } : { site, launch: binTypes.launchOf(bin) };
    // The search for an order of binding is short, so it can miss one for a load that is part of one that fits.
    if (problem.devices && !holdsDevices(problem, slot.launch, { bin, items, amounts })) continue;
    for (const [at, { id }] of items.entries()) {
      for (const [variant, pods] of units[id]!) {
        const group = memo(groupOf, variant, () => memo(groups, orderingKeyOf(variant, assignment), () => new Map()));
        if (keeps(variant, bin)) memo(group, site, () => []).push({ variant, slot, pods: pods * amounts[at]! });
      }
    }
  }
  let waiting = [...groups.values()].map((group) => [...group.values()].map((queue) => queue.reverse()));
  for (let moved = true; moved; ) {
    waiting = waiting.filter((queues) => queues.some((queue) => queue.length > 0));
    moved = waiting.filter((queues) => drain(assignment, queues)).length > 0;
  }
  return assignment;
}

function holdsDevices(
  { devices }: Problem,
  launch: LaunchChoice | undefined,
  { bin, items, amounts }: LoadContents,
): boolean {
  const load = items.reduce<DeviceLoad | undefined>(
    (sum, item, at) => plusLoad(sum, item.devices, amounts[at]),
    undefined,
  );
  const rooms = [bin.devices, ...(launch?.extraOptions ?? []).map((option) => devices!.ofOption(option))];
  return !load || rooms.every((room) => room?.holds(load));
}

/** A key that is equal for pods whose binding waits on the same counters. */
function orderingKeyOf({ of }: ClassVariant, { affinityHosts }: Assignment): string {
  const rules = of.required.rules.filter(({ kind }) => kind !== "cap").map(({ id }) => `r${id}`);
  const counters = of.counters
    .filter((counter) => counter.axis !== PER_NODE || affinityHosts.has(counter))
    .map(({ id }) => id);
  return [...rules, ...counters].join();
}

/** Binds from each site's queue in turn until all are stuck, and says whether it bound any. */
function drain(assignment: Assignment, queues: readonly BindQueue[]): boolean {
  let bound = 0;
  for (let before = -1; bound > before; ) {
    before = bound;
    for (const queue of queues) while (queue.length > 0 && bindNext(assignment, queue)) bound++;
  }
  return bound > 0;
}

function bindNext(assignment: Assignment, queue: BindQueue): boolean {
  const entry = queue.at(-1)!;
  const { variant, slot } = entry;
  const { of } = variant;
  if (!assignment.topology.admits(of, of.required.rules, slot.site, !slot.host)) return false;
  if (!assignment.passesHostRules(of, of.required.rules, slot.host?.counts ?? slot.site.daemons)) return false;
  slot.host ??= assignment.open(slot.launch!);
  const pods = of.counters.length === 0 ? entry.pods : 1;
  assignment.add(variant, slot.host, pods);
  entry.pods -= pods;
  if (entry.pods === 0) queue.pop();
  return true;
}
