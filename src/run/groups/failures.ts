/** Gives up on the instances that don't come, and on those that never join. */
import type { LaunchFailure } from "../../cloud/groups.js";
import { formatDuration, MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { belongsToNode } from "../../model/pod.js";
import type { Cluster } from "../state/cluster.js";
import { joinedInstances } from "../state/uncached.js";
import type { Uses } from "../uses.js";
import type { GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";
import { endInstance } from "./listing.js";
import { gpuLabels, tellStatus } from "./report.js";

interface GroupFailuresDeps extends Uses<"kube" | "clock" | "log" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly groups: Groups;
}

/** The cloud's clock may be behind ours. */
const SKEW_MS = 2 * SECOND;
/** How far back to look for the failure of a request that another process made. */
const LOOK_BACK_MS = MINUTE;

export function failScaleUp(
  deps: Pick<GroupFailuresDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  groupState: GroupState,
  failure: LaunchFailure,
): void {
  const { groups, cluster, clock, log, metrics } = deps;
  const { code: reason, message } = failure;
  if (!groupState.backoff.cause) {
    log.warn({ group: groupState.name, error: message }, "a group failed to grow, and is set aside for a while");
    metrics.count("cluster_autoscaler_failed_scale_ups_total", { reason, ...gpuLabels(groups.poolOf(groupState)) });
    const event = reason === "timeout" ? "ScaleUpTimedOut" : "FailedToScaleUpGroup";
    tellStatus(deps, "Warning", event, `Scale-up failed for group ${groupState.name}: ${message}`);
  }
  groupState.backoff.fail(failure, clock.now(), groups.settings);
  groups.touch(groupState);
  cluster.wantPlan();
}

/** If the activities can't be read, the group may still deliver until its time is up. */
export async function checkLaunches(
  deps: Pick<GroupFailuresDeps, "clock" | "log" | "events" | "metrics" | "cluster" | "groups">,
  groupState: GroupState,
): Promise<void> {
  const { groups, clock, log } = deps;
  const { provisionMs } = groups.settings;
  const awaited = groupState.placeholders("coming");
  const since = Math.min(...awaited.map(({ since, ordered }) => since - (ordered ? SKEW_MS : LOOK_BACK_MS)));
  const failure =
    awaited.length > 0 &&
    (await groups.cloud.failureSince(groupState.name, since).catch((error) => {
      log.debug({ group: groupState.name, error: messageOf(error) }, "could not read a group's activities");
    }));
  const failed = groupState.live().filter((slot) => {
    if (slot.state !== "coming" || groups.nodeOf(slot)) return false;
    return (failure && !slot.instance && awaited.includes(slot)) || clock.now() >= slot.since + provisionMs;
  });
  if (failed.length === 0) return;
  for (const slot of failed) slot.state = "failed";
  const timeout = { code: "timeout", message: `no node registered within ${formatDuration(provisionMs)}` };
  failScaleUp(deps, groupState, failure || timeout);
}

/** A group may have been discovered by a copied tag, or from the wrong cluster. Its instances and requests are then another's. */
export function isOurs(groupState: GroupState): boolean {
  return groupState.hasJoined || groupState.live().every(({ ordered }) => ordered);
}

export async function removeUnregistered(deps: GroupFailuresDeps, groupState: GroupState): Promise<void> {
  const { groups, cluster, clock, metrics, log } = deps;
  const overdue = groupState
    .live()
    .filter(
      (slot) => slot.instance && slot.state === "failed" && clock.now() >= slot.since + groups.settings.provisionMs,
    );
  if (overdue.length === 0 || groupState.group.desired <= groupState.group.minSize) return;
  if (!isOurs(groupState)) {
    const message = `Instances of group ${groupState.name} have no Node, and are left running: none of the group's has joined this cluster, so they may be another's`;
    if (!groupState.isDoubted) log.warn({ group: groupState.name }, message);
    groupState.isDoubted = true;
    return tellStatus(deps, "Warning", "InstancesNotCollected", message);
  }
  // A busy Node that names no instance could be any of them.
  const isNameless = [...cluster.nodes.values()].some(
    ({ providerId, metadata }) => !providerId && cluster.podsOn(metadata.name).some(({ pod }) => !belongsToNode(pod)),
  );
  if (isNameless || cluster.problem) return;
  const joined = await joinedInstances(deps.kube);
  for (const slot of overdue) {
    const instance = slot.instance?.providerId;
    const isSafe = (): boolean => !joined.has(instance) && !groups.nodeOf(slot) && !cluster.problem;
    if (!(await endInstance(deps, groupState, slot, isSafe))) continue;
    log.info({ group: groupState.name, instance }, "ended an instance that has no Node");
    metrics.count("cluster_autoscaler_old_unregistered_nodes_removed_count", {});
    tellStatus(deps, "Normal", "DeleteUnregistered", `Removed unregistered node ${instance}`);
  }
}
