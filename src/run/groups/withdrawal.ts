/**
 * Takes back the requests that a group can't fill. An instance may start just as the desired size falls, and the cloud
 * then ends one of its own choice. So every node is protected first, and where that is denied the request stands.
 */

import { liveInstances } from "../../cloud/groups.js";
import { HOUR } from "../../model/duration.js";
import { editNode } from "../edit.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { isOurs } from "./failures.js";
import type { GroupSlot, GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";
import { reread } from "./listing.js";
import { PROTECTED_ANNOTATION } from "./marks.js";

interface GroupWithdrawalDeps extends Uses<"kube" | "clock" | "log"> {
  readonly cluster: Cluster;
  readonly groups: Groups;
}

export class Withdrawal {
  private deniedAt?: number;

  constructor(private readonly deps: GroupWithdrawalDeps) {}

  async advance(groupState: GroupState): Promise<void> {
    const isDenied = this.deps.clock.now() < (this.deniedAt ?? -Infinity) + HOUR;
    const mayLower = this.surplusOf(groupState) > 0 && (!isDenied || this.exposed(groupState).length === 0);
    // Instances with no Node here can't be protected, and may be serving another cluster.
    if (mayLower && isOurs(groupState)) await groupState.change(() => this.lower(groupState));
    else if (this.guarded(groupState).length > 0) await groupState.change(() => this.release(groupState));
  }

  private async lower(groupState: GroupState): Promise<void> {
    const { deps } = this;
    const { groups, clock, log } = deps;
    if (deps.cluster.problem || !(await this.protect(groupState))) return;
    await reread(deps, groupState);
    const surplus = this.surplusOf(groupState);
    if (surplus <= 0 || this.exposed(groupState).length > 0) return;
    const desired = groupState.group.desired - surplus;
    await groups.cloud.resize(groupState.name, desired);
    groupState.resized(desired, clock.now());
    groups.touch(groupState);
    log.info({ group: groupState.name, nodes: surplus, desired }, "withdrew a request that a group could not fill");
  }

  private async protect(groupState: GroupState): Promise<boolean> {
    const { groups, clock, log } = this.deps;
    const exposed = this.exposed(groupState);
    if (exposed.length === 0) return true;
    await this.mark(exposed, true);
    if (await groups.cloud.protect(groupState.name, idsOf(exposed), true)) return true;
    const message = "may not protect instances from scale-in, so a group that has nodes keeps its failed requests";
    if (this.deniedAt === undefined) log.warn({ permission: "autoscaling:SetInstanceProtection" }, message);
    this.deniedAt = clock.now();
    await this.mark(exposed, false);
    return false;
  }

  /** Not until the cloud has ended any instance that came too late. */
  private async release(groupState: GroupState): Promise<void> {
    const group = await reread(this.deps, groupState);
    if (liveInstances(group).length > group.desired) return;
    const guarded = this.guarded(groupState);
    await this.deps.groups.cloud.protect(groupState.name, idsOf(guarded), false);
    await this.mark(guarded, false);
    await reread(this.deps, groupState);
  }

  private surplusOf(groupState: GroupState): number {
    return Math.min(groupState.placeholders("failed").length, groupState.group.desired - groupState.group.minSize);
  }

  private exposed(groupState: GroupState): GroupSlot[] {
    return groupState.live().filter((slot) => !slot.instance?.protected && this.deps.groups.nodeOf(slot));
  }

  private guarded(groupState: GroupState): GroupSlot[] {
    const { groups } = this.deps;
    return groupState
      .live()
      .filter((slot) => slot.guarded || groups.nodeOf(slot)?.metadata.annotations[PROTECTED_ANNOTATION]);
  }

  private async mark(slots: readonly GroupSlot[], guarded: boolean): Promise<void> {
    const edit = { annotations: { [PROTECTED_ANNOTATION]: guarded ? "true" : null } };
    for (const slot of slots) slot.guarded = guarded;
    const nodes = slots.flatMap((slot) => this.deps.groups.nodeOf(slot) ?? []);
    await Promise.all(nodes.map(({ metadata }) => editNode(this.deps, metadata.name, () => edit)));
  }
}

function idsOf(slots: readonly GroupSlot[]): string[] {
  return slots.flatMap(({ instance }) => instance?.providerId ?? []);
}
