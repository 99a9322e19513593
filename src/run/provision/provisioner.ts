/**
 * Provisioning turns pending pods into nodes. Each round waits for a batch of pods, finds those that need a node
 * (`demand.ts`), has a plan made on a worker thread (`decide/provision.ts`), and requests the plan's nodes
 * (`launch-nodes.ts`). For a NodePool, the request is a NodeClaim, which `lifecycle/` then launches.
 */

import type { PlanActions } from "../../decide/provision.js";
import { POD } from "../../kube/kinds.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import type { Plan } from "../../model/plan.js";
import type { Pod } from "../../model/pod.js";
import type { Decider } from "../decider/decider.js";
import { type LoopDeps, periodically } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { demandOf, mayJoin, needsNode, waitsInGang } from "./demand.js";
import { Gangs } from "./gangs.js";
import { LaunchBackoff } from "./launch-backoff.js";
import { launchNodes } from "./launch-nodes.js";
import { Standoffs } from "./standoffs.js";

interface ProvisionerDeps extends LoopDeps, Uses<"kube" | "settings" | "events"> {
  readonly decider: Decider;
  readonly cluster: Cluster;
  readonly steering: Steering;
}

/** How often unschedulable pods are planned again, if the cluster has changed. */
const RETRY_MS = 10 * SECOND;
/** How often they are planned again if nothing has changed, so that their events stay fresh. */
const REMIND_MS = 5 * MINUTE;
/** After this long with no plan, the solver's thread is sent a fresh snapshot while the batch is still gathering. */
const COLD_MS = 30 * SECOND;
/** How long a plan waits for a pool's instance types to be known. */
const PROVIDERS_WAIT_MS = 30 * SECOND;

const NO_PLAN: Plan = { nodes: [], existingNodes: [], unschedulable: [], pricePerHour: 0, lowerBoundPerHour: 0 };

/** `isStale` says that the cluster has changed since the plan's snapshot. `pods` are those that it was made for. */
type PlanHandler = (plan: Plan, isStale: boolean, pods: readonly Pod[]) => Promise<void>;

/** Buys nodes for the pods that need them. */
export function provisioning(deps: ProvisionerDeps): Promise<void> {
  const backoff = new LaunchBackoff(deps);
  const standoffs = new Standoffs(deps.cluster);
  deps.steering.onStranded((stranding) => backoff.stranded(stranding));
  deps.steering.onStranded((stranding) => standoffs.stranded(stranding));
  const gangs = new Gangs(deps);
  const act: PlanHandler = async (plan, isStale, pods) =>
    gangs.review(plan, pods, await applyPlan(deps, backoff, plan, isStale, pods));
  return planning(deps, act, backoff, standoffs);
}

/** Plans for the pods that need nodes, a batch at a time, and hands each plan to `act`. A dry run only reports it. */
export function planning(
  deps: Pick<ProvisionerDeps, "clock" | "log" | "settings" | "signal" | "decider" | "metrics" | "cluster" | "loops">,
  act: PlanHandler,
  backoff?: LaunchBackoff,
  standoffs?: Standoffs,
): Promise<void> {
  const { cluster, signal } = deps;
  const provisioner = new Provisioner(deps, act, backoff, standoffs);
  const loop = periodically(deps, "provisioner", RETRY_MS, () => provisioner.round());
  cluster.onPlanWanted(() => {
    provisioner.batch.add();
    loop.trigger();
  });
  cluster.pods.subscribe((id, record, previous) => {
    const wasWaiting = previous && previous.metadata.uid === record?.metadata.uid && needsNode(previous);
    // The open batch has it already, and need not wait for the scheduler to fail each pod of a burst.
    if (provisioner.batch.isOpen && previous?.metadata.uid === record?.metadata.uid && previous && mayJoin(previous))
      return;
    if (record && needsNode(record) && !wasWaiting && !cluster.nominations.of(id)) cluster.wantPlan();
    else if (record && !previous && waitsInGang(cluster, record)) cluster.wantPlan();
    else if (record?.untried && !previous && provisioner.batch.isOpen) provisioner.batch.add();
  });
  return loop.run(signal);
}

class Provisioner {
  readonly batch: Batch;
  private last = { revision: -1, at: 0 };
  private warmAt = -Infinity;

  constructor(
    private readonly deps: Pick<
      ProvisionerDeps,
      "clock" | "log" | "settings" | "signal" | "decider" | "metrics" | "cluster"
    >,
    private readonly act: PlanHandler,
    private readonly backoff?: LaunchBackoff,
    private readonly standoffs?: Standoffs,
  ) {
    this.batch = new Batch(deps);
    // Pods may still be arriving as this leader takes over, so its first plan waits for a batch too.
    this.batch.add();
    this.countUnschedulable(0);
  }

  async round(): Promise<void> {
    const { cluster, clock, decider, settings, metrics, signal } = this.deps;
    const dueAt = Math.min(this.last.at + REMIND_MS, this.backoff?.nextEndAfter(this.last.at) ?? Infinity);
    const isDue = cluster.revision !== this.last.revision || clock.now() >= dueAt;
    if (!this.batch.isOpen && !isDue) return;
    if (this.batch.isOpen && clock.now() > this.warmAt + COLD_MS && cluster.providers.every(({ ready }) => ready)) {
      this.warmAt = clock.now();
      decider.warmUp?.({ snapshot: cluster.snapshot(), settings: settings.plan });
    }
    await this.batch.close();
    await this.awaitProviders();
    if (signal.aborted) return;
    if (cluster.problem) throw new Error(`no plan is made on caches that are behind (${cluster.problem})`);

    // Pods on leaving nodes that this plan must count where they are. The next round places them.
    const staying = this.standoffs?.resolve();
    const started = { revision: cluster.revision, at: clock.now() };
    const demand = demandOf(this.deps, ({ id }) => !this.backoff?.isBackingOff(id) && !staying?.has(id));
    const plan = demand ? await decider.decide("provision", demand, settings.solveDeadlineMs) : NO_PLAN;
    const seconds = (clock.now() - started.at) / SECOND;
    if (demand) {
      this.warmAt = clock.now();
      metrics.observe("karpenter_scheduler_scheduling_duration_seconds", { controller: "provisioner" }, seconds);
    }
    this.report(plan, seconds);
    await this.act(plan, cluster.revision !== started.revision, demand?.pods ?? []);
    this.last = started;
    if (staying?.size) cluster.wantPlan();
  }

  /** A plan made before a pool's instance types are known would pass that pool over. */
  private async awaitProviders(): Promise<void> {
    const { cluster, clock, signal } = this.deps;
    const deadline = clock.now() + PROVIDERS_WAIT_MS;
    while (!signal.aborted && clock.now() < deadline && cluster.providers.some(({ ready }) => !ready)) {
      await clock.sleep(200, signal);
    }
    for (const provider of cluster.providers) await provider.settle();
  }

  private report({ nodes, unschedulable, pricePerHour, lowerBoundPerHour, refusedPods }: Plan, seconds: number): void {
    const { log, metrics } = this.deps;
    this.countUnschedulable(unschedulable.length);
    if (refusedPods) {
      metrics.count("dovetail_plan_refused_pods_total", {}, refusedPods);
      log.warn({ pods: refusedPods }, "the checker refused part of a plan, so those pods got a fallback plan");
    }
    if (nodes.length === 0) return;
    const pods = nodes.reduce((total, node) => total + node.pods.length, 0);
    log.info({ nodes: nodes.length, pods, pricePerHour, lowerBoundPerHour, seconds }, "planned new nodes");
    metrics.gauge("dovetail_plan_price_per_hour", () => [[{}, pricePerHour]]);
    metrics.gauge("dovetail_plan_lower_bound_per_hour", () => [[{}, lowerBoundPerHour]]);
  }

  private countUnschedulable(count: number): void {
    this.deps.metrics.gauge("karpenter_scheduler_unschedulable_pods_count", () => [
      [{ controller: "provisioner" }, count],
    ]);
  }
}

/** Gathers pending pods until none has come for the idle duration, or the maximum duration has passed. */
class Batch {
  private openedAt?: number;
  private lastAt = 0;

  constructor(private readonly deps: Pick<ProvisionerDeps, "clock" | "settings" | "signal">) {}

  get isOpen(): boolean {
    return this.openedAt !== undefined;
  }

  add(): void {
    this.lastAt = this.deps.clock.now();
    this.openedAt ??= this.lastAt;
  }

  /** Waits until the batch is due. A pod that arrives after that is in the next batch. */
  async close(): Promise<void> {
    const { clock, settings, signal } = this.deps;
    while (this.openedAt !== undefined && !signal.aborted) {
      const closesAt = Math.min(this.lastAt + settings.batchIdleMs, this.openedAt + settings.batchMaxMs);
      if (clock.now() >= closesAt) break;
      await clock.sleep(closesAt - clock.now(), signal);
    }
    this.openedAt = undefined;
  }
}

/**
 * Requests the nodes of a plan that are still needed, and gives each pod an event that names its node or says why it
 * has none. Returns the pods of each node that was requested, by its key.
 */
async function applyPlan(
  deps: Pick<ProvisionerDeps, "settings" | "decider" | "events" | "cluster" | "steering">,
  backoff: LaunchBackoff,
  proposed: Plan,
  isStale: boolean,
  pods: readonly Pod[],
): Promise<Map<string, readonly string[]>> {
  const { cluster, steering } = deps;
  const plan = backoff.review(proposed);
  for (const { pod, reason } of plan.unschedulable) {
    recordPodEvents(deps, [pod], "Warning", "FailedScheduling", `Failed to schedule pod, ${reason}`);
  }
  for (const provider of cluster.providers) provider.refused?.(plan.unschedulable);
  const nominate = (pods: readonly string[], name: string): void => {
    const kind = cluster.nodes.get(name) ? "node" : "nodeclaim";
    recordPodEvents(deps, pods, "Normal", "Nominated", `Pod should schedule on: ${kind}/${name}`);
  };
  const { nodes, existingNodes } = isStale ? await recheck(deps, plan, pods) : plan;
  for (const { name, pods } of existingNodes) {
    steering.assign(pods, name);
    nominate(pods, name);
  }
  const keys = nodes.length > 0 ? await launchNodes(deps, nodes, "provisioned") : [];
  const bought = new Map<string, readonly string[]>();
  for (const [index, { pods }] of nodes.entries()) {
    const key = keys[index];
    if (!key) continue;
    nominate(pods, key);
    backoff.bought(pods, key);
    bought.set(key, pods);
  }
  return bought;
}

/** Checks a plan against a fresh snapshot, and keeps the part that is still valid and needed. */
async function recheck(
  deps: Pick<ProvisionerDeps, "settings" | "decider" | "cluster">,
  { nodes, existingNodes }: Plan,
  pods: readonly Pod[],
): Promise<PlanActions> {
  const { cluster, decider, settings } = deps;
  const asked = new Set(pods.map(({ id }) => id));
  const demand = nodes.length + existingNodes.length > 0 ? demandOf(deps, ({ id }) => asked.has(id)) : undefined;
  if (!demand) return { nodes: [], existingNodes: [] };
  const actions = await decider.decide(
    "recheck",
    { ...demand, plan: { nodes, existingNodes } },
    settings.solveDeadlineMs,
  );
  if (actions.nodes.length < nodes.length) cluster.wantPlan();
  return actions;
}

function recordPodEvents(
  { cluster, events }: Pick<ProvisionerDeps, "events" | "cluster">,
  podIds: readonly string[],
  type: "Normal" | "Warning",
  reason: string,
  message: string,
): void {
  for (const id of podIds) {
    const object = cluster.pods.get(id)?.metadata;
    if (object) events.record({ kind: POD, object, type, reason, message });
  }
}
