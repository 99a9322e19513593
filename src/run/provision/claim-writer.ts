import { NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { hasStatus } from "../../kube/api.js";
import { DeviceAllocator } from "../../model/device-allocator.js";
import { SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import type { PlannedNode } from "../../model/plan.js";
import { daemonSetsOn } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { sum } from "../../model/resources.js";
import { claimPlanOf } from "../lifecycle/annotations.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { claimName, newClaim } from "./new-claim.js";

interface ClaimWriterDeps extends Uses<"kube" | "clock" | "random" | "log" | "signal" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
}

/**
 * How many NodeClaims are written at once: enough to hide the API server's latency, and few enough to leave room for
 * other writes.
 */
const CONCURRENCY = 16;
/** How long the NodeClaims of a large plan have the API server to themselves. */
const HEAD_START_MS = 5 * SECOND;

/** Writes the NodeClaims of planned nodes. */
export class ClaimWriter {
  /** NodeClaims that may exist, though the reply to their creation was lost and no cache shows them. */
  private readonly inDoubt = new Set<string>();
  /**
   * Resolves when a large plan's NodeClaims are written, or after `HEAD_START_MS`. Launches and tolerations wait for
   * it, since their writes would slow the rest of the plan. After a crash, that rest would be planned alone, at a
   * higher price.
   */
  headStart?: Promise<unknown>;

  /** The names of the claims that this leader found or made. Absent where there is no election. */
  private known?: Set<string>;

  constructor(
    private readonly deps: ClaimWriterDeps,
    private readonly poolNamed: (name: string) => Pool | undefined,
  ) {}

  /** Takes the NodeClaims that exist when this leader's term begins. */
  inherit(names: Iterable<string>): void {
    this.known = new Set(names);
  }

  /**
   * Whether a NodeClaim was stored only after its leader had lost the Lease, or had taken the write for failed. Its pods
   * have been planned again since, so it is deleted before it is launched. No precondition can stop such a creation.
   */
  isSuperseded(claim: NodeClaim): boolean {
    return this.known?.has(claim.metadata.name) === false && claimPlanOf(claim) !== undefined;
  }

  /** Creates the NodeClaims. Returns each one's name, or undefined where it was not created. */
  async write(nodes: readonly PlannedNode[], reason: string): Promise<(string | undefined)[]> {
    const names: (string | undefined)[] = nodes.map(() => undefined);
    for (const name of this.known ?? []) if (!this.deps.cluster.claims.get(name)) this.known?.delete(name);
    const queue = nodes.entries();
    const work = async (): Promise<void> => {
      for (const [index, node] of queue) names[index] = await this.create(node, reason);
    };
    const written = Promise.all(Array.from({ length: CONCURRENCY }, work));
    if (nodes.length > CONCURRENCY) {
      this.headStart = headStartOf(written, this.deps);
      this.deps.steering.deferUntil(this.headStart);
    }
    await written;
    return names;
  }

  /**
   * Looks up each NodeClaim whose creation is in doubt, and throws if it can't. A plan that missed one would buy it
   * again.
   */
  async settle(): Promise<void> {
    for (const name of this.inDoubt) await this.lookUp(name);
  }

  private async create(node: PlannedNode, reason: string): Promise<string | undefined> {
    const { kube, cluster, steering, metrics, log, events, signal } = this.deps;
    const claim = signal.aborted ? undefined : this.claimFor(node);
    if (!claim) return undefined;
    const { name } = claim.metadata;
    this.known?.add(name);
    try {
      await kube.create(NODE_CLAIM_KIND, claim);
    } catch (error) {
      const message = `Could not create a NodeClaim: ${messageOf(error)}`;
      log.error({ nodePool: node.pool, error: messageOf(error) }, "could not create a NodeClaim");
      const object = claim.metadata.ownerReferences?.[0] ?? { name: node.pool };
      events.record({ kind: NODE_POOL_KIND, object, type: "Warning", reason: "FailedCreate", message, dedupeKey: "" });
      if (hasStatus(error, 400, 403, 404, 409, 422)) return undefined;
      this.inDoubt.add(name);
      if (!(await this.lookUp(name).catch(() => false))) return undefined;
    }
    steering.assign(node.pods, name);
    const { instanceType, zone, capacityType, pricePerHour, pool: nodepool } = node;
    log.info(
      { nodeClaim: name, instanceType, zone, capacityType, pricePerHour, pods: node.pods.length },
      "created a NodeClaim",
    );
    const relaxed = String(node.minValuesRelaxed ?? false);
    metrics.count("karpenter_nodeclaims_created_total", { reason, nodepool, min_values_relaxed: relaxed });
    return cluster.claims.get(name)?.metadata.name;
  }

  private claimFor(node: PlannedNode): NodeClaim | undefined {
    const { cluster, random } = this.deps;
    const nodePool = cluster.nodePools.get(node.pool)?.stored;
    const pool = this.poolNamed(node.pool);
    if (!nodePool || !pool) return undefined;
    const pods = node.pods.flatMap((id) => cluster.pods.get(id)?.pod ?? []);
    const daemons = daemonSetsOn(cluster.admittedDaemonSets(), node.labels, node.taints);
    const requests = sum([...pods, ...daemons].map(({ shape }) => shape.requests));
    const shapes = pods.map(({ shape }) => shape);
    return newClaim({
      name: claimName(pool.name, random),
      nodePool,
      pool,
      node,
      requests,
      shapes,
      drivers: this.driversFor(node),
    });
  }

  /** The DRA drivers that the node's pods need. Extended resources are left out, as a device plugin may serve them. */
  private driversFor(node: PlannedNode): string[] {
    const { cluster } = this.deps;
    const allocator = DeviceAllocator.of(cluster.devices.on(node));
    const records = node.pods.flatMap((id) => cluster.pods.get(id) ?? []).filter(({ pod }) => pod.shape.resourceClaims);
    const claims = records.flatMap((record) => cluster.podOf(record).shape.deviceClaims ?? []);
    const chosen = [...new Set(claims)].flatMap(
      (claim) => allocator.allocate([claim], allocator.usageOf())?.flat() ?? [],
    );
    return [...new Set(chosen.map(({ device }) => device.driver))].filter(Boolean).sort();
  }

  private async lookUp(name: string): Promise<boolean> {
    const { kube, cluster, steering } = this.deps;
    const claim = await kube.get<NodeClaim>(NODE_CLAIM_KIND, { name });
    this.inDoubt.delete(name);
    if (!claim) {
      this.known?.delete(name);
      return false;
    }
    cluster.claims.wrote(claim);
    steering.assign(claimPlanOf(claim)?.pods ?? [], name);
    return true;
  }
}

function headStartOf(writes: Promise<unknown>, { clock }: ClaimWriterDeps): Promise<void> {
  const done = new AbortController();
  const end = (): void => done.abort();
  writes.then(end, end);
  return clock.sleep(HEAD_START_MS, done.signal);
}
