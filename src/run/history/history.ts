/**
 * Records each launch, removal and eviction, as the caches show them. The pods of a node are written down before the
 * first of them is evicted, so that a crash loses no eviction. A history that can't be written holds nothing up for long.
 */
import type { PodRecord } from "../../api/pod/record.js";
import { workloadOf } from "../../decide/savings/usage.js";
import { linkedAbort } from "../../host/abort.js";
import { type Address, hasStatus, type KubeApi } from "../../kube/api.js";
import { forwardReads } from "../../kube/forward.js";
import { keyOf } from "../../kube/key.js";
import { POD } from "../../kube/kinds.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import type { NodeEntry, PodEntry } from "../../model/history.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, ZONE } from "../../model/labels.js";
import { belongsToNode, type Pod } from "../../model/pod.js";
import { isDeleting, type StateNode } from "../capacity-provider.js";
import { recordOf } from "../disruption/record.js";
import { removalReason } from "../disruption/words.js";
import { leaseOf } from "../leases.js";
import { claimPlanOf } from "../lifecycle/annotations.js";
import { type LoopDeps, repeat } from "../loop.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { entriesOf, type HistoryPage } from "./pages.js";
import { HistoryWriter } from "./writer.js";

interface HistoryDeps extends LoopDeps, Uses<"kube" | "settings"> {
  readonly cluster: Cluster;
}

const WRITE_MS = 2 * SECOND;
/** A node can join a pool with no change to any object, as when its group is first listed. */
const RESCAN_MS = MINUTE;
const RETRY_DENIED_MS = 10 * MINUTE;
/** The longest that an eviction waits for the history. */
const WRITE_AHEAD_MS = 2 * SECOND;
/** The API server's clock may be behind ours. */
const SKEW_MS = 5 * SECOND;
const MAX_NAMES = 200;
const MAX_DRAINING = 3000;

export class HistoryRecorder {
  private readonly writer: HistoryWriter;
  /** By id, what has been recorded of the nodes that are still there. */
  private readonly recorded = new Map<string, NodeEntry>();
  /** By node key, why the controller is removing it. */
  private readonly reasons = new Map<string, string>();
  /** By id, the evictions that are expected, and the ids of the latest ones that were recorded. */
  private readonly draining = new Map<string, PodEntry>();
  private readonly evicted = new Set<string>();
  /** The expected evictions that have been written down. */
  private readonly durable = new WeakSet<PodEntry>();
  private drainingChanged = false;
  private readonly startedAt: number;
  /** The history is complete from this time. It is unknown until the pages have been read. */
  private since?: number;
  private writing: Promise<unknown> = Promise.resolve();
  private isFailing = false;
  private deniedUntil = 0;
  private scannedAt = -Infinity;

  constructor(private readonly deps: HistoryDeps) {
    this.startedAt = deps.clock.now();
    this.writer = new HistoryWriter(deps.kube, deps.clock, leaseOf(deps.settings).namespace);
    deps.cluster.removalListeners.add((key, reason) => this.reasons.set(key, reason));
  }

  /** The same API, which records the pods that it evicts or deletes. */
  recording(api: KubeApi): KubeApi {
    const removePod = async (pod: Address, how: PodEntry["how"], write: () => Promise<void>): Promise<void> => {
      const record = this.deps.cluster.pods.get(keyOf(pod));
      const entry = record && !record.metadata.deletionTimestamp ? this.evictionOf(record) : undefined;
      if (entry) await this.writeAhead(entry);
      await write();
      if (entry) this.addEviction({ ...entry, how });
    };
    return {
      ...forwardReads(api),
      create: (kind, object) => api.create(kind, object),
      patch: (...call) => api.patch(...call),
      delete: (kind, address, options) => {
        const write = (): Promise<void> => api.delete(kind, address, options);
        return kind === POD ? removePod(address, "deleted", write) : write();
      },
      evict: (pod) => removePod(pod, "evicted", () => api.evict(pod)),
    };
  }

  async run(): Promise<void> {
    const { cluster } = this.deps;
    const look = (name: string): void => this.look(cluster.stateNode(name));
    cluster.claims.subscribe(look);
    cluster.nodes.subscribe(look);
    cluster.pods.subscribe((_id, record, previous) => this.onPodChange(record, previous));
    await repeat(this.deps, "history", WRITE_MS, () => this.flush());
    await this.flush();
  }

  private flush(): Promise<unknown> {
    this.writing = this.writing.then(() => this.write());
    return this.writing;
  }

  private async write(): Promise<void> {
    const { clock, log } = this.deps;
    if (clock.now() < this.deniedUntil) return;
    try {
      if (this.since === undefined) this.recover(await this.writer.read());
      if (clock.now() >= this.scannedAt + RESCAN_MS) this.scan();
      if (!this.writer.isBehind && !this.drainingChanged && !this.isFailing) return;
      this.drainingChanged = false;
      const draining = [...this.draining.values()];
      await this.writer.write(draining.slice(-MAX_DRAINING));
      for (const entry of draining) this.durable.add(entry);
      this.isFailing = false;
    } catch (error) {
      if (hasStatus(error, 403)) this.deniedUntil = clock.now() + RETRY_DENIED_MS;
      log[this.isFailing || this.deps.signal.aborted ? "debug" : "warn"](
        { error: messageOf(error) },
        "could not write the history",
      );
      this.isFailing = true;
    }
  }

  private recover(pages: readonly HistoryPage[]): void {
    const { cluster, clock } = this.deps;
    this.since = pages[0]?.since ?? clock.now();
    // The first page is written at once, since it says from when the history is complete.
    this.drainingChanged ||= pages.length === 0;
    const entries = entriesOf(pages);
    for (const entry of entries) if (entry.type !== "eviction") this.recorded.set(entry.id, entry);
    for (const { id } of entries.filter(({ type }) => type === "eviction").slice(-MAX_DRAINING)) this.evicted.add(id);
    for (const record of cluster.pods.values()) this.onPodChange(record);
    for (const entry of pages.at(-1)?.draining ?? []) {
      const record = cluster.pods.get(entry.pod);
      const stays = record && evictionId(record) === entry.id && !record.metadata.deletionTimestamp;
      if (stays) this.expect(entry);
      else this.addEviction({ ...entry, how: "gone" }, entry.at);
    }
  }

  private scan(): void {
    const { cluster, clock } = this.deps;
    this.scannedAt = clock.now();
    const isGone = (name = ""): boolean => !cluster.claims.get(name) && !cluster.stateNode(name);
    for (const [id, { nodeClaim, node }] of this.recorded) if (isGone(nodeClaim ?? node)) this.recorded.delete(id);
    for (const key of this.reasons.keys()) if (isGone(key)) this.reasons.delete(key);
    for (const stateNode of cluster.stateNodes()) this.look(stateNode);
  }

  private look(stateNode: StateNode | undefined): void {
    if (this.since === undefined || !stateNode?.provider) return;
    const { claim, node, name } = stateNode;
    if (!claim?.status?.providerID && !node) return;
    const launch = this.recorded.get(idOf("launch", stateNode));
    if (!launch) this.addLaunch(stateNode, this.since);
    else if (node && !launch.node) this.add({ ...launch, node: name });
    if (!isDeleting(stateNode) || this.recorded.has(idOf("removal", stateNode))) return;
    const record = recordOf(stateNode);
    const pods = this.deps.cluster.podsOn(name).map(({ pod }) => pod);
    this.add({
      ...this.entryOf("removal", stateNode, pods),
      at: this.deps.clock.now(),
      reason: this.reasonOf(stateNode),
      drift: this.deps.cluster.describe(stateNode).claim?.drift?.reason,
      move: record && { id: record.id, savingPerHour: record.savingPerHour },
    });
    this.expectEvictions(name);
  }

  private addLaunch(stateNode: StateNode, since: number): void {
    const { cluster } = this.deps;
    const { claim, node, key } = stateNode;
    const createdAt = Date.parse((claim ?? node)?.metadata.creationTimestamp ?? "") || 0;
    if (createdAt < since - SKEW_MS) return;
    const plan = claim && claimPlanOf(claim);
    const ids = plan?.pods ?? cluster.nominations.on(key).map(({ pod }) => pod.id);
    const pods = ids.flatMap((id) => cluster.pods.get(id)?.pod ?? []);
    const replaces = [
      ...new Set(pods.flatMap(({ nodeName }) => (nodeName && cluster.isLeaving(nodeName) ? nodeName : []))),
    ];
    this.add({
      ...this.entryOf("launch", stateNode, pods),
      at: createdAt,
      reason: replaces.length > 0 ? "replacement" : plan || ids.length > 0 ? "provisioned" : "external",
      replaces: replaces.length > 0 ? replaces.slice(0, MAX_NAMES) : undefined,
    });
  }

  private entryOf(
    type: NodeEntry["type"],
    stateNode: StateNode,
    all: readonly Pod[],
  ): Omit<NodeEntry, "at" | "reason"> {
    const { pool, labels, pricePerHour } = this.deps.cluster.describe(stateNode);
    const pods = all.filter((pod) => !belongsToNode(pod));
    return {
      id: idOf(type, stateNode),
      type,
      pool,
      node: stateNode.node?.metadata.name,
      nodeClaim: stateNode.claim?.metadata.name,
      instanceType: labels[INSTANCE_TYPE],
      zone: labels[ZONE],
      capacityType: labels[CAPACITY_TYPE],
      pricePerHour,
      pods: pods.length,
      workloads: [...new Set(pods.map(workloadOf))].slice(0, MAX_NAMES),
    };
  }

  private add(entry: NodeEntry): void {
    this.recorded.set(entry.id, entry);
    this.writer.add(entry);
  }

  private reasonOf(stateNode: StateNode): string {
    const known = this.recorded.get(idOf("removal", stateNode))?.reason ?? this.reasons.get(stateNode.key);
    const move = recordOf(stateNode);
    if (known) return known;
    if (move) return removalReason(move.reason);
    const deletedAt = Date.parse((stateNode.claim ?? stateNode.node)?.metadata.deletionTimestamp ?? "");
    return deletedAt < this.startedAt ? "unknown" : "external";
  }

  private evictionOf(record: PodRecord): PodEntry | undefined {
    const { cluster, clock } = this.deps;
    const stateNode = cluster.stateNode(record.pod.nodeName ?? "");
    const expected = this.draining.get(evictionId(record));
    if (expected || !stateNode) return expected;
    return {
      id: evictionId(record),
      at: clock.now(),
      type: "eviction",
      pool: cluster.describe(stateNode).pool,
      node: stateNode.name,
      nodeClaim: stateNode.claim?.metadata.name,
      reason: this.reasonOf(stateNode),
      pod: record.pod.id,
      workload: workloadOf(record.pod),
      how: "evicted",
    };
  }

  private expectEvictions(nodeName: string): void {
    for (const record of this.deps.cluster.podsOn(nodeName)) {
      const entry = !record.metadata.deletionTimestamp && !belongsToNode(record.pod) && this.evictionOf(record);
      if (entry) this.expect(entry);
    }
  }

  private expect(entry: PodEntry): void {
    this.drainingChanged ||= !this.draining.has(entry.id);
    this.draining.set(entry.id, entry);
  }

  private async writeAhead(entry: PodEntry): Promise<void> {
    const { clock, signal } = this.deps;
    if (!this.draining.has(entry.id)) this.expectEvictions(entry.node ?? "");
    this.expect(entry);
    if (this.isFailing || this.durable.has(entry)) return;
    const wait = linkedAbort(signal);
    void this.flush().then(wait.abort);
    await clock.sleep(WRITE_AHEAD_MS, wait.signal);
    wait.abort();
  }

  /** Sees the evictions of others too, such as Karpenter's or `kubectl drain`'s, and those whose replies were lost. */
  private onPodChange(record: PodRecord | undefined, previous?: PodRecord): void {
    const isGone = previous && previous.metadata.uid !== record?.metadata.uid;
    const ended = isGone ? previous : record?.metadata.deletionTimestamp ? record : undefined;
    if (!ended) return;
    const isOurs = (): boolean =>
      this.draining.has(evictionId(ended)) ||
      this.deps.cluster.stateNode(ended.pod.nodeName ?? "")?.provider !== undefined;
    const entry = ended.evicted && isOurs() ? this.evictionOf(ended) : undefined;
    if (entry) this.addEviction(entry);
    else if (this.draining.delete(evictionId(ended))) this.drainingChanged = true;
  }

  private addEviction(entry: PodEntry, at = this.deps.clock.now()): void {
    const { id, pod, node, reason, how } = entry;
    this.draining.delete(id);
    if (this.evicted.has(id)) return;
    this.evicted.add(id);
    if (this.evicted.size > MAX_DRAINING) this.evicted.delete(this.evicted.values().next().value ?? "");
    this.writer.add({ ...entry, at });
    this.deps.log.info({ pod, node, reason, how }, "a pod was evicted");
  }
}

function idOf(type: NodeEntry["type"], { claim, node }: StateNode): string {
  return `${type}/${(claim ?? node)?.metadata.uid}`;
}

function evictionId({ metadata }: PodRecord): string {
  return `eviction/${metadata.uid}`;
}
