/** Keeps each `GroupState` in step with the cloud. Listing writes nothing. */

import { isDeepStrictEqual } from "node:util";
import type { Group } from "../../cloud/groups.js";
import type { Clock } from "../../host/clock.js";
import { MINUTE } from "../../model/duration.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import type { GroupSlot, GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";

interface GroupListingDeps extends Uses<"clock" | "log"> {
  readonly cluster: Cluster;
  readonly groups: Groups;
}

const REFRESH_MS = MINUTE;
/** One empty reply is not enough to forget a group's placeholders and backoff. */
const MAX_ABSENCES = 3;

export class GroupListing {
  /** By group, what was last logged about it. */
  private readonly said = new Map<string, readonly string[]>();

  constructor(private readonly deps: GroupListingDeps) {}

  /** Lists at every scan while instances are awaited, and otherwise once a minute. */
  async refresh(): Promise<void> {
    const { groups, cluster, clock, log } = this.deps;
    const { groupStates, listedAt = -Infinity } = groups;
    const awaits = [...groupStates.values()].some(
      (groupState) => groupState.placeholders("coming").length > 0 || groupState.absences > 0,
    );
    if (!awaits && clock.now() < listedAt + REFRESH_MS) return;
    const before = new Map([...groupStates].map(([name, { changes }]) => [name, changes]));
    const listed = (await groups.cloud.list()).filter((group) => this.admits(group));
    for (const groupState of groupStates.values()) groupState.absences++;
    for (const group of listed) {
      const groupState = groupStates.get(group.name);
      if (groupState) groupState.absences = 0;
      if (!groupState) this.add(group);
      else if (!groupState.isChanging && groupState.changes === before.get(group.name))
        apply(this.deps, groupState, group);
    }
    for (const { name } of [...groupStates.values()].filter(({ absences }) => absences >= MAX_ABSENCES)) {
      groupStates.delete(name);
      this.said.delete(name);
      groups.touch();
      log.info({ group: name }, "a group is gone, or no longer has the tags");
    }
    if (groups.listedAt === undefined && listed.length === 0) log.warn({}, "no Auto Scaling group matches");
    if (groups.listedAt === undefined) cluster.wantPlan();
    groups.listedAt = clock.now();
  }

  private add(group: Group): void {
    const { groups, log } = this.deps;
    const { name, minSize, maxSize, desired } = group;
    groups.add(group);
    log.info({ group: name, minSize, maxSize, desired }, "found a group");
  }

  private admits({ name, problem, template, notes }: Group): boolean {
    const { cluster, log } = this.deps;
    const clash = cluster.nodePools.get(name) && "it is left alone, since a NodePool has its name";
    const words = [clash, problem && `it can't be scaled up: ${problem}`, template?.doubt, ...notes].flatMap(
      (word) => word || [],
    );
    for (const word of words)
      if (!this.said.get(name)?.includes(word)) log.warn({ group: name }, `group ${name}: ${word}`);
    this.said.set(name, words);
    return !clash;
  }
}

/** Reads a group afresh, as is needed just before changing it. */
export async function reread(
  deps: Pick<GroupListingDeps, "clock" | "cluster" | "groups">,
  groupState: GroupState,
): Promise<Group> {
  const group = await deps.groups.cloud.get(groupState.name);
  if (!group) throw new Error(`the cloud no longer shows the group ${groupState.name}`);
  apply(deps, groupState, group);
  return group;
}

function apply(
  { groups, cluster, clock }: Pick<GroupListingDeps, "clock" | "cluster" | "groups">,
  groupState: GroupState,
  group: Group,
): void {
  const before = [groupState.group, groupState.slots.map((slot) => ({ ...slot }))];
  for (const zone of groupState.update(group, clock.now()))
    groupState.shunned.set(zone, clock.now() + groups.settings.backoffMs);
  if (isDeepStrictEqual(before, [groupState.group, groupState.slots])) return;
  groups.touch(groupState);
  cluster.wantPlan();
}

interface GroupEndInstanceDeps {
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly groups: Groups;
}

/**
 * Ends one instance by its id, unless its group is at its minimum or `isSafe` says no at the last moment. It gives true
 * once the instance is leaving. The call has no token, so the group is always read first.
 */
export function endInstance(
  deps: GroupEndInstanceDeps,
  groupState: GroupState,
  slot: GroupSlot,
  isSafe: () => boolean,
): Promise<boolean> {
  const { groups, clock } = deps;
  return groupState.change(async () => {
    const { desired, minSize } = await reread(deps, groupState);
    if (!slot.instance || !groupState.live().includes(slot)) return true;
    if (desired <= minSize || !isSafe()) return false;
    await groups.cloud.terminate(slot.instance.providerId);
    groupState.ended(slot, clock.now());
    groups.touch(groupState);
    return true;
  });
}
