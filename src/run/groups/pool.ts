import { groupPool } from "../../cloud/group-pool.js";
import { liveInstances } from "../../cloud/groups.js";
import type { Pool } from "../../model/pool.js";
import { withGpuType } from "./describe.js";
import type { Groups } from "./groups.js";
import { countNodes, isHealthy } from "./health.js";
import { taught } from "./lesson.js";
import type { Roster } from "./roster.js";

/** The group as plans may use it now. Undefined while its nodes are unknown. */
export function poolOf(groups: Groups, roster: Roster): Pool | undefined {
  const { settings } = groups;
  const { group, lesson, backoff } = roster;
  if (!group.template) return undefined;
  const pool = groupPool(group, taught(group.template, lesson), settings.scaleDown);
  const reachable = reachableZones(roster, pool.instanceTypes[0]?.offerings.map(({ zone }) => zone) ?? []);
  const instanceTypes = pool.instanceTypes.map((type) => ({
    ...type,
    capacity: withGpuType(type.capacity, type.labels),
    offerings: type.offerings.map((offering) => ({ ...offering, available: reachable.includes(offering.zone) })),
  }));
  const live = roster.live();
  const lost = live.filter((seat) => seat.instance && seat.state !== "coming" && !groups.nodeOf(seat)).length;
  // Budgets count an unready node as disrupted, and Cluster Autoscaler's parallelism doesn't.
  const { unready } = roster;
  const budgets = [
    { nodes: String(settings.parallelism + unready) },
    { nodes: String(settings.drainParallelism + unready), reasons: ["Underutilized" as const] },
  ];
  const unwell = isHealthy(countNodes(groups, roster), settings) ? undefined : "too many of its nodes are unready";
  return {
    ...pool,
    instanceTypes,
    limits: { nodes: Math.max(group.maxSize - lost, 0) },
    disruption: { ...pool.disruption, budgets },
    group: pool.group && {
      ...pool.group,
      consolidates: settings.consolidates,
      priority: groups.priorityOf(group.name),
    },
    blocked:
      groups.halt ??
      pool.blocked ??
      unwell ??
      (backoff.cause && `it is in backoff after a failed scale-up: ${backoff.cause.message}`),
  };
}

/** The cloud launches in a group's emptiest zone, so a fuller one gets a node only once the others have caught up. */
function reachableZones({ group, shunned }: Roster, all: readonly string[]): string[] {
  const live = liveInstances(group);
  const counts = all
    .filter((zone) => !shunned.has(zone))
    .map((zone) => ({ zone, count: live.filter((each) => each.zone === zone).length }));
  const launchesFor = (own: number): number => counts.reduce((total, { count }) => total + Math.max(own - count, 0), 1);
  return counts
    .filter(({ count }) => launchesFor(count) === 1 || live.length + launchesFor(count) < group.maxSize)
    .map(({ zone }) => zone);
}
