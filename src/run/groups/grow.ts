/** Raises the desired sizes of groups. */
import { POD } from "../../kube/kinds.js";
import { messageOf } from "../../model/errors.js";
import { groupBy } from "../../model/group-by.js";
import type { PlannedNode } from "../../model/plan.js";
import { failScaleUp } from "./failures.js";
import type { GroupContext } from "./groups.js";
import { reread } from "./listing.js";
import { gpuLabels, tellStatus } from "./report.js";
import type { Roster, Seat } from "./roster.js";

/** Gives each node's key, or undefined where it was refused. */
export async function grow(
  context: GroupContext,
  nodes: readonly PlannedNode[],
  reason: string,
): Promise<(string | undefined)[]> {
  const { groups, log } = context;
  const keys = new Map<PlannedNode, string>();
  const growths = [...groupBy(nodes, ({ pool }) => pool)].map(async ([name, planned]) => {
    const roster = groups.rosters.get(name);
    await roster
      ?.change(async () => {
        const seats = await order(context, roster, planned.length);
        const sizes = `${roster.group.desired - seats.length}->${roster.group.desired}`;
        for (const [index, node] of planned.entries()) {
          const seat = seats[index];
          if (seat) keys.set(node, seatPods(context, roster, seat, node, sizes));
        }
        if (seats.length > 0) announce(context, roster, seats.length, reason);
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

export async function enforceMinimum(context: GroupContext, roster: Roster): Promise<void> {
  const lacking = roster.group.minSize - roster.group.desired;
  const pool = context.groups.poolOf(roster);
  if (lacking <= 0 || !pool || pool.blocked) return;
  await roster.change(async () => {
    const seats = await order(context, roster, lacking + roster.placeholders("failed").length);
    if (seats.length > 0) announce(context, roster, seats.length, "minimum");
  });
}

/** A request that could not be withdrawn still stands, so it is used again before the size is raised. */
async function order(context: GroupContext, roster: Roster, count: number): Promise<Seat[]> {
  const { groups, clock } = context;
  const planned = roster.group.desired;
  const { desired, maxSize } = await reread(context, roster);
  // Either the plan missed capacity that is on its way, or this reply is older than our last write.
  if (desired !== planned) return [];
  const standing = roster.placeholders("failed").slice(0, count);
  const before = new Set(roster.seats);
  const target = Math.min(Math.max(desired, roster.live().length) + count - standing.length, maxSize);
  const since = clock.now();
  if (target > Math.max(desired, roster.live().length) && !(await raise(context, roster, target))) return [];
  const seats = [...standing, ...roster.seats.filter((seat) => !before.has(seat))];
  for (const seat of seats) Object.assign(seat, { state: "coming", since, ordered: true });
  groups.touch(roster);
  return seats;
}

/** The call has no token. If its reply is lost the group is read, and if that fails too, the size counts as set. */
async function raise(context: GroupContext, roster: Roster, target: number): Promise<boolean> {
  const { groups, clock } = context;
  if (!context.leading()) return false;
  try {
    await groups.cloud.resize(roster.name, target);
  } catch (error) {
    const group = await groups.cloud.get(roster.name).catch(() => undefined);
    if (group && group.desired < target) {
      failScaleUp(context, roster, { code: "cloudProviderError", message: messageOf(error) });
      return false;
    }
  }
  roster.resized(target, clock.now());
  return true;
}

function seatPods(
  { cluster, steering, events }: GroupContext,
  { group }: Roster,
  seat: Seat,
  node: PlannedNode,
  sizes: string,
): string {
  seat.zone = node.zone;
  seat.wantedBy = node.pods;
  steering.assign(node.pods, seat.key);
  const message = `pod triggered scale-up: [{${group.name} ${sizes} (max: ${group.maxSize})}]`;
  for (const id of node.pods) {
    const { metadata: object, pod } = cluster.pods.get(id) ?? {};
    if (object && !pod?.nodeName)
      events.record({ kind: POD, object, type: "Normal", reason: "TriggeredScaleUp", message });
  }
  return seat.key;
}

function announce(context: GroupContext, roster: Roster, nodes: number, reason: string): void {
  const { groups, clock, log, metrics } = context;
  const { name, desired, maxSize } = roster.group;
  roster.last.add = clock.now();
  log.info({ group: name, nodes, desired, reason }, "scaled up a group");
  metrics.count("cluster_autoscaler_scaled_up_nodes_total", gpuLabels(groups.poolOf(roster)), nodes);
  const message = `Scale-up: group ${name} size set to ${desired} instead of ${desired - nodes} (max: ${maxSize})`;
  tellStatus(context, "Normal", "ScaledUpGroup", message);
}
