/**
 * The spread that a workload gets without asking, as it does from kube-scheduler: at most half of its replicas, rounded
 * up, on one node, and not all of them in one zone. This file says which pods that covers and whether a move keeps it.
 * `solve/spread.ts` plans for it.
 */
import { SPREAD_REPLICAS } from "./annotations.js";
import { addTo, groupBy } from "./group-by.js";
import { HOSTNAME, ZONE } from "./labels.js";
import { memo } from "./memo.js";
import type { Node } from "./node.js";
import type { PlanSettings, Solution } from "./plan.js";
import { ownerKeyOf, type Pod, type PodShape, REPLICATED_KINDS, type SpreadLimits } from "./pod.js";
import type { Pool } from "./pool.js";
import { matches } from "./requirement.js";
import { runningPods } from "./running-pods.js";
import type { Snapshot } from "./snapshot.js";

/** Whether the pod is a replica of a service. A terminating pod no longer is. */
export function isReplica({ owner, deletedAt }: Pod): boolean {
  return owner !== undefined && deletedAt === undefined && REPLICATED_KINDS.has(owner.kind);
}

/** Whether a pod or a pool has not opted out. */
export function wantsSpread({ annotations }: Pod | Pool): boolean {
  return annotations?.[SPREAD_REPLICAS] !== "false";
}

/** Where a replica is. A node with no zone label is in no zone. */
type Location = Pick<Node, "name" | "labels">;

/** The replicas of a snapshot's workloads, and where they are. Build one for each snapshot, and ask it many times. */
export class ReplicaSpread {
  private readonly nodes: ReadonlyMap<string, Node>;
  private readonly optedOut: ReadonlySet<string>;
  private readonly byOwner?: ReadonlyMap<string, readonly Pod[]>;
  private readonly kept = new Map<string, { readonly limits: SpreadLimits; readonly slack: number }>();

  constructor(snapshot: Snapshot, { spreadCostPercent }: Pick<PlanSettings, "spreadCostPercent">) {
    this.optedOut = new Set(snapshot.pools.filter((pool) => !wantsSpread(pool)).map(({ name }) => name));
    this.nodes = new Map(snapshot.nodes.map((node) => [node.name, node]));
    if (spreadCostPercent > 0) this.byOwner = runningPods(snapshot).byOwner;
  }

  /** The running replicas that are spread, of the workload with this `ownerKeyOf`. */
  replicasOf(workload: string): Pod[] {
    return this.byOwner?.get(workload)?.filter((pod) => this.isSpread(pod)) ?? [];
  }

  /** The most of these replicas that share a node, and a zone, now. Pending ones are not counted. */
  crowding(replicas: readonly Pod[]): SpreadLimits {
    return crowdingOf(replicas.map((pod) => this.nodeOf(pod)));
  }

  /**
   * Running pods, marked so that the solver moves them only to places that leave each workload as well spread as it is
   * now. That is not subject to the price cap, and the solver pays for no better spread. Where no such place exists a
   * pod is still placed, so test the result with `worsenedBy`.
   */
  keep(pods: readonly Pod[]): Pod[] {
    const limits = new Map<Pod, SpreadLimits>();
    for (const [key, moved] of groupBy(pods.filter(isReplica), ownerKeyOf)) {
      const atRisk = this.limitsAtRisk(key, moved.length) ?? UNLIMITED;
      for (const pod of moved) limits.set(pod, atRisk);
    }
    return pods.map((pod) => (limits.has(pod) ? { spreadLimits: limits.get(pod), ...pod } : pod));
  }

  /** The id of one of these running pods whose workload would be spread worse if they went to these places. */
  worsenedBy(
    pods: readonly Pod[],
    { nodes, existingNodes }: Pick<Solution, "nodes" | "existingNodes">,
  ): string | undefined {
    const destinations = new Map<string, Location | undefined>();
    for (const { name, pods } of existingNodes) for (const id of pods) destinations.set(id, this.nodes.get(name));
    for (const node of nodes) for (const id of node.pods) destinations.set(id, node);
    const moved = pods.filter((pod) => destinations.has(pod.id) && this.isSpread(pod));
    for (const [key, own] of groupBy(moved, ownerKeyOf)) {
      const limits = this.limitsAtRisk(key, own.length);
      if (!limits) continue;
      const after = crowdingOf(this.replicasOf(key).map((pod) => destinations.get(pod.id) ?? this.nodeOf(pod)));
      if (after.perNode > limits.perNode || after.perZone > limits.perZone) return own[0]?.id;
    }
    return undefined;
  }

  /** The limits that a move has to keep for a workload, unless it moves too few of the replicas to pass one. */
  private limitsAtRisk(workload: string, moved: number): SpreadLimits | undefined {
    const { limits, slack } = memo(this.kept, workload, () => {
      const running = this.replicasOf(workload);
      const [wanted, now] = [spreadLimitsOf(running), this.crowding(running)];
      const [perNode, perZone] = [Math.max(wanted.perNode, now.perNode), Math.max(wanted.perZone, now.perZone)];
      return { limits: { perNode, perZone }, slack: Math.min(perNode - now.perNode, perZone - now.perZone) };
    });
    return moved > slack ? limits : undefined;
  }

  private isSpread(pod: Pod): boolean {
    const { optedOut } = this;
    return isReplica(pod) && wantsSpread(pod) && !(optedOut.size > 0 && optedOut.has(this.nodeOf(pod)?.pool ?? ""));
  }

  private nodeOf({ nodeName }: Pod): Node | undefined {
    return nodeName === undefined ? undefined : this.nodes.get(nodeName);
  }
}

export const UNLIMITED: SpreadLimits = { perNode: Infinity, perZone: Infinity };

/** The limits that a workload's replicas should keep. There is none where the workload's own rules settle the matter. */
export function spreadLimitsOf(replicas: readonly Pod[]): SpreadLimits {
  if (replicas.length < 2) return UNLIMITED;
  const shapes = [...new Set(replicas.map(({ shape }) => shape))];
  const limit = (key: string, most: number): number =>
    shapes.every((shape) => hasOwnRule(shape, key, most)) ? Infinity : most;
  return { perNode: limit(HOSTNAME, Math.ceil(replicas.length / 2)), perZone: limit(ZONE, replicas.length - 1) };
}

/** Whether the pod must stay with its own kind in one domain of the key, or is already held to `most` in each. */
function hasOwnRule({ labels, affinity, antiAffinity, spreads }: PodShape, key: string, most: number): boolean {
  return [...affinity, ...antiAffinity, ...spreads.filter(({ maxSkew }) => maxSkew <= most)].some(
    ({ topologyKey, selector }) => topologyKey === key && matches(selector, labels),
  );
}

function crowdingOf(locations: readonly (Location | undefined)[]): SpreadLimits {
  const most = (domainOf: (location: Location) => string | undefined): number => {
    const counts = new Map<string, number>();
    for (const location of locations) {
      const domain = location && domainOf(location);
      if (domain) addTo(counts, domain, 1);
    }
    return Math.max(0, ...counts.values());
  };
  return { perNode: most(({ name }) => name), perZone: most(({ labels }) => labels[ZONE]) };
}
