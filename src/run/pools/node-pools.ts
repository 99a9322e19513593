import { NODE_POOL_HASH } from "../../api/hash/node-pool.js";
import { toNode } from "../../api/node/merge.js";
import { BESIDE_KARPENTER, isHandedOver } from "../../api/pool/hand-over.js";
import { applyOverlays, type Overlay, overlayConflicts, resourcesByChoice } from "../../api/pool/overlay.js";
import { toPool } from "../../api/pool/pool.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import type { Cloud } from "../../cloud/cloud.js";
import { findCondition, isTrue } from "../../kube/conditions.js";
import { Derived, DerivedByName, DerivedEach } from "../../model/derived.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, type Labels, NODE_POOL, ZONE } from "../../model/labels.js";
import type { Node } from "../../model/node.js";
import type { PlannedNode } from "../../model/plan.js";
import type { Pool } from "../../model/pool.js";
import type { CapacityProvider, RemovalOptions, StateNode } from "../capacity-provider.js";
import { claimPlanOf } from "../lifecycle/annotations.js";
import { deleteClaim } from "../lifecycle/delete-claim.js";
import { settlesAt, strayTaints } from "../lifecycle/stray-taints.js";
import { ClaimWriter } from "../provision/claim-writer.js";
import type { Stored } from "../state/caches.js";
import type { Cluster } from "../state/cluster.js";
import { reservedTaint } from "../steering/marks.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { Catalogs } from "./catalogs.js";
import { Interruptions } from "./interruptions.js";
import { PoolBackoff } from "./pool-backoff.js";
import { Shortages } from "./shortages.js";
import { NodePoolSizes, withSizes } from "./sizes.js";

interface NodePoolsDeps
  extends Uses<"kube" | "clock" | "random" | "log" | "settings" | "signal" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly cloud: Cloud;
}

interface Configured {
  /** The pools by name, with observed sizes and NodeOverlays applied. Offerings that are sold out are still listed. */
  readonly pools: ReadonlyMap<string, Pool>;
  /** The reason for each NodeOverlay that is left out. */
  readonly conflicts: ReadonlyMap<string, string>;
}

interface NodeDescription {
  readonly described: Node;
  /** What it counts as while a taint that its pool doesn't list may yet go. */
  readonly settling?: { readonly node: Node; readonly until: number };
}

/** The pools that NodePools describe, and the nodes that have NodeClaims. */
export class NodePools implements CapacityProvider {
  readonly catalogs: Catalogs;
  readonly sizes = new NodePoolSizes();
  readonly shortages: Shortages;
  readonly interruptions: Interruptions;
  readonly backoff: PoolBackoff;
  readonly writer: ClaimWriter;
  private readonly specs = new Derived<string>();
  private readonly configuration = new Derived<Configured>();
  private readonly plain = new DerivedByName<Pool>();
  private readonly overlaid = new DerivedEach<Pool, Pool>();
  private readonly offer = new Derived<Pool[]>();
  private readonly described = new DerivedEach<NodeClaim, NodeDescription>();
  private readonly listed = new Derived<readonly StateNode[]>();
  private changes = 0;
  private lastOffer?: readonly Pool[];
  /** When the next node that is waiting out a taint runs out of time. */
  private nextSettlingAt = Infinity;

  constructor(private readonly deps: NodePoolsDeps) {
    const { clock, settings } = deps;
    this.catalogs = new Catalogs(settings.featureGates.ReservedCapacity);
    this.shortages = new Shortages(clock);
    this.interruptions = new Interruptions(clock);
    this.backoff = new PoolBackoff(clock);
    this.writer = new ClaimWriter(deps, (name) => this.configured.pools.get(name));
  }

  get revision(): number {
    const offer = this.pools();
    if (offer !== this.lastOffer || this.deps.clock.now() >= this.nextSettlingAt) this.changes++;
    if (this.deps.clock.now() >= this.nextSettlingAt) this.nextSettlingAt = Infinity;
    this.lastOffer = offer;
    return this.changes;
  }

  get ready(): boolean {
    return [...this.deps.cluster.nodeClasses.values()].every(
      (nodeClass) => nodeClass.metadata.deletionTimestamp || this.catalogs.wasTried(nodeClass),
    );
  }

  get configured(): Configured {
    const { nodePools, nodeClasses, overlays } = this.deps.cluster;
    // A write to a status changes no pool, and decisions keep what they have worked out of a pool that is the same.
    const specs = this.specs.get([nodePools.revision, nodeClasses.revision, overlays.revision], () => {
      const objects = [...nodePools.values(), ...overlays.values()].map(({ stored }) => stored);
      return specsOf([...objects, ...nodeClasses.values()]);
    });
    return this.configuration.get([specs, this.catalogs.revision, this.sizes.revision], () => this.configure());
  }

  pools(): readonly Pool[] {
    const { pools } = this.configured;
    const served = [...pools.values()].filter(({ name }) => this.serves(name));
    const names = served.map(({ name }) => name).join();
    return this.offer.get([pools, names, this.shortages.revision, this.backoff.pauses, this.interruptions.recent], () =>
      served.map((pool) => this.backoff.apply(this.shortages.apply(this.interruptions.apply(pool)))),
    );
  }

  /** A pool that is on its way over is nobody's for the moment. */
  karpenterPools(): Pool[] {
    const { nodePools, isBesideKarpenter } = this.deps.cluster;
    const others = isBesideKarpenter ? [...nodePools.values()].filter(({ stored }) => !isHandedOver(stored)) : [];
    return others.flatMap(({ stored: { metadata } }) =>
      metadata.deletionTimestamp ? [] : (this.configured.pools.get(metadata.name) ?? []),
    );
  }

  private serves(pool: string): boolean {
    const { nodePools, isBesideKarpenter } = this.deps.cluster;
    if (!isBesideKarpenter) return true;
    const stored = nodePools.get(pool)?.stored;
    return stored !== undefined && isHandedOver(stored) && isTrue(stored.status?.conditions, BESIDE_KARPENTER);
  }

  stateNodes(): readonly StateNode[] {
    const { claims, nodes, nodePools } = this.deps.cluster;
    return this.listed.get([claims.revision, nodes.revision, nodePools.revision], () =>
      [...claims.values()].filter((claim) => this.serves(poolOf(claim))).map((claim) => this.stateNodeOf(claim)),
    );
  }

  stateNode(name: string): StateNode | undefined {
    const { claims, nodes } = this.deps.cluster;
    const claim = claims.get(name) ?? claims.byIndex("providerId", nodes.get(name)?.providerId ?? "")[0];
    return claim && this.serves(poolOf(claim)) ? this.stateNodeOf(claim) : undefined;
  }

  describe(stateNode: StateNode): Node {
    const { claim, node, name } = stateNode;
    if (!claim) throw new Error(`${name} has no NodeClaim`);
    const pool = this.configured.pools.get(poolOf(claim));
    const volumeLimits = this.deps.cluster.csiNodes.get(name)?.limits;
    const { described, settling } = this.described.get(claim, [node, pool, volumeLimits], () =>
      descriptionOf(stateNode, claim, toNode({ node, volumeLimits, ...asPlanned(claim, pool) })),
    );
    if (!settling || this.deps.clock.now() >= settling.until) return described;
    this.nextSettlingAt = Math.min(this.nextSettlingAt, settling.until);
    return settling.node;
  }

  endProbes(): void {
    this.shortages.forgetLapsed();
  }

  settle(): Promise<void> {
    return this.writer.settle();
  }

  launch(nodes: readonly PlannedNode[], reason: string): Promise<(string | undefined)[]> {
    const bought = nodes.map((node) => ({
      ...this.shortages.buy(node.pool, node),
      alternatives: this.alternativesOf(node).map(Shortages.plain),
    }));
    return this.writer.write(bought, reason);
  }

  /**
   * Karpenter goes by price and not by a claim's order, so it is offered nothing that only looks cheaper than the planned
   * type, such as a burstable one. A pool with minValues needs them all.
   */
  private alternativesOf({ pool, alternatives, pricePerHour }: PlannedNode): PlannedNode["alternatives"] {
    const needsAll = this.configured.pools.get(pool)?.requirements.some(({ minValues }) => minValues);
    if (!this.deps.cluster.isBesideKarpenter || needsAll) return alternatives;
    return alternatives.filter((each) => each.pricePerHour >= pricePerHour);
  }

  async remove({ claim }: StateNode, reason: string, removal: RemovalOptions): Promise<void> {
    if (claim) await deleteClaim(this.deps, claim, reason, removal);
  }

  /** The drift hashes of a NodeClaim, or of a NodePool and its NodeClass, as one string. */
  versionOf(annotations: Labels = {}): string {
    return [NODE_POOL_HASH, this.deps.cloud.nodeClassHash].map((hash) => hash && annotations[hash.annotation]).join();
  }

  /** The version of the nodes that the pool would launch now. */
  currentVersionOf({ metadata, spec }: NodePool): string {
    const nodeClass = this.deps.cluster.nodeClasses.get(spec.template.spec.nodeClassRef.name);
    return this.versionOf({ ...metadata.annotations, ...nodeClass?.metadata.annotations });
  }

  private stateNodeOf(claim: NodeClaim): StateNode {
    const [node] = this.deps.cluster.nodes.byIndex("providerId", claim.status?.providerID ?? "");
    const key = claim.metadata.name;
    return { name: node?.metadata.name ?? key, key, claim, node, provider: this };
  }

  private configure(): Configured {
    const { nodePools, overlays: cache } = this.deps.cluster;
    const all: Overlay[] = [...cache.values()].flatMap(({ value }) => value ?? []);
    const overlaySpecs = specsOf([...cache.values()].map(({ stored }) => stored));
    const plain = [...nodePools.values()].flatMap(({ stored, value }) =>
      value ? [this.toPool(stored, value, all, overlaySpecs)] : [],
    );
    this.plain.keepOnly(plain.map(({ name }) => name));
    const conflicts = overlayConflicts(plain, all);
    const overlays = all.filter(({ metadata }) => !conflicts.has(metadata.name));
    const inputs = [overlaySpecs, [...conflicts.keys()].join()];
    const overlay = (pool: Pool): Pool => this.overlaid.get(pool, inputs, () => applyOverlays(pool, overlays));
    return { pools: new Map(plain.map((pool) => [pool.name, overlay(pool)])), conflicts };
  }

  /** A change to one pool leaves the others the same objects, and so their nodes too. */
  private toPool(stored: Stored, nodePool: NodePool, overlays: readonly Overlay[], overlaySpecs: string): Pool {
    const { metadata, spec } = nodePool;
    const { name } = spec.template.spec.nodeClassRef;
    const types = this.catalogs.typesOf(name);
    const problem = this.catalogs.problemOf(name, this.deps.cluster.nodeClasses.get(name));
    const version = this.currentVersionOf(nodePool);
    const sizes = this.sizes.of({ pool: metadata.name, version });
    return this.plain.get(metadata.name, [specsOf([stored]), overlaySpecs, types, problem, version, sizes], () => {
      const pool = toPool(nodePool, types ?? []);
      return withSizes({ ...pool, blocked: pool.blocked ?? problem }, sizes, resourcesByChoice(pool, overlays));
    });
  }
}

/** A string that changes with anything but the objects' status. */
function specsOf(objects: readonly Stored[]): string {
  return JSON.stringify(objects.map(({ metadata }) => ({ ...metadata, resourceVersion: undefined })));
}

export function poolOf(claim: NodeClaim): string {
  return claim.metadata.labels?.[NODE_POOL] ?? "";
}

function descriptionOf(stateNode: StateNode, claim: NodeClaim, node: Node): NodeDescription {
  // Pods that come later should not wait for a launch that keeps failing.
  if (isFailing(claim)) return { described: { ...node, taints: [...node.taints, reservedTaint(stateNode.key)] } };
  const stray = strayTaints(claim, node);
  if (stray.length === 0 || node.phase === "leaving") return { described: node };
  const taints = node.taints.filter((taint) => !stray.includes(taint));
  return { described: node, settling: { node: { ...node, phase: "starting", taints }, until: settlesAt(stateNode) } };
}

function isFailing({ status }: NodeClaim): boolean {
  return findCondition(status?.conditions, "Launched")?.reason === "LaunchFailed";
}

/** Until it has an instance, a claim counts as the offering that was planned for it. */
function asPlanned(claim: NodeClaim, pool: Pool | undefined): { claim: NodeClaim; pool?: Pool } {
  const planned = claim.status?.providerID ? undefined : claimPlanOf(claim)?.choices[0];
  if (!planned || !pool) return { claim, pool };
  const sold = { [INSTANCE_TYPE]: planned.instanceType, [ZONE]: planned.zone, [CAPACITY_TYPE]: planned.capacityType };
  return {
    claim: { ...claim, metadata: { ...claim.metadata, labels: { ...sold, ...claim.metadata.labels } } },
    pool: { ...pool, instanceTypes: pool.instanceTypes.filter(({ name }) => name === planned.instanceType) },
  };
}
