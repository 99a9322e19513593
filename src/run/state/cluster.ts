import { isDeepStrictEqual } from "node:util";
import { toBudget } from "../../api/budget.js";
import { type PodGroupRecord, podGroupOf, requestOf, withGang } from "../../api/gang.js";
import { toNode } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import type { Admission } from "../../api/pod/admission.js";
import type { PodRecord } from "../../api/pod/record.js";
import { withVolumes } from "../../api/storage/resolve.js";
import { awaitedDaemonPods, toDaemonSet } from "../../api/workload/daemon-set.js";
import { withNextRequests } from "../../api/workload/successor.js";
import type { Cloud } from "../../cloud/cloud.js";
import type { Services } from "../../kube/services.js";
import { Derived, DerivedEach } from "../../model/derived.js";
import { groupBy } from "../../model/group-by.js";
import type { Blocker } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import { pauseAt } from "../../model/pause.js";
import { type DaemonSet, type Pod, successorOf } from "../../model/pod.js";
import { joinPods, type PodsByNode } from "../../model/pods-by-node.js";
import type { Pool } from "../../model/pool.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { CapacityProvider, RemovalOptions, StateNode } from "../capacity-provider.js";
import { SYSTEM_NAMESPACE } from "../identity.js";
import type { RunSettings } from "../settings.js";
import { holdDeadline } from "../steering/marks.js";
import { type Nomination, Nominations } from "../steering/nominations.js";
import { Caches } from "./caches.js";
import { ClusterDevices } from "./devices.js";
import { Observer } from "./observer.js";
import { ClusterStorage } from "./storage.js";

/**
 * The controller's view of the cluster: the watch caches, the capacity providers' nodes and the nominations. `snapshot`
 * turns it into the input of every decision.
 */
export class Cluster extends Caches {
  readonly providers: CapacityProvider[] = [];
  readonly nominations = new Nominations();
  /** The ready replicas whose eviction has just begun, by uid. Drains run side by side, and the caches lag behind them. */
  readonly evictions = new Map<string | undefined, { readonly service: string; readonly at: number }>();
  /** Pending pods that are not in the API server, such as a buffer's. Provisioning buys room for them. */
  readonly extraPods = new Set<() => readonly Pod[]>();
  /** Virtual pods whose room consolidation leaves free, besides those of CapacityBuffers. */
  readonly bookedPods = new Set<() => readonly Pod[]>();
  /** Predicates for pending pods that get no node for now. Whoever adds one asks for a plan when its answer changes. */
  readonly deferrals = new Set<(pod: Pod) => boolean>();
  /** Each is called with a node's key and the reason, in snake case, just before the node is removed. */
  readonly removalListeners = new Set<(key: string, reason: string) => void>();
  private readonly clock: Services["clock"];
  /** The gangs that get no node for now, each with the reason. */
  readonly waitingGangs = new Map<string, string>();
  readonly devices: ClusterDevices;
  private readonly planWanted = new Set<() => void>();
  private changes = 0;
  private readonly observer: Observer;
  private readonly unmanagedNodes = new DerivedEach<NodeRecord, Node>();
  private readonly listed = new Derived<readonly StateNode[]>();
  private readonly admitted = new Derived<DaemonSet[]>();
  private readonly storage = new ClusterStorage(this);
  private readonly gangMembers = new DerivedEach<Pod, Pod>();
  private readonly plainPods = new DerivedEach<readonly PodRecord[], readonly Pod[] | undefined>();
  private readonly resolved = new DerivedEach<PodRecord, Pod>();

  constructor(
    services: Services,
    private readonly settings: RunSettings,
    private readonly cloud?: Pick<Cloud, "nodeClassKind">,
  ) {
    super(services, settings, cloud);
    this.clock = services.clock;
    this.observer = new Observer(this, services);
    this.devices = new ClusterDevices(this, services);
    for (const cache of this.all) {
      cache.subscribe((_key, record, previous) => {
        if (!record || !previous || !isDeepStrictEqual(withoutVolatileFields(record), withoutVolatileFields(previous)))
          this.changes++;
      });
    }
  }

  /** Rises whenever a snapshot may differ from the last. */
  get revision(): number {
    return this.providers.reduce((total, { revision }) => total + revision, this.changes + this.nominations.revision);
  }

  /** Why the caches can't be trusted now, if so. */
  get problem(): string | undefined {
    const behind = this.all.find(({ synced, problem }) => !synced || problem);
    return behind && `${behind.kind.plural}: ${behind.problem ?? "not listed yet"}`;
  }

  /** Set while voluntary disruption is paused. */
  get pause(): Blocker | undefined {
    return pauseAt(this.namespaces.get(SYSTEM_NAMESPACE)?.metadata.annotations, this.clock.now());
  }

  /** Whether Karpenter is running too, and launches and terminates the claims of the pools that were handed over. */
  get isBesideKarpenter(): boolean {
    return this.settings.besideKarpenter && !this.settings.dryRun;
  }

  /** Beside Karpenter, the pools that it still serves. */
  karpenterPools(): readonly Pool[] {
    return this.providers.flatMap((provider) => provider.karpenterPools?.() ?? []);
  }

  get admission(): Admission {
    return {
      limitRanges: [...this.limitRanges.values()],
      runtimeClasses: [...this.runtimeClasses.values()],
      priorityClasses: [...this.priorityClasses.values()],
      nodeClassGroups: this.cloud && [this.cloud.nodeClassKind.group],
    };
  }

  /** Asks provisioning for a round, which starts once its batch closes. */
  wantPlan(): void {
    for (const listener of this.planWanted) listener();
  }

  onPlanWanted(listener: () => void): void {
    this.planWanted.add(listener);
  }

  /** All pools, corrected by what their running nodes have shown. */
  pools(): Pool[] {
    return this.declaredPools().map((pool) => this.observer.pool(pool));
  }

  private declaredPools(): Pool[] {
    return this.providers.flatMap((provider) => provider.pools());
  }

  stateNodes(): readonly StateNode[] {
    const lists = this.providers.map((provider) => provider.stateNodes());
    return this.listed.get([this.nodes.revision, ...lists], () => {
      const ours = lists.flat();
      const taken = new Set(ours.map(({ name }) => name));
      return ours.concat([...this.nodes.values()].filter(({ metadata }) => !taken.has(metadata.name)).map(unmanaged));
    });
  }

  /** Finds a node by its name or its key. */
  stateNode(name: string): StateNode | undefined {
    for (const provider of this.providers) {
      const stateNode = provider.stateNode(name);
      if (stateNode) return stateNode;
    }
    const node = this.nodes.get(name);
    return node && unmanaged(node);
  }

  /** The node as plans see it. */
  describe(stateNode: StateNode): Node {
    const node = stateNode.provider
      ? this.observer.node(stateNode.provider.describe(stateNode))
      : this.describeUnmanaged(stateNode);
    return this.devices.describe(this.storage.withLocalVolumes(node));
  }

  /** Starts to drain and terminate a node, unless it is gone or isn't ours. `reason` is in snake case. */
  async removeNode(name: string, reason: string, options: RemovalOptions = {}): Promise<void> {
    const stateNode = this.stateNode(name);
    if (stateNode) for (const listener of this.removalListeners) listener(stateNode.key, reason);
    await stateNode?.provider?.remove(stateNode, reason, options);
  }

  /** Whether the node is being removed, or is gone already. */
  isLeaving(name: string): boolean {
    const stateNode = this.stateNode(name);
    return !stateNode || this.describe(stateNode).phase === "leaving";
  }

  /** The pods that are bound to the node and have not finished. */
  podsOn(nodeName: string): readonly PodRecord[] {
    return this.pods.byIndex("node", nodeName);
  }

  /** The pods that are waiting for a node. */
  unboundPods(): PodRecord[] {
    return this.podsOn("").filter(({ gated, metadata }) => !gated && !metadata.deletionTimestamp);
  }

  /** Whether any pod is nominated to the node. */
  isNominated(name: string): boolean {
    const stateNode = this.stateNode(name);
    return stateNode !== undefined && this.nominations.on(stateNode.key).length > 0;
  }

  /** The pod with its volumes, its claims on devices and its gang. */
  podOf(record: PodRecord): Pod {
    if (this.isPlain(record)) return record.pod;
    const pod = this.devices.pod(this.withStorage(record));
    if (!podGroupOf(pod) && !requestOf(pod)) return pod;
    const podGroup = this.podGroupOf(pod);
    return this.gangMembers.get(pod, [podGroup], () => withGang(pod, podGroup));
  }

  podGroupOf(pod: Pod): PodGroupRecord | undefined {
    const id = podGroupOf(pod);
    return id === undefined ? undefined : this.podGroups.map((cache) => cache.get(id)).find(Boolean);
  }

  /** The pod that a nomination is for. Its claims may have been given devices since, which must not count twice. */
  nomineeOf({ pod, from }: Nomination): Pod {
    const record = from === undefined && (pod.shape.resourceClaims ?? pod.shape.deviceClaims) && this.pods.get(pod.id);
    return successorOf(record ? this.podOf(record) : pod);
  }

  private withStorage(record: PodRecord): Pod {
    if (record.pod.shape.priority < this.settings.priorityCutoff) {
      return this.resolved.get(record, [], () => ({ ...record.pod, expendable: true }));
    }
    const { pod, claims } = record;
    if (claims.length === 0 && !pod.resized) return pod;
    const { owner, shape, nodeName } = pod;
    const workloads = pod.resized && nodeName ? this.templates.get(owner?.kind ?? "") : undefined;
    const template = workloads?.get(`${shape.namespace}/${owner?.name}`)?.requests;
    const storage = this.storage.current();
    return this.resolved.get(record, [template, ...this.storage.inputsOf(record)], () =>
      withNextRequests(withVolumes(record, storage), template),
    );
  }

  /** The DaemonSet pods that a new node has yet to get. */
  awaitedOn(stateNode: StateNode, node: Node = this.describe(stateNode)): Pod[] {
    const isNew = node.phase === "starting" || (node.phase === "running" && holdDeadline(stateNode.node) !== undefined);
    const bound = isNew ? this.podsOn(stateNode.name).map(({ pod }) => pod) : [];
    return isNew ? awaitedDaemonPods(node, this.admittedDaemonSets(), bound) : [];
  }

  /** The cluster as it is about to be: nominated pods are on their nodes, and new nodes have their DaemonSet pods. */
  snapshot(): Snapshot {
    const stateNodes = new Map(this.stateNodes().map((stateNode) => [stateNode, this.describe(stateNode)]));
    this.observer.review(stateNodes, this.declaredPools(), this.declaredDaemonSets());
    const nodes = new Map([...stateNodes.values()].map((node) => [node.name, node]));
    const pools = this.pools();
    return {
      pools,
      nodes: [...nodes.values()],
      pods: joinPods(this.podsByNode(stateNodes, nodes)),
      daemonSets: this.admittedDaemonSets(),
      namespaces: new Map([...this.namespaces.values()].map(({ metadata }) => [metadata.name, metadata.labels ?? {}])),
      podDisruptionBudgets: [...this.budgets.values()].map((budget) => toBudget(budget)),
      limits: this.settings.limits,
      deviceTemplates: this.devices.predict(pools, [...nodes.values()]),
    };
  }

  private podsByNode(stateNodes: ReadonlyMap<StateNode, Node>, nodes: ReadonlyMap<string, Node>): PodsByNode {
    const nominees = [...stateNodes].flatMap(([{ key }, node]) => this.headingFor(key, node, nodes));
    const placed = new Set(nominees.map(({ id }) => id));
    const left = new Set(nominees.map(({ id }) => this.pods.get(id)?.pod.nodeName));
    const waiting = this.unboundPods().flatMap((record) =>
      placed.has(record.pod.id) ? [] : (this.unbound(record, nodes) ?? []),
    );
    const coming = groupBy([...nominees, ...waiting], ({ nodeName }) => nodeName);
    const byNode = new Map<string | undefined, readonly Pod[]>([[undefined, coming.get(undefined) ?? []]]);
    for (const [stateNode, node] of stateNodes) {
      const [bound, awaited] = [this.boundTo(node.name), this.awaitedOn(stateNode, node)];
      const staying = left.has(node.name) ? bound.filter(({ id }) => !placed.has(id)) : bound;
      const more = awaited.concat(coming.get(node.name) ?? []);
      byNode.set(node.name, more.length > 0 ? more.concat(staying) : staying);
    }
    return byNode;
  }

  /** Most nodes have only pods that depend on no other object, so their list lasts until one of those changes. */
  private boundTo(nodeName: string): readonly Pod[] {
    const records = this.podsOn(nodeName);
    const plain = this.plainPods.get(records, [this.deviceClasses.size > 0], () =>
      records.every((record) => this.isPlain(record)) ? records.map(({ pod }) => pod) : undefined,
    );
    return plain ?? records.map((record) => this.podOf(record));
  }

  /** Whether `podOf` has nothing to add to the pod, so that no other object bears on it. */
  private isPlain({ pod, claims }: PodRecord): boolean {
    const hasDevices = this.deviceClasses.size > 0 || pod.shape.resourceClaims;
    const isExpendable = pod.shape.priority < this.settings.priorityCutoff;
    return !(claims.length > 0 || pod.resized || hasDevices || isExpendable || podGroupOf(pod) || requestOf(pod));
  }

  /**
   * The pods that are nominated to a node. Those of a move that was called off linger for a moment, and are left out.
   */
  private headingFor(key: string, node: Node, nodes: ReadonlyMap<string, Node>): Pod[] {
    const nominations = node.phase === "leaving" ? [] : this.nominations.on(key);
    return nominations
      .filter(({ from = "" }) => (nodes.get(from)?.phase ?? "leaving") === "leaving")
      .map((nomination) => ({ ...this.nomineeOf(nomination), nodeName: node.name }));
  }

  /** A pod that preempts others already has its node. A DaemonSet's pod is counted on new nodes only. */
  private unbound(record: PodRecord, nodes: ReadonlyMap<string, Node>): Pod | undefined {
    const { pod, nominatedNodeName: nodeName } = record;
    if (pod.owner?.kind === "DaemonSet" || pod.shape.priority < this.settings.priorityCutoff) return undefined;
    return nodeName && nodes.has(nodeName) ? { ...this.podOf(record), nodeName } : this.podOf(record);
  }

  /** The DaemonSets with the requests that their running pods show, and the static pods of the pools. */
  admittedDaemonSets(): DaemonSet[] {
    return this.observer.daemonSets(this.declaredDaemonSets());
  }

  private declaredDaemonSets(): DaemonSet[] {
    const inputs = [this.daemonSets, this.limitRanges, this.runtimeClasses, this.priorityClasses];
    return this.admitted.get(
      inputs.map(({ revision }) => revision),
      () => {
        const { admission } = this;
        return [...this.daemonSets.values()].map((daemonSet) => toDaemonSet(daemonSet, admission));
      },
    );
  }

  private describeUnmanaged({ name, node }: StateNode): Node {
    if (!node) throw new Error(`${name} has neither a capacity provider nor a Node`);
    const volumeLimits = this.csiNodes.get(name)?.limits;
    return this.unmanagedNodes.get(node, [volumeLimits], () => toNode({ node, volumeLimits }));
  }
}

function unmanaged(node: NodeRecord): StateNode {
  return { name: node.metadata.name, key: node.metadata.name, node };
}

/** A record without the fields that change with every write. */
function withoutVolatileFields(record: unknown): unknown {
  const { metadata, stored, ...rest } = record as { metadata?: object; stored?: object };
  if (stored) return withoutVolatileFields({ ...stored, status: undefined });
  return { ...rest, metadata: { ...metadata, resourceVersion: undefined } };
}
