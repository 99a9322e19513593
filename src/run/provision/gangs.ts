/**
 * A plan buys for all of a gang or none of it, but the cloud can run out midway. The nodes that were bought are then given
 * back, and the gang is planned again as a whole. If that finds it no place either, it waits for a growing time.
 */

import { podGroupOf } from "../../api/gang.js";
import { afterFailure, forgetOld, type Streak } from "../../host/backoff.js";
import { POD } from "../../kube/kinds.js";
import { DO_NOT_DISRUPT } from "../../model/annotations.js";
import { formatDuration, HOUR, MINUTE } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { Plan } from "../../model/plan.js";
import { belongsToNode, type Pod } from "../../model/pod.js";
import { claimPlanOf } from "../lifecycle/annotations.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";

interface GangsDeps extends Uses<"clock" | "log" | "signal" | "events"> {
  readonly cluster: Cluster;
}

/** The nodes of one gang, from its first purchase until they all run. */
interface GangLaunch {
  /** By key. */
  readonly bought: Set<string>;
  /** Those that were given back, and may still count against limits. */
  readonly returned: Set<string>;
  /** Whether a node that was bought has been lost. Without that, a spare node only means that its pods have gone. */
  isShort: boolean;
  /** How often nodes were given back for that. */
  failures: number;
}

const BACKOFF = { baseMs: 10 * MINUTE, maxMs: HOUR, freeFailures: 0, forgetMs: 3 * HOUR };
/** How often a gang is tried elsewhere before it waits. */
const MAX_RETRIES = 3;

export class Gangs {
  private readonly attempts = new Map<string, GangLaunch>();
  private readonly streaks = new Map<string, Streak>();

  constructor(private readonly deps: GangsDeps) {}

  /** Call it after each plan for `demand` is carried out. `bought` has the pods of each new node, by its key. */
  async review(plan: Plan, demand: readonly Pod[], bought: ReadonlyMap<string, readonly string[]>): Promise<void> {
    const members = demand.filter(({ gang }) => gang);
    if (members.length + this.attempts.size === 0) return;
    const { cluster, clock } = this.deps;
    forgetOld(this.streaks, clock.now(), BACKOFF);
    const reasons = new Map(plan.unschedulable.map(({ pod, reason }) => [pod, reason]));
    if (members.some(({ id }) => reasons.has(id))) for (const provider of cluster.providers) provider.endProbes?.();
    const planned = groupBy(members, ({ group = "" }) => group);
    const keyOf = new Map([...bought].flatMap(([key, ids]) => ids.map((id) => [id, key] as const)));
    for (const { id, group = "" } of members) if (keyOf.has(id)) this.attemptOf(group).bought.add(keyOf.get(id) ?? "");
    const broken = new Set([...planned].flatMap(([gang, pods]) => (this.release(gang, pods, reasons) ? gang : [])));
    const used = new Set([...plan.existingNodes.map(({ name }) => cluster.stateNode(name)?.key), ...bought.keys()]);
    const nominated = new Set([...cluster.nominations.all()].map(({ pod }) => pod.group));
    for (const [gang, attempt] of this.attempts) {
      const pods = planned.get(gang) ?? [];
      if (!(await this.giveBack(gang, attempt, used))) continue;
      const isPlaced = nominated.has(gang) || pods.some(({ id }) => !reasons.has(id));
      const triesAgain = broken.has(gang) && attempt.failures <= MAX_RETRIES;
      if (isPlaced || attempt.failures === 0) this.finishIfRunning(gang, attempt);
      else if (!triesAgain) this.backOff(gang, pods, reasons.get(pods[0]?.id ?? ""));
    }
  }

  private attemptOf(gang: string): GangLaunch {
    return memo(this.attempts, gang, () => ({
      bought: new Set<string>(),
      returned: new Set<string>(),
      isShort: false,
      failures: 0,
    }));
  }

  /** If the rest of a gang has no place, its pods that have one lose it. Returns whether any did. */
  private release(gang: string, pods: readonly Pod[], reasons: ReadonlyMap<string, string>): boolean {
    const { cluster } = this.deps;
    if (!pods.every(({ id }) => reasons.has(id))) return false;
    const nominations = [...cluster.nominations.all()].filter(({ pod, from }) => pod.group === gang && !from);
    if (nominations.length === 0) return false;
    const bound = [...cluster.pods.values()].filter(
      (record) => record.pod.nodeName && !record.finished && cluster.podOf(record).group === gang,
    );
    if (nominations.length + bound.length >= (pods[0]?.gang?.minMember ?? Infinity)) return false;
    const attempt = this.attemptOf(gang);
    attempt.isShort = true;
    for (const nomination of nominations) {
      // An earlier leader may have bought the node.
      const claim = cluster.claims.get(nomination.to);
      if (claim && claimPlanOf(claim)?.pods.includes(nomination.pod.id)) attempt.bought.add(nomination.to);
      cluster.nominations.delete(nomination);
    }
    cluster.wantPlan();
    return true;
  }

  /** Removes the gang's nodes that no pod has or waits for. Returns whether none has just gone, or is still going. */
  private async giveBack(gang: string, attempt: GangLaunch, used: ReadonlySet<string | undefined>): Promise<boolean> {
    const { cluster, log } = this.deps;
    const { bought, returned } = attempt;
    const before = bought.size;
    const idle: { key: string; isStarting: boolean }[] = [];
    for (const key of bought) {
      const stateNode = cluster.stateNode(key);
      if (!stateNode || cluster.isLeaving(key)) bought.delete(key);
      else if (!used.has(key) && !cluster.isNominated(key)) {
        const { annotations, phase } = cluster.describe(stateNode);
        const isEmpty = cluster.podsOn(stateNode.name).every(({ pod }) => belongsToNode(pod));
        if (isEmpty && annotations?.[DO_NOT_DISRUPT] !== "true") idle.push({ key, isStarting: phase === "starting" });
      }
    }
    const hasLost = bought.size < before;
    attempt.isShort ||= hasLost;
    // A running node that the gang merely didn't need is an empty node like any other, and goes within the budgets.
    const spare = idle.filter(({ isStarting }) => isStarting || attempt.isShort).map(({ key }) => key);
    if (spare.length > 0) log.warn({ gang, nodes: spare.length }, "giving back the nodes that a gang can't use");
    for (const key of spare) {
      await cluster.removeNode(key, "gang_incomplete");
      bought.delete(key);
      returned.add(key);
    }
    if (attempt.isShort && spare.length > 0) attempt.failures++;
    for (const key of returned) if (!cluster.stateNode(key)) returned.delete(key);
    // Only a limit makes the next plan wait for them to go.
    const isLimited = cluster.pools().some(({ limits }) => Object.keys(limits).length > 0);
    return !hasLost && !(isLimited && returned.size > 0);
  }

  private finishIfRunning(gang: string, { bought }: GangLaunch): void {
    const { cluster } = this.deps;
    const nodes = [...bought].flatMap((key) => cluster.stateNode(key) ?? []);
    if (nodes.every((node) => cluster.describe(node).phase === "running")) this.attempts.delete(gang);
  }

  private backOff(gang: string, pods: readonly Pod[], reason?: string): void {
    const { cluster, clock, events, signal } = this.deps;
    const streak = afterFailure(this.streaks.get(gang), clock.now(), BACKOFF);
    const waitMs = streak.until - streak.failedAt;
    const message =
      `The cloud had nodes for only part of ${gang}, so they were given back. It is tried again after ` +
      `${formatDuration(waitMs)}${reason ? `. As a whole it has no place now: ${reason}` : ""}`;
    this.streaks.set(gang, streak);
    this.attempts.delete(gang);
    cluster.waitingGangs.set(gang, message);
    void clock.sleep(waitMs, signal).then(() => {
      cluster.waitingGangs.delete(gang);
      cluster.wantPlan();
    });
    const event = { type: "Warning", reason: "GangIncomplete", message } as const;
    for (const { metadata } of pods.flatMap(({ id }) => cluster.pods.get(id) ?? []))
      events.record({ ...event, kind: POD, object: metadata });
    for (const cache of cluster.podGroups) {
      const object = pods[0] && cache.get(podGroupOf(pods[0]) ?? "")?.metadata;
      if (object) events.record({ ...event, kind: cache.kind, object });
    }
  }
}
