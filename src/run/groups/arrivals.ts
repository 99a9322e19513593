/** Follows each instance's Node until it is usable, and learns from it. */

import { isDeepStrictEqual } from "node:util";
import type { NodeRecord } from "../../api/node/record.js";
import { formatDuration } from "../../model/duration.js";
import { isReady } from "../../model/node.js";
import { belongsToNode } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { editNode } from "../edit.js";
import { type LoopDeps, workOn } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import { hold } from "../steering/marks.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { bootedAt, whyNotUsable } from "./describe.js";
import { failScaleUp } from "./failures.js";
import type { GroupSlot, GroupState } from "./group-state.js";
import type { Groups, SlotInGroup } from "./groups.js";
import { learn } from "./observed-template.js";

interface GroupArrivalsDeps extends LoopDeps, Uses<"kube" | "events"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly groups: Groups;
}

/** Updates each slot's state from its Node. It writes nothing to the cluster or the cloud. */
export function followArrivals(
  deps: Pick<GroupArrivalsDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  groupState: GroupState,
): void {
  const pool = deps.groups.poolOf(groupState);
  const { groups, clock } = deps;
  const usable: NodeRecord[] = [];
  for (const slot of groupState.live()) {
    const node = groups.nodeOf(slot);
    if (node) groupState.hasJoined = true;
    const state = node
      ? stateOf(deps, { groupState, slot }, node, pool)
      : slot.state === "serving"
        ? "failed"
        : slot.state;
    if (state !== slot.state) groups.touch(groupState);
    if (state === "failed" && slot.state === "serving") slot.since = clock.now();
    slot.state = state;
    if (node && state === "serving" && isReady(node)) usable.push(node);
  }
  const unready = groupState.live().filter(({ state }) => state === "serving").length - usable.length;
  if (unready !== groupState.unready) groups.touch(groupState);
  groupState.unready = unready;
  const { template } = groupState.group;
  const observed = template && learn(groupState.observed, template, usable, clock.now(), groups.settings);
  if (isDeepStrictEqual(observed, groupState.observed)) return;
  groupState.observed = observed;
  groups.touch(groupState);
}

function stateOf(
  deps: Pick<GroupArrivalsDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  { groupState, slot }: SlotInGroup,
  node: NodeRecord,
  pool: Pool | undefined,
): GroupSlot["state"] {
  const { groups, cluster, clock } = deps;
  const { settings } = groups;
  if (slot.state === "serving") return "serving";
  const ageMs = clock.now() - bootedAt(slot, node);
  const lack = whyNotUsable(node, pool, ageMs, settings);
  if (lack && ageMs < settings.startupMs) return "coming";
  const isIdle = cluster.podsOn(node.metadata.name).every(({ pod }) => belongsToNode(pod));
  if (lack && slot.ordered && isIdle) {
    const message = `after ${formatDuration(settings.startupMs)}, the node ${node.metadata.name} ${lack}`;
    failScaleUp(deps, groupState, { code: "timeout", message });
  }
  return "serving";
}

/**
 * A group's node joins with no taint of ours. While it is not yet Ready there is time to begin its startup hold, so
 * that steering can lead its nominated pods to it.
 */
export function holdNewGroupNodes(
  deps: Pick<
    GroupArrivalsDeps,
    "kube" | "clock" | "log" | "signal" | "metrics" | "cluster" | "steering" | "loops" | "groups"
  >,
): Promise<void> {
  const { groups, cluster, steering, clock, signal } = deps;
  const gated = new WeakSet<GroupSlot>();
  const queue = workOn(deps, "group.arrivals", async (name) => {
    const slot = groups.findSlot(name)?.slot;
    if (slot?.state !== "coming" || gated.has(slot) || !steering.enabled || !cluster.isNominated(name))
      return undefined;
    await editNode(deps, name, (node) => (isReady(node) || node.unschedulable ? undefined : hold(node, clock.now())));
    gated.add(slot);
    return undefined;
  });
  cluster.nodes.subscribe((name, node) => node && !isReady(node) && queue.add(name));
  return queue.run(signal);
}
