import { readPod } from "../../api/pod/record.js";
import { isFinished } from "../../api/pod/status.js";
import type { SimInstance } from "../../cloud/sim/api.js";
import type { KubeObject } from "../../kube/api.js";
import { keyOf } from "../../kube/key.js";
import { addTo, groupBy } from "../../model/group-by.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, ZONE } from "../../model/labels.js";
import type { ReplayOutcome } from "../../model/replay.js";
import { amountOf } from "../../model/resources.js";
import type { Goods } from "../cloud/machine.js";
import type { PodObject } from "../objects.js";
import type { World } from "../world.js";
import type { Account } from "./account.js";

interface EventObject extends KubeObject {
  readonly reason?: string;
  readonly message?: string;
  readonly involvedObject?: { readonly uid?: string };
}

/** Watches a world from now on, and enters what happens in an account. */
export class Ledger {
  /** Until this is set, instances are those that the cluster starts with. */
  countsLaunches = false;
  readonly #reclaimed = new Set<string>();
  /** The pods that the incidents of each moment took. */
  readonly #losses = new Map<number, number>();
  /** By the uid of a pending pod, why the controller can't place it. */
  readonly #refusals = new Map<string | undefined, string | undefined>();

  constructor(
    private readonly world: World,
    readonly account: Account,
  ) {
    const { clock, cluster, cloud } = world;
    cluster.onChange((kind, after, before) => {
      if (kind !== "Pod") return;
      enterPod(account, clock.now(), after as PodObject, before as PodObject);
      if (!after) this.#refusals.delete(before?.metadata.uid);
    });
    cloud.listeners.add((instance, goods) => this.#instanceChanged(instance, goods));
    world.intercept = async (call, proceed) => {
      // Events are read here and not stored, since a week of them would fill the memory.
      if (call.kind === "Event") return this.#noteEvent(call.body as EventObject);
      if (call.kind !== "Pod" || (call.verb !== "evict" && call.verb !== "delete")) return proceed();
      const pod = cluster.find<PodObject>("Pod", call.name ?? "", (call.body as KubeObject["metadata"]).namespace);
      const counts = pod && !isDaemon(pod) && !pod.metadata.deletionTimestamp;
      return proceed().then(() => counts && account.evicted(clock.now()));
    };
  }

  /** But for those of DaemonSets. */
  podsOn(nodeNames: readonly string[]): number {
    const nodes = new Set<string | undefined>(nodeNames);
    return this.world.cluster.all<PodObject>("Pod").filter((pod) => nodes.has(pod.spec.nodeName) && !isDaemon(pod))
      .length;
  }

  lost(nodeNames: readonly string[]): void {
    addTo(this.#losses, this.world.clock.now(), this.podsOn(nodeNames));
  }

  reclaimed(instances: readonly SimInstance[]): void {
    for (const { id } of instances) this.#reclaimed.add(id);
    this.lost(instances.map(({ nodeName }) => nodeName));
  }

  wasReclaimed({ id }: SimInstance): boolean {
    return this.#reclaimed.has(id);
  }

  outcome(): ReplayOutcome {
    const { summary, intervals } = this.account.outcome(this.world.clock.now());
    const losses = { reclaimedNodes: this.#reclaimed.size, worstPodLoss: Math.max(0, ...this.#losses.values()) };
    return { summary: { ...summary, ...losses }, stillWaiting: this.#stillWaiting(), intervals };
  }

  #instanceChanged(
    { nodeName: name, state, pool, zone, capacityType, pricePerHour }: SimInstance,
    { type }: Goods,
  ): void {
    const now = this.world.clock.now();
    const labels = { ...type.labels, [INSTANCE_TYPE]: type.name, [ZONE]: zone, [CAPACITY_TYPE]: capacityType };
    if (state === "running") this.account.nodeCame(now, { name, labels, pool, pricePerHour }, this.countsLaunches);
    else this.account.nodeWent(now, name);
  }

  #noteEvent(event: EventObject): EventObject {
    if (event.reason === "FailedScheduling") this.#refusals.set(event.involvedObject?.uid, event.message);
    return event;
  }

  #stillWaiting(): ReplayOutcome["stillWaiting"] {
    const unbound = this.world.pendingPods().filter((pod) => !pod.spec.nodeName && !isDaemon(pod));
    return [...groupBy(unbound, workloadOf)].map(([workload, pods]) => ({
      workload,
      pods: pods.length,
      reason: pods.map(({ metadata }) => this.#refusals.get(metadata.uid)).find(Boolean),
    }));
  }
}

/**
 * Enters one change of a pod: its wait, and the CPU that it requests of a burstable node. `billed` gives the time and
 * the node's name to enter that CPU under, where the account has others.
 */
export function enterPod(
  account: Account,
  at: number,
  after?: PodObject,
  before?: PodObject,
  billed: { readonly at: number; readonly node?: string } = { at },
): void {
  const pod = (after ?? before) as PodObject;
  const uid = pod.metadata.uid ?? "";
  const [from, to] = [before, after].map((each) => (each && !isFinished(each) ? each.spec.nodeName : undefined));
  if (!before && !isDaemon(pod) && !isFinished(pod)) account.podCame(at, uid);
  if (!after || after.spec.nodeName) account.podSettled(at, uid);
  const node = billed.node ?? from ?? to;
  if (from !== to && node && account.isBurstable(node))
    account.cpuChanged(billed.at, node, (to ? 1 : -1) * amountOf(readPod(pod).pod.shape.requests, "cpu"));
}

export function isDaemon({ metadata }: PodObject): boolean {
  return ["DaemonSet", "Node"].includes(metadata.ownerReferences?.[0]?.kind ?? "");
}

function workloadOf({ metadata: { name, namespace, labels, ownerReferences } }: PodObject): string {
  const owner = ownerReferences?.[0]?.name.replace(`-${labels?.["pod-template-hash"]}`, "");
  return keyOf({ namespace, name: owner ?? name });
}
