/**
 * The controller: it fills the caches, wins the Lease, and runs every reconciler for one term as the leader. Each
 * reconciler declares the dependencies that it uses, and only this file knows them all.
 */

import { setMaxListeners } from "node:events";
import type { Cloud } from "../cloud/cloud.js";
import type { GroupCloud } from "../cloud/groups.js";
import { aborted, linkedAbort } from "../host/abort.js";
import type { Clock } from "../host/clock.js";
import type { Log } from "../host/log.js";
import type { Address, KubeApi } from "../kube/api.js";
import { EventRecorder } from "../kube/events.js";
import { fence } from "../kube/fence.js";
import { LeaderElection } from "../kube/leader.js";
import { writeThrough } from "../kube/write-through.js";
import { MINUTE, SECOND } from "../model/duration.js";
import { messageOf } from "../model/errors.js";
import type { Random } from "../model/random.js";
import { withExpiringCommitments } from "./cost-formats.js";
import type { Decider } from "./decider/decider.js";
import { runDisruption } from "./disruption/disruption.js";
import { readCatalogs } from "./dry-run/catalogs.js";
import { reportLaunches, reportMoves } from "./dry-run/report.js";
import { fenceCloud, fenceObjects } from "./fence.js";
import { holdNewGroupNodes } from "./groups/arrivals.js";
import { GroupProvider } from "./groups/group-provider.js";
import type { Groups } from "./groups/groups.js";
import { Removals } from "./groups/removals.js";
import { scanGroups } from "./groups/scan.js";
import type { GroupSettings } from "./groups/settings.js";
import { HistoryRecorder } from "./history/history.js";
import { isTakenOver, leaseOf } from "./leases.js";
import { drift } from "./lifecycle/drift.js";
import { lifecycle } from "./lifecycle/lifecycle.js";
import { podEvents } from "./lifecycle/pod-events.js";
import { tagging } from "./lifecycle/tagging.js";
import type { Loop, LoopDeps } from "./loop.js";
import { lowerBoundGauge } from "./metrics/bound.js";
import { costCounters } from "./metrics/costs.js";
import { gauges } from "./metrics/gauges.js";
import { type Metrics, noMetrics } from "./metrics/metrics.js";
import { besideKarpenter } from "./pools/beside-karpenter.js";
import { nodeClasses } from "./pools/node-classes.js";
import { NodePools } from "./pools/node-pools.js";
import { overlayStatus } from "./pools/overlay-status.js";
import { poolStatus } from "./pools/pool-status.js";
import { provisioning } from "./provision/provisioner.js";
import { provisioningRequests } from "./requests/requests.js";
import type { RunSettings } from "./settings.js";
import { Cluster } from "./state/cluster.js";
import { Steering } from "./steering/steering.js";
import { garbageCollection } from "./termination/collection.js";
import { instanceNotices } from "./termination/notices.js";
import { protectionEvents } from "./termination/protection-events.js";
import type { Uses } from "./uses.js";

/** A loop counts as stuck after this long, which is longer than any call to a cloud takes with its retries. */
const STUCK_MS = 20 * MINUTE;

const TAKEOVER_POLL_MS = 2 * SECOND;

/** What is made for one term, which lasts from winning the Lease to losing or releasing it. */
interface Term extends LoopDeps, Uses<"kube" | "random" | "settings" | "events"> {
  /** False from the instant that the Lease lapses, which `signal` may show only later. */
  leading(): boolean;
  /** Resolves once no late write of an earlier leader can disrupt a node. */
  readonly fenced: Promise<void>;
  readonly decider: Decider;
  readonly cluster: Cluster;
  readonly steering: Steering;
  /** Both are absent where there are no NodePools to serve. The cloud takes calls only while the Lease is held. */
  readonly cloud?: Cloud;
  readonly nodePools?: NodePools;
  readonly groups?: Groups;
}

/** A reconciler starts once the caches are full, and runs until the term ends. */
type Reconciler<Needs extends keyof Term = never> = (term: Term & Required<Pick<Term, Needs>>) => Promise<unknown>;

function forNodePools(reconciler: Reconciler<"cloud" | "nodePools">): Reconciler {
  return async ({ cloud, nodePools, ...term }) => cloud && nodePools && reconciler({ ...term, cloud, nodePools });
}

function forGroups(reconciler: Reconciler<"groups">): Reconciler {
  return async ({ groups, ...term }) => groups && reconciler({ ...term, groups });
}

/** The reconcilers that decide on nodes. Steering is first, since it recovers the nominations that the others count on. */
const DECIDING: readonly Reconciler[] = [
  ({ steering }) => steering.run(),
  provisioning,
  provisioningRequests,
  runDisruption,
  gauges,
  lowerBoundGauge,
  costCounters,
];

/** All that the leader does. */
export const RECONCILERS: readonly Reconciler[] = [
  ...DECIDING,
  protectionEvents,
  ...[
    nodeClasses,
    poolStatus,
    overlayStatus,
    lifecycle,
    tagging,
    podEvents,
    drift,
    instanceNotices,
    garbageCollection,
  ].map(forNodePools),
  forGroups((term) => new Removals(term).run()),
  forGroups(holdNewGroupNodes),
  forGroups(scanGroups),
];

/** What it does beside Karpenter, which keeps the NodeClasses, and launches and terminates every claim. */
const BESIDE_KARPENTER: readonly Reconciler[] = [...DECIDING, ...[readCatalogs, besideKarpenter].map(forNodePools)];

/** What a dry run does instead, beside another autoscaler. None of these writes. */
const DRY_RUN: readonly Reconciler[] = [
  forNodePools(readCatalogs),
  reportLaunches,
  reportMoves,
  gauges,
  lowerBoundGauge,
  costCounters,
  forGroups(scanGroups),
];

export interface ControllerParts {
  readonly kube: KubeApi;
  /** Without it, no NodePool is served and none of Karpenter's kinds is watched. */
  readonly cloud?: Cloud;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
  readonly decider: Decider;
  readonly settings: RunSettings;
  /** Unique to the process, for the Lease. */
  readonly identity: string;
  /** The component that the controller's events name as their source. */
  readonly component?: string;
  readonly metrics?: Metrics;
  /** Whether to keep the record that `dovetail history` reads. */
  readonly keepsHistory?: boolean;
  readonly reconcilers?: readonly Reconciler[];
  /** In a dry run, simulates what Dovetail would have spent beside the real fleet. It needs a thread of its own. */
  readonly shadow?: Reconciler;
  /** Auto Scaling groups to serve, beside any NodePools. */
  readonly groups?: { readonly cloud: GroupCloud; readonly settings: GroupSettings };
  /** More Leases to acquire. Karpenter's own is acquired only where there is a `cloud`. */
  readonly leases?: readonly Address[];
}

/** Another process may lead by now, so this one should start afresh. */
export class LeaseLostError extends Error {
  override name = "LeaseLostError";
}

/** Competes for the Lease, and leads for one term. */
export function startController(parts: ControllerParts): Controller {
  return new Controller(parts);
}

export class Controller {
  private readonly parts: ControllerParts;
  /** Resolves once it has stopped. It rejects with a `LeaseLostError`. */
  readonly done: Promise<void>;
  private readonly stopping = new AbortController();
  private readonly loops = new Set<Loop>();
  private readonly election?: LeaderElection;
  private readonly cluster: Cluster;
  private isInTerm = false;
  private behindSince?: number;

  constructor(parts: ControllerParts) {
    this.parts = { ...parts, settings: withExpiringCommitments(parts.settings, parts.clock) };
    const { kube: api, clock, log, settings, identity } = parts;
    this.cluster = new Cluster({ api, clock, log }, this.parts.settings, parts.cloud);
    const leases = [...(parts.cloud ? [leaseOf(settings)] : []), ...(parts.leases ?? [])];
    if (!settings.disableLeaderElection && !settings.dryRun)
      this.election = new LeaderElection({ api, clock, log }, { identity, leases });
    parts.metrics?.gauge("leader_election_master_status", () =>
      leases.map(({ name }) => [{ name }, this.election?.isLeader() ? 1 : 0]),
    );
    this.done = this.run();
  }

  /** Lets the writes that are under way end, and gives up the lease. */
  stop(): Promise<void> {
    this.stopping.abort();
    return this.done;
  }

  leading(): boolean {
    return this.isInTerm && (this.election?.isLeader() ?? true);
  }

  /** A standby is ready to lead. A leader is ready once its caches are full. */
  ready(): boolean {
    return !this.stopping.signal.aborted && (!this.isInTerm || this.cluster.all.every(({ synced }) => synced));
  }

  /** The name of a loop that no longer moves. A restart can cure that, but not an outage of the API server or the cloud. */
  stuck(): string | undefined {
    return [...this.loops].find((loop) => loop.longestRunningMs() > STUCK_MS)?.name;
  }

  /**
   * A standby already fills the caches, since reading the objects is most of the time that a takeover would take. A
   * process that wins at once was never a standby, so the listing in `lead` is its only one.
   */
  private async run(): Promise<void> {
    const { signal, abort } = linkedAbort(this.stopping.signal);
    const podWatch = this.cluster.pods.run(signal);
    const standby = linkedAbort(signal);
    const lead = (term: AbortSignal): Promise<void> => {
      standby.abort();
      return this.lead(term);
    };
    const standBy = (): void => void this.watchAllButPods(standby.signal);
    try {
      if (!this.election) await lead(signal);
      else if ((await this.election.run(signal, lead, standBy)) === "lost")
        throw new LeaseLostError("lost the lease to another process, or could not renew it in time");
    } finally {
      abort();
      await podWatch;
    }
  }

  private watchAllButPods(signal: AbortSignal): Promise<unknown> {
    const { all, pods } = this.cluster;
    return Promise.all(all.filter(({ kind }) => kind !== pods.kind).map((cache) => cache.run(signal)));
  }

  /**
   * A watch may lag by any amount, so all kinds but pods are listed again. A listing shows the most recent state, and so
   * every NodeClaim, taint and move of the last leader.
   */
  private async lead(term: AbortSignal): Promise<void> {
    const { cluster } = this;
    const { clock, log, settings } = this.parts;
    const isBeside = settings.besideKarpenter && !settings.dryRun;
    const reconcilers = settings.dryRun
      ? [...DRY_RUN, ...(this.parts.shadow ? [this.parts.shadow] : [])]
      : (this.parts.reconcilers ?? (isBeside ? BESIDE_KARPENTER : RECONCILERS));
    if (isBeside) await this.untilTakenOver(false, term);
    const { signal, abort } = linkedAbort(term);
    setMaxListeners(0, signal);
    // To fence a client is to make it refuse writes once the Lease is lost.
    const fencedKube = fence(this.parts.kube, () => !settings.dryRun && this.leading());
    const recorder = new EventRecorder({ api: fencedKube, clock, log }, this.parts.component ?? "karpenter");
    const events = settings.dryRun ? { record() {} } : recorder;
    this.isInTerm = true;
    this.watchSync(cluster);
    const running: Promise<unknown>[] = [recorder.run(signal), this.watchAllButPods(signal)];
    try {
      await Promise.all(cluster.all.map((cache) => cache.whenSynced(signal)));
      if (signal.aborted) return;
      log.info({ nodes: cluster.nodes.size, pods: cluster.pods.size }, "the caches are full");
      const { keepsHistory, metrics = noMetrics } = this.parts;
      const history =
        keepsHistory && !settings.dryRun
          ? new HistoryRecorder({ kube: fencedKube, clock, log, metrics, settings, cluster, signal, loops: this.loops })
          : undefined;
      const kube = writeThrough(history?.recording(fencedKube) ?? fencedKube, cluster.all);
      const deps = this.termOf({ cluster, events, signal, kube });
      if (history) running.push(history.run());
      if (isBeside) running.push(this.stepDownAtTakeover(signal));
      running.push(...reconcilers.map((reconciler) => reconciler(deps)));
      await Promise.all([...running, aborted(signal)]);
    } finally {
      abort();
      await Promise.allSettled(running);
      this.isInTerm = false;
    }
  }

  /** Waits until it is certain that a Dovetail holds Karpenter's Lease, or that none does. */
  private async untilTakenOver(wanted: boolean, signal: AbortSignal): Promise<void> {
    const { kube, clock, settings, log } = this.parts;
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const found = await isTakenOver(kube, settings, clock.now()).catch(messageOf);
      if (found === wanted) return;
      if (isFirst && !wanted) log.warn({ takenOver: found }, "waiting until no other Dovetail holds Karpenter's Lease");
      await clock.sleep(TAKEOVER_POLL_MS, signal);
    }
  }

  /** A Dovetail that takes Karpenter's place serves the handed-over pools too, so one that ran beside it must stop. */
  private async stepDownAtTakeover(signal: AbortSignal): Promise<void> {
    await this.untilTakenOver(true, signal);
    if (signal.aborted) return;
    const message = "another Dovetail has taken Karpenter's place, and serves every pool";
    this.parts.log.warn({}, message);
    throw new LeaseLostError(message);
  }

  /** Builds the reconcilers' dependencies. */
  private termOf(made: Pick<Term, "cluster" | "events" | "signal" | "kube">): Term {
    const { clock, random, log, settings, decider, metrics = noMetrics, groups: groupParts } = this.parts;
    const { cluster } = made;
    const leading = (): boolean => this.leading();
    const services = { ...made, leading, clock, random, log, settings, decider, metrics, loops: this.loops };
    const deps = { ...services, steering: new Steering(services) };
    const cloud = this.parts.cloud && fenceCloud(this.parts.cloud, leading);
    const nodePools = cloud && new NodePools({ ...deps, cloud });
    const groups = groupParts && new GroupProvider(deps, fenceCloud(groupParts.cloud, leading), groupParts.settings);
    cluster.providers.push(...[nodePools, groups].filter((provider) => provider !== undefined));
    if (this.election) nodePools?.writer.inherit(cluster.claims.keys());
    // A leader that did not step down may only be paused, and may yet send a write.
    const fenced = this.election?.seized ? fenceObjects(deps) : Promise.resolve();
    return { ...deps, fenced, cloud, nodePools, groups };
  }

  private watchSync(cluster: Cluster): void {
    const { clock, metrics } = this.parts;
    metrics?.gauge("karpenter_cluster_state_synced", () => [[{}, cluster.problem ? 0 : 1]]);
    metrics?.gauge("karpenter_cluster_state_unsynced_time_seconds", () => {
      this.behindSince = cluster.problem ? (this.behindSince ?? clock.now()) : undefined;
      return [[{}, (clock.now() - (this.behindSince ?? clock.now())) / SECOND]];
    });
  }
}
