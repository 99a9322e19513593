/** Raises the desired sizes of groups. */

import { POD } from "../../kube/kinds.js";
import { messageOf } from "../../model/errors.js";
import { groupBy } from "../../model/group-by.js";
import type { PlannedNode } from "../../model/plan.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { failScaleUp } from "./failures.js";
import type { GroupSlot, GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";
import { reread } from "./listing.js";
import { gpuLabels, tellStatus } from "./report.js";

interface GroupGrowDeps extends Uses<"clock" | "log" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly groups: Groups;
}

/** Gives each node's key, or undefined where it was refused. */
export async function grow(
  deps: GroupGrowDeps,
  nodes: readonly PlannedNode[],
  reason: string,
): Promise<(string | undefined)[]> {
  const { groups, log } = deps;
  const keys = new Map<PlannedNode, string>();
  const growths = [...groupBy(nodes, ({ pool }) => pool)].map(async ([name, planned]) => {
    const groupState = groups.groupStates.get(name);
    await groupState
      ?.change(async () => {
        const slots = await order(deps, groupState, planned.length);
        const sizes = `${groupState.group.desired - slots.length}->${groupState.group.desired}`;
        for (const [index, node] of planned.entries()) {
          const slot = slots[index];
          if (slot) keys.set(node, nominatePods(deps, groupState, slot, node, sizes));
        }
        if (slots.length > 0) announce(deps, groupState, slots.length, reason);
      })
      .catch((error) =>
        log.warn({ group: name, error: messageOf(error) }, "could not read a group, so it did not grow"),
      );
  });
  await Promise.all(growths);
  // The next round tries again for those that were refused.
  groups.touch();
  return nodes.map((node) => keys.get(node));
}

export async function enforceMinimum(
  deps: Pick<GroupGrowDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  groupState: GroupState,
): Promise<void> {
  const lacking = groupState.group.minSize - groupState.group.desired;
  const pool = deps.groups.poolOf(groupState);
  if (lacking <= 0 || !pool || pool.blocked) return;
  await groupState.change(async () => {
    const slots = await order(deps, groupState, lacking + groupState.placeholders("failed").length);
    if (slots.length > 0) announce(deps, groupState, slots.length, "minimum");
  });
}

/** A request that could not be withdrawn still stands, so it is used again before the size is raised. */
async function order(
  deps: Pick<GroupGrowDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  groupState: GroupState,
  count: number,
): Promise<GroupSlot[]> {
  const { groups, clock } = deps;
  const planned = groupState.group.desired;
  const { desired, maxSize } = await reread(deps, groupState);
  // Either the plan missed capacity that is on its way, or this reply is older than our last write.
  if (desired !== planned) return [];
  const standing = groupState.placeholders("failed").slice(0, count);
  const before = new Set(groupState.slots);
  const target = Math.min(Math.max(desired, groupState.live().length) + count - standing.length, maxSize);
  const since = clock.now();
  if (target > Math.max(desired, groupState.live().length) && !(await raise(deps, groupState, target))) return [];
  const slots = [...standing, ...groupState.slots.filter((slot) => !before.has(slot))];
  for (const slot of slots) Object.assign(slot, { state: "coming", since, ordered: true });
  groups.touch(groupState);
  return slots;
}

/** The call has no token. If its reply is lost the group is read, and if that fails too, the size counts as set. */
async function raise(
  deps: Pick<GroupGrowDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  groupState: GroupState,
  target: number,
): Promise<boolean> {
  const { groups, clock } = deps;
  try {
    await groups.cloud.resize(groupState.name, target);
  } catch (error) {
    const group = await groups.cloud.get(groupState.name).catch(() => undefined);
    if (group && group.desired < target) {
      failScaleUp(deps, groupState, { code: "cloudProviderError", message: messageOf(error) });
      return false;
    }
  }
  groupState.resized(target, clock.now());
  return true;
}

function nominatePods(
  { cluster, steering, events }: GroupGrowDeps,
  { group }: GroupState,
  slot: GroupSlot,
  node: PlannedNode,
  sizes: string,
): string {
  slot.zone = node.zone;
  slot.wantedBy = node.pods;
  steering.assign(node.pods, slot.key);
  const message = `pod triggered scale-up: [{${group.name} ${sizes} (max: ${group.maxSize})}]`;
  for (const id of node.pods) {
    const { metadata: object, pod } = cluster.pods.get(id) ?? {};
    if (object && !pod?.nodeName)
      events.record({ kind: POD, object, type: "Normal", reason: "TriggeredScaleUp", message });
  }
  return slot.key;
}

function announce(
  deps: Pick<GroupGrowDeps, "clock" | "log" | "events" | "metrics" | "groups">,
  groupState: GroupState,
  nodes: number,
  reason: string,
): void {
  const { groups, clock, log, metrics } = deps;
  const { name, desired, maxSize } = groupState.group;
  groupState.last.add = clock.now();
  log.info({ group: name, nodes, desired, reason }, "scaled up a group");
  metrics.count("cluster_autoscaler_scaled_up_nodes_total", gpuLabels(groups.poolOf(groupState)), nodes);
  const message = `Scale-up: group ${name} size set to ${desired} instead of ${desired - nodes} (max: ${maxSize})`;
  tellStatus(deps, "Normal", "ScaledUpGroup", message);
}
