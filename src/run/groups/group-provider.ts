/**
 * Serves Auto Scaling groups as Cluster Autoscaler does. Plans, moves, steering and drains are those of NodePools. This
 * folder holds what is true of groups alone: sizes in place of claims, and Cluster Autoscaler's timers, flags and status.
 */
import type { GroupCloud } from "../../cloud/groups.js";
import { POD } from "../../kube/kinds.js";
import type { Plan, PlannedNode } from "../../model/plan.js";
import type { StateNode } from "../capacity-provider.js";
import { editNode } from "../edit.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { Groups } from "./groups.js";
import { grow } from "./grow.js";
import { removing } from "./marks.js";
import type { GroupSettings } from "./settings.js";

interface GroupProviderDeps extends Uses<"kube" | "clock" | "log" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
}

/** Adds and removes the nodes of groups. */
export class GroupProvider extends Groups {
  constructor(
    private readonly deps: GroupProviderDeps,
    cloud: GroupCloud,
    settings: GroupSettings,
  ) {
    super(cloud, settings, deps.cluster, deps.clock);
  }

  launch(nodes: readonly PlannedNode[], reason: string): Promise<(string | undefined)[]> {
    return grow({ ...this.deps, groups: this }, nodes, reason);
  }

  refused(pods: Plan["unschedulable"]): void {
    const { cluster, events } = this.deps;
    for (const { pod, reason } of pods) {
      const object = cluster.pods.get(pod)?.metadata;
      const message = `pod didn't trigger scale-up: ${reason}`;
      if (object) events.record({ kind: POD, object, type: "Normal", reason: "NotTriggerScaleUp", message });
    }
  }

  /** An instance that has no Node yet is left to come, and then goes as an unneeded one. */
  async remove({ name, removed }: StateNode, reason: string): Promise<void> {
    const { clock } = this.deps;
    if (!removed) await editNode(this.deps, name, (node) => removing(node, reason, clock.now(), this.settings));
  }
}
