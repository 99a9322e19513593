import type { Demand, Orders } from "../../decide/provision.js";
import { POD } from "../../kube/kinds.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import type { Plan } from "../../model/plan.js";
import type { Context } from "../context.js";
import { periodically } from "../loop.js";
import { Batch } from "./batch.js";
import { needsNode, podsToPlace } from "./demand.js";
import { launchNodes } from "./launch-nodes.js";

/** How often pods that have no place are tried again, if the cluster has changed. */
const RETRY_MS = 10 * SECOND;
/** And if it hasn't, so that their events stay fresh. */
const REMIND_MS = 5 * MINUTE;
const SOURCES_WAIT_MS = 30 * SECOND;

/** Buys nodes for the pods that need them, a batch at a time. */
export function provisioning(context: Context): Promise<void> {
  const { cluster, signal } = context;
  const provisioner = new Provisioner(context);
  const loop = periodically(context, "provisioner", RETRY_MS, () => provisioner.round());
  cluster.onPlanWanted(() => {
    provisioner.batch.add();
    loop.trigger();
  });
  cluster.pods.subscribe((id, record, previous) => {
    const wasWaiting = previous && previous.metadata.uid === record?.metadata.uid && needsNode(previous);
    if (record && needsNode(record) && !wasWaiting && !cluster.places.of(id)) cluster.wantPlan();
  });
  return loop.run(signal);
}

class Provisioner {
  readonly batch: Batch;
  private last = { revision: -1, at: 0 };

  constructor(private readonly context: Context) {
    this.batch = new Batch(context);
    // A new leader may have come in the middle of a burst.
    this.batch.add();
    this.countUnschedulable(0);
  }

  async round(): Promise<void> {
    const { cluster, clock, decider, settings, metrics, signal } = this.context;
    const isDue = cluster.revision !== this.last.revision || clock.now() >= this.last.at + REMIND_MS;
    if (!this.batch.isOpen && !isDue) return;
    await this.batch.close();
    await this.awaitSources();
    if (signal.aborted) return;
    if (cluster.problem) throw new Error(`no plan is made on caches that are behind (${cluster.problem})`);

    const started = { revision: cluster.revision, at: clock.now() };
    const demand = this.demand();
    if (demand) {
      const plan = await decider.decide("provision", demand, settings.solveDeadlineMs);
      const seconds = (clock.now() - started.at) / SECOND;
      metrics.observe("karpenter_scheduler_scheduling_duration_seconds", { controller: "provisioner" }, seconds);
      this.report(plan);
      await this.carryOut(cluster.revision === started.revision ? plan : await this.recheck(plan));
    } else this.countUnschedulable(0);
    this.last = started;
  }

  private demand(): Demand | undefined {
    const { cluster, settings } = this.context;
    const pods = podsToPlace(this.context);
    return pods.length > 0 ? { snapshot: cluster.snapshot(), pods, settings: settings.plan } : undefined;
  }

  /** A plan made before a pool's instance types are known would pass that pool over. */
  private async awaitSources(): Promise<void> {
    const { cluster, clock, signal } = this.context;
    const deadline = clock.now() + SOURCES_WAIT_MS;
    while (!signal.aborted && clock.now() < deadline && cluster.sources.some(({ ready }) => !ready)) {
      await clock.sleep(200, signal);
    }
    for (const source of cluster.sources) await source.settle(this.context);
  }

  private async recheck({ nodes, existingNodes }: Plan): Promise<Orders> {
    const { cluster, decider, settings } = this.context;
    const demand = nodes.length + existingNodes.length > 0 ? this.demand() : undefined;
    if (!demand) return { nodes: [], existingNodes: [] };
    const orders = await decider.decide(
      "recheck",
      { ...demand, plan: { nodes, existingNodes } },
      settings.solveDeadlineMs,
    );
    if (orders.nodes.length < nodes.length) cluster.wantPlan();
    return orders;
  }

  private async carryOut({ nodes, existingNodes }: Orders): Promise<void> {
    const { steering } = this.context;
    for (const { name, pods } of existingNodes) steering.assign(pods, name);
    const keys = nodes.length > 0 ? await launchNodes(this.context, nodes, "provisioned") : [];
    for (const [index, { pods }] of nodes.entries()) {
      if (keys[index]) this.tell(pods, "Normal", "Nominated", `Pod should schedule on: nodeclaim/${keys[index]}`);
    }
    for (const { name, pods } of existingNodes) {
      const kind = this.context.cluster.nodes.get(name) ? "node" : "nodeclaim";
      this.tell(pods, "Normal", "Nominated", `Pod should schedule on: ${kind}/${name}`);
    }
  }

  private report({ nodes, unschedulable, pricePerHour, lowerBoundPerHour }: Plan): void {
    const { log, metrics } = this.context;
    this.countUnschedulable(unschedulable.length);
    for (const { pod, reason } of unschedulable)
      this.tell([pod], "Warning", "FailedScheduling", `Failed to schedule pod, ${reason}`);
    if (nodes.length === 0) return;
    const pods = nodes.reduce((total, node) => total + node.pods.length, 0);
    log.info({ nodes: nodes.length, pods, pricePerHour, lowerBoundPerHour }, "planned new nodes");
    metrics.gauge("dovetail_plan_price_per_hour", () => [[{}, pricePerHour]]);
    metrics.gauge("dovetail_plan_lower_bound_per_hour", () => [[{}, lowerBoundPerHour]]);
  }

  private countUnschedulable(count: number): void {
    this.context.metrics.gauge("karpenter_scheduler_unschedulable_pods_count", () => [
      [{ controller: "provisioner" }, count],
    ]);
  }

  private tell(podIds: readonly string[], type: "Normal" | "Warning", reason: string, message: string): void {
    const { cluster, events } = this.context;
    for (const id of podIds) {
      const object = cluster.pods.get(id)?.metadata;
      if (object) events.record({ kind: POD, object, type, reason, message });
    }
  }
}
