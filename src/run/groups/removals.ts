/** Removes the nodes of groups that are marked for it, by Cluster Autoscaler's flags, and puts back those that can't go. */

import type { NodeRecord } from "../../api/node/record.js";
import type { PodRecord } from "../../api/pod/record.js";
import { NODE, POD } from "../../kube/kinds.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { belongsToNode } from "../../model/pod.js";
import { DISRUPTED_TAINT, tolerates } from "../../model/taint.js";
import { unmark } from "../disruption/marks.js";
import { editNode } from "../edit.js";
import { type LoopDeps, workOn } from "../loop.js";
import type { DrainDeps } from "../termination/drain.js";
import { advanceRemoval, type Wait } from "../termination/termination.js";
import type { Groups, SlotInGroup } from "./groups.js";
import { endInstance } from "./listing.js";
import { hasStaleMarks, type RemovalNote, removalOf, removed, restored } from "./marks.js";
import { gpuLabels, tellStatus } from "./report.js";

interface GroupRemovalsDeps extends LoopDeps, DrainDeps {
  readonly groups: Groups;
}

const POLL_MS = 2 * SECOND;
/** For volumes to detach, and for the cloud to take the instance. */
const PATIENCE_MS = 2 * MINUTE;
const DELAY_DELETION = "delay-deletion.cluster-autoscaler.kubernetes.io/";
const DAEMON_EVICTION = "cluster-autoscaler.kubernetes.io/enable-ds-eviction";

/** A removal that is under way. Only so many are at once, and the others wait for their turn. */
interface Turn {
  /** It had pods to move when its turn came. */
  readonly drains: boolean;
  readonly waits: Map<Wait, number>;
}

export class Removals {
  private readonly turns = new Map<string, Turn>();

  constructor(private readonly deps: GroupRemovalsDeps) {}

  run(): Promise<void> {
    const { cluster, signal } = this.deps;
    const backoff = { baseMs: POLL_MS, maxMs: 15 * SECOND };
    const queue = workOn(this.deps, "group.removal", (name) => this.reconcile(name), { concurrency: 16, backoff });
    const look = (name: string): void => {
      const node = cluster.nodes.get(name);
      if (this.turns.has(name) || (node && (removalOf(node) || hasStaleMarks(node)))) queue.add(name);
    };
    cluster.nodes.subscribe(look);
    for (const name of cluster.nodes.keys()) look(name);
    return queue.run(signal);
  }

  private async reconcile(name: string): Promise<number | undefined> {
    const { groups, cluster, log } = this.deps;
    if (groups.listedAt === undefined || cluster.problem) return POLL_MS;
    const node = cluster.nodes.get(name);
    const note = removalOf(node);
    const member = groups.findSlot(name);
    if (node && note && !note.ended && member && !member.slot.instance?.terminating)
      return this.advance(node, note, member);
    this.turns.delete(name);
    if (!node || !(note || hasStaleMarks(node))) return undefined;
    if (member && !member.slot.instance?.terminating) {
      await editNode(this.deps, name, (fresh) => restored(fresh, groups.settings));
      log.info({ node: name }, "undid a removal that was left half done");
      return undefined;
    }
    if (note && !note.ended) await editNode(this.deps, name, () => removed(note));
    // Its instance may be back in a later listing.
    return groups.settings.scanMs;
  }

  private async advance(node: NodeRecord, note: RemovalNote, member: SlotInGroup): Promise<number | undefined> {
    const { groups, clock } = this.deps;
    const { afterTaintMs, evictionMs, deletionDelayMs } = groups.settings;
    const { name, annotations } = node.metadata;
    const early = note.at + afterTaintMs - clock.now();
    if (early > 0) return early;
    const turn = this.turns.get(name) ?? this.takeTurn(name);
    if (!turn) return POLL_MS;
    const isDelayed = Object.keys(annotations).some((key) => key.startsWith(DELAY_DELETION));
    const state = await advanceRemoval(this.deps, {
      node,
      waits: turn.waits,
      timeouts: { eviction: evictionMs, volumes: PATIENCE_MS, cloud: PATIENCE_MS },
      evicts: (record) => this.evicts(record, note, turn),
      observe: (...tried) => this.reportEviction(...tried),
      notBefore: (drainedAt) => drainedAt + (isDelayed ? deletionDelayMs : 0),
      terminate: async (isEmpty) => {
        if (await endInstance(this.deps, member.groupState, member.slot, isEmpty)) return { stage: "terminating" };
        return isEmpty() ? { stage: "failed", cause: "its group is at its minimum" } : { stage: "draining" };
      },
    });
    if (state.stage === "failed") return this.fail(node, member, state.cause);
    return state.stage === "draining" ? POLL_MS : this.report(node, note, member, turn);
  }

  private takeTurn(name: string): Turn | undefined {
    const { groups, cluster } = this.deps;
    const { parallelism, drainParallelism } = groups.settings;
    const drains = cluster.podsOn(name).some(({ pod }) => !belongsToNode(pod));
    const draining = [...this.turns.values()].filter((turn) => turn.drains).length;
    if (this.turns.size >= parallelism || (drains && draining >= drainParallelism)) return undefined;
    const turn = { drains, waits: new Map() };
    this.turns.set(name, turn);
    return turn;
  }

  /** A pod that tolerates the node's taints may come straight back, and is then left to end with the node. */
  private evicts({ pod, terminationGracePeriodSeconds }: PodRecord, note: RemovalNote, { drains }: Turn): boolean {
    const { groups, clock } = this.deps;
    const { graceSeconds, evictsDaemons, evictsDaemonsOfEmpty } = groups.settings;
    const evictedAt = (pod.deletedAt ?? Infinity) - terminationGracePeriodSeconds * SECOND;
    if (pod.owner?.kind === "Node" || clock.now() >= evictedAt + graceSeconds * SECOND) return false;
    const isOld = (pod.createdAt ?? 0) <= note.at;
    if (!belongsToNode(pod)) return isOld || !tolerates(pod.shape.tolerations, DISRUPTED_TAINT);
    return (
      isOld && (pod.annotations?.[DAEMON_EVICTION] ?? String(drains ? evictsDaemons : evictsDaemonsOfEmpty)) === "true"
    );
  }

  private reportEviction({ metadata: object }: PodRecord, evicted: boolean): void {
    const { events, metrics } = this.deps;
    metrics.count("cluster_autoscaler_evicted_pods_total", { eviction_result: evicted ? "succeeded" : "failed" });
    const event = evicted
      ? ({ type: "Normal", reason: "ScaleDown", message: "deleting pod for node scale down" } as const)
      : ({ type: "Warning", reason: "ScaleDownFailed", message: "failed to delete pod for ScaleDown" } as const);
    events.record({ kind: POD, object, ...event });
  }

  private async fail({ metadata: object }: NodeRecord, { groupState }: SlotInGroup, cause: string): Promise<undefined> {
    const { groups, clock, events, log } = this.deps;
    groupState.last.failure = clock.now();
    await editNode(this.deps, object.name, (node) => restored(node, groups.settings));
    await unmark(this.deps, object.name);
    events.record({
      kind: NODE,
      object,
      type: "Warning",
      reason: "ScaleDownFailed",
      message: `failed to remove the node: ${cause}`,
    });
    log.warn({ node: object.name, error: cause }, "could not remove a node, and put it back");
    return undefined;
  }

  private report(
    { metadata: object }: NodeRecord,
    { reason }: RemovalNote,
    { groupState }: SlotInGroup,
    { drains }: Turn,
  ): number {
    const { groups, clock, events, metrics, log } = this.deps;
    groupState.last.delete = clock.now();
    log.info({ node: object.name, group: groupState.name, reason }, "removed a node from its group");
    metrics.count("cluster_autoscaler_scaled_down_nodes_total", { reason, ...gpuLabels(groups.poolOf(groupState)) });
    events.record({
      kind: NODE,
      object,
      type: "Normal",
      reason: "ScaleDown",
      message: "node removed by cluster autoscaler",
    });
    tellStatus(this.deps, "Normal", drains ? "ScaleDown" : "ScaleDownEmpty", `Scale-down: removed node ${object.name}`);
    return 0;
  }
}
