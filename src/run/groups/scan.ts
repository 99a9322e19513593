/** The loop that looks at every group once in each scan interval. */

import { MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { withoutTaints, withTaints } from "../../model/taint.js";
import type { Decider } from "../decider/decider.js";
import { editNode } from "../edit.js";
import { type LoopDeps, periodically, repeat } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { followArrivals } from "./arrivals.js";
import { checkLaunches, removeUnregistered } from "./failures.js";
import type { GroupState } from "./group-state.js";
import type { Groups } from "./groups.js";
import { enforceMinimum } from "./grow.js";
import { countCluster, isHealthy } from "./health.js";
import { GroupListing } from "./listing.js";
import { DELETION_CANDIDATE, timedTaint } from "./marks.js";
import { delayYoungPods } from "./pod-delays.js";
import { Priorities } from "./priorities.js";
import { registerGauges, tellStatus } from "./report.js";
import { StatusConfigMap } from "./status.js";
import { Timers } from "./timers.js";
import { Withdrawal } from "./withdrawal.js";

interface GroupScanDeps extends LoopDeps, Uses<"kube" | "settings" | "events"> {
  readonly decider: Decider;
  readonly cluster: Cluster;
  readonly groups: Groups;
}

/** Nothing is scaled on a listing that is older. */
const STALE_MS = 3 * MINUTE;

/** In a dry run it only reads. */
export function scanGroups(deps: GroupScanDeps): Promise<unknown> {
  const { groups, cluster, signal } = deps;
  const intervalMs = Math.max(groups.settings.scanMs, SECOND);
  const scanner = new Scanner(deps);
  const loop = periodically(deps, "group.scan", intervalMs, () => scanner.timed("main", () => scanner.grow()));
  cluster.nodes.subscribe((name, node, previous) => {
    const member = groups.findSlot((node ?? previous)?.providerId ?? name);
    // No plan may see a node as running before its group has learnt from it, nor a lost one as on its way.
    if (member && (!node || member.slot.state !== "serving")) followArrivals(deps, member.groupState);
    // A Node may come before the listing that has its instance.
    const isAwaited = (): boolean =>
      [...groups.groupStates.values()].some((groupState) => groupState.placeholders("coming").length > 0);
    if (node && !previous && !member && isAwaited()) loop.trigger();
  });
  // Finding unneeded nodes may wait behind a disruption pass, and launches must not.
  const shrinking = repeat(deps, "group.timers", intervalMs, () => scanner.timed("scaleDown", () => scanner.shrink()));
  return Promise.all([loop.run(signal), shrinking]);
}

class Scanner {
  private readonly listing: GroupListing;
  private readonly priorities: Priorities;
  private readonly timers: Timers;
  private readonly withdrawal: Withdrawal;
  private readonly status: StatusConfigMap;
  private readonly releaseOldPods: () => void;
  private readonly activity = new Map<string, number>();

  constructor(private readonly deps: GroupScanDeps) {
    this.listing = new GroupListing(deps);
    this.priorities = new Priorities(deps);
    this.timers = new Timers(deps);
    this.withdrawal = new Withdrawal(deps);
    this.status = new StatusConfigMap(deps, this.timers);
    this.releaseOldPods = delayYoungPods(deps);
    registerGauges(deps, this.timers);
    deps.metrics.gauge("cluster_autoscaler_last_activity", () =>
      [...this.activity].map(([activity, at]) => [{ activity }, Math.floor(at / SECOND)]),
    );
  }

  async timed(name: string, work: () => Promise<void>): Promise<void> {
    const { clock, metrics } = this.deps;
    const start = clock.now();
    this.activity.set(name, start);
    await work();
    metrics.observe("cluster_autoscaler_function_duration_seconds", { function: name }, (clock.now() - start) / SECOND);
  }

  async grow(): Promise<void> {
    const { groups, cluster, settings } = this.deps;
    await this.attempt("apiCallError", "read the priority expander's ConfigMap", this.priorities.refresh());
    await this.attempt("cloudProviderError", "list the groups", this.listing.refresh());
    this.releaseOldPods();
    for (const groupState of groups.groupStates.values()) followArrivals(this.deps, groupState);
    if (cluster.problem) return;
    this.judgeHealth();
    if (settings.dryRun) return;
    await this.attempt("apiCallError", "write the status ConfigMap", this.status.write());
    await this.timed("scaleUp", async () => {
      const groupStates = [...groups.groupStates.values()];
      await Promise.all(
        groupStates.map((groupState) =>
          this.attempt("cloudProviderError", `tend the group ${groupState.name}`, this.tend(groupState)),
        ),
      );
    });
  }

  async shrink(): Promise<void> {
    const { groups, cluster, settings } = this.deps;
    if (groups.listedAt === undefined || cluster.problem) return;
    await this.timers.advance();
    if (settings.dryRun) return;
    for (const name of cluster.pause ? [] : this.timers.overdue) await this.deps.cluster.removeNode(name, "unready");
    await this.taintSoftly();
  }

  private async tend(groupState: GroupState): Promise<void> {
    const { deps } = this;
    const { groups, cluster, clock } = deps;
    const lapsed = [...groupState.shunned].filter(
      ([zone, until]) => clock.now() >= until && groupState.shunned.delete(zone),
    );
    if (groupState.backoff.expire(clock.now()) || lapsed.length > 0) {
      groups.touch(groupState);
      cluster.wantPlan();
    }
    if (groupState.absences > 0) return;
    await checkLaunches(deps, groupState);
    await this.withdrawal.advance(groupState);
    if (groups.halt) return;
    await removeUnregistered(deps, groupState);
    if (groups.settings.enforcesMinimum) await enforceMinimum(deps, groupState);
  }

  private judgeHealth(): void {
    const { groups, cluster, clock, log, settings } = this.deps;
    const counts = countCluster(groups, cluster);
    const unhealthy = isHealthy(counts, groups.settings) ? undefined : "too many of the cluster's nodes are unready";
    const halt = clock.now() > (groups.listedAt ?? Infinity) + STALE_MS ? "the groups can't be listed" : unhealthy;
    if (unhealthy) tellStatus(this.deps, "Warning", "ClusterUnhealthy", "Cluster is unhealthy");
    if (cluster.unboundPods().length > 0 && cluster.stateNodes().length >= (settings.limits.nodes ?? Infinity)) {
      tellStatus(
        this.deps,
        "Warning",
        "MaxNodesTotalReached",
        `Max total nodes in cluster reached: ${settings.limits.nodes}`,
      );
    }
    if (halt && halt !== groups.halt) log.warn({}, `no group is scaled while ${halt}`);
    if (halt !== groups.halt) groups.touch();
    groups.halt = halt;
  }

  /** The taint steers new pods away from an unneeded node, so that it stays so. */
  private async taintSoftly(): Promise<void> {
    const { groups } = this.deps;
    const { unneeded } = this.timers;
    const wrong = groups.stateNodes().filter(({ name, node, removed }) => {
      return node && !removed && node.taints.some(({ key }) => key === DELETION_CANDIDATE) !== unneeded.has(name);
    });
    for (const { name } of wrong.slice(0, groups.settings.softTaints)) {
      const since = unneeded.get(name);
      await editNode(this.deps, name, ({ taints }) => ({
        taints:
          since === undefined
            ? withoutTaints(taints, DELETION_CANDIDATE)
            : withTaints(taints, [timedTaint(DELETION_CANDIDATE, "PreferNoSchedule", since)]),
      }));
    }
  }

  /** One step that fails holds up no other. */
  private async attempt(type: string, what: string, work: Promise<void>): Promise<void> {
    const { log, metrics, signal } = this.deps;
    await work.catch((error) => {
      metrics.count("cluster_autoscaler_errors_total", { type });
      if (!signal.aborted) log.warn({ error: messageOf(error) }, `could not ${what}`);
    });
  }
}
