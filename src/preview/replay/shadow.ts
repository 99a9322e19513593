/** Follows a live cluster's demand with a simulated one, and keeps the books of both. It only lists and watches. */

import type { RawObject } from "../../api/list.js";
import { autoscalingAnnotations } from "../../api/object.js";
import { isEvicted } from "../../api/pod/status.js";
import { bestCommitment, USUAL_DISCOUNT_PERCENT } from "../../decide/savings/commitment.js";
import type { KubeObject } from "../../kube/api.js";
import { WatchCache } from "../../kube/cache.js";
import { timestamp } from "../../kube/conditions.js";
import * as kinds from "../../kube/kinds.js";
import type { Services } from "../../kube/services.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import type { Node } from "../../model/node.js";
import { isSameJson } from "../../model/same-json.js";
import type { ShadowScore, ShadowTick } from "../../run/dry-run/shadow.js";
import { ADMISSION, TEMPLATED, WATCHED } from "../../run/permissions.js";
import type { RunSettings } from "../../run/settings.js";
import { CLAIM, VOLUME } from "../../sim/cluster/volumes.js";
import type { PodObject, Workload } from "../../sim/objects.js";
import { Account } from "../../sim/replay/account.js";
import { demandOf, type ReplayDemand } from "../../sim/replay/demand.js";
import { enterPod, isDaemon } from "../../sim/replay/ledger.js";
import {
  keyOfManifest,
  leanTemplate,
  type Manifest,
  podCountOf,
  REPLAYED_KINDS,
  resized,
  templateOf,
  withRevision,
} from "../../sim/replay/manifests.js";
import { Simulation } from "../../sim/replay/replay.js";
import { type SimulatedPool, withLawfulNames } from "../../sim/replay/restore.js";

const BOOT_MS = MINUTE;
/** The search for consolidations gets a tenth of a core. */
const PACE = { rate: 0.1, reserve: 30 * SECOND };
const NOTES = [
  "The simulated cluster began as the real one was, and has followed its workloads since. Its nodes boot in a minute, and every launch succeeds.",
  "Nodes of no pool or with no price are in neither column, nor are their pods. The actual evictions are all that went through the Eviction API.",
];

interface Books {
  readonly simulation: Simulation;
  readonly actual: Account;
}

export class ShadowCluster {
  readonly #caches: WatchCache<KubeObject, RawObject>[];
  /** What the simulated cluster has been given, by key. */
  readonly #given = new Map<string, { manifest: Manifest; revision?: string; isMissing?: boolean }>();
  /** By the name of its NodeClaim, or else its own, each real node that is being paid for. */
  readonly #billed = new Map<string, Node>();
  /** The real nodes that are in neither account. */
  #leftOut = new Set<string>();
  /** The pods' changes since the last tick. They are entered after it, when their nodes are known. */
  #changes: { readonly at: number; readonly after?: PodObject; readonly before?: PodObject }[] = [];
  #books?: Books;

  constructor(
    private readonly services: Services,
    private readonly settings: RunSettings,
    private readonly signal: AbortSignal,
  ) {
    const followed = [...WATCHED, ...ADMISSION, ...TEMPLATED].filter(({ kind }) => REPLAYED_KINDS.includes(kind));
    this.#caches = followed.map((kind) => {
      const reduce = (object: KubeObject): RawObject | undefined => lean({ ...object, kind: kind.kind });
      const cache = new WatchCache(services, kind, { reduce, optional: !WATCHED.includes(kind) });
      if (kind === kinds.POD) cache.subscribe((_, after, before) => this.#podChanged(after, before));
      void cache.run(signal);
      return cache;
    });
  }

  /** The first tick must have the pools. */
  async tick({ at, ...seen }: ShadowTick): Promise<ShadowScore> {
    await Promise.all(this.#caches.map((cache) => cache.whenSynced(this.signal)));
    const { pools: lawful, nodes: all } = withLawfulNames({
      pools: seen.pools?.map(({ pool }) => pool) ?? [],
      nodes: seen.nodes,
    });
    const pools = lawful.map((pool, index): SimulatedPool => ({ pool, nodePool: seen.pools?.[index]?.nodePool }));
    const isPriced = ({ pool, pricePerHour }: Node): boolean => pool !== undefined && pricePerHour !== undefined;
    this.#leftOut = new Set(all.filter((node) => !isPriced(node)).map(({ name }) => name));
    // A NodeClaim costs nothing until it has an instance.
    const nodes = all.filter((node) => isPriced(node) && (node.providerId || !node.claim));
    const poolOf = new Map(nodes.map(({ name, pool }) => [name, pool]));
    const demand = demandOf(
      this.#caches.flatMap((cache) => [...cache.values()]),
      { poolOf: (name) => poolOf.get(name), isLeftOut: (name) => this.#leftOut.has(name) },
    );
    if (!this.#books) this.#books = await this.#open(at, pools, nodes, demand);
    else if (seen.pools) this.#books.simulation.setPools(pools);
    const { simulation, actual } = this.#books;
    actual.pools = simulation.ledger.account.pools;
    await simulation.advance(Math.max(at - simulation.world.clock.now(), 0));
    if (!this.#caches.some(({ problem }) => problem)) this.#follow(simulation, demand);
    this.#enterActual(actual, at, nodes);
    return scoreOf(this.#books, at);
  }

  async #open(
    at: number,
    pools: readonly SimulatedPool[],
    nodes: readonly Node[],
    demand: ReplayDemand,
  ): Promise<Books> {
    const { settings } = this;
    for (const each of demand.manifests) {
      const revision = demand.revisions.get(keyOfManifest(each));
      this.#given.set(keyOfManifest(each), { manifest: withRevision(each, revision), revision });
    }
    const manifests = [...this.#given.values()].map(({ manifest }) => manifest);
    const start = { nodes, residents: demand.residents, seenAt: at };
    const simulation = await Simulation.create({ pools, start, settings, bootMs: BOOT_MS, pace: PACE }, manifests, at);
    const pods = this.#caches.flatMap((cache) => (cache.kind === kinds.POD ? [...cache.values()] : []));
    this.#changes = pods.map((pod) => ({ at, after: pod as unknown as PodObject }));
    return { simulation, actual: new Account(at, [], settings.plan) };
  }

  #podChanged(after?: RawObject, before?: RawObject): void {
    const [now, then] = [after, before] as unknown as (PodObject | undefined)[];
    const at = this.services.clock.now();
    // A relisting may show a StatefulSet's pod replaced by its namesake.
    if (now && then && now.metadata.uid !== then.metadata.uid)
      this.#changes.push({ at, before: then }, { at, after: now });
    else this.#changes.push({ at, after: now, before: then });
  }

  /** A workload's template changes only with its revision, since a webhook may give each pod one of its own. */
  #follow(simulation: Simulation, { manifests, revisions }: ReplayDemand): void {
    const missing = new Map(this.#given);
    for (const live of manifests) {
      const key = keyOfManifest(live);
      const known = this.#given.get(key);
      const revision = revisions.get(key) ?? known?.revision;
      const manifest =
        known && revision === known.revision ? followed(known.manifest, live) : withRevision(live, revision);
      missing.delete(key);
      this.#given.set(key, { manifest, revision });
      const isOwn =
        [CLAIM, VOLUME].includes(live.kind) &&
        simulation.world.cluster.find(live.kind, live.metadata.name, live.metadata.namespace);
      if (manifest !== known?.manifest && !isOwn) simulation.take({ atMs: 0, manifest });
    }
    // A workload whose only pod was evicted seems gone for a moment, so it has to be missing twice.
    for (const [key, known] of missing) {
      if (known.isMissing) {
        this.#given.delete(key);
        simulation.take({ atMs: 0, manifest: known.manifest, deletes: true });
      }
      known.isMissing = true;
    }
  }

  #enterActual(actual: Account, at: number, nodes: readonly Node[]): void {
    const idOf = ({ name, claim }: Node): string => claim?.name ?? name;
    const current = new Map(nodes.map((node) => [idOf(node), node]));
    for (const id of this.#billed.keys()) if (!current.has(id)) actual.nodeWent(at, id);
    for (const [id, node] of current)
      if (!this.#billed.has(id)) actual.nodeCame(at, { ...node, name: id }, at > actual.start);
    this.#billed.clear();
    for (const [id, node] of current) this.#billed.set(id, node);
    const ids = new Map(nodes.map((node) => [node.name, idOf(node)]));
    for (const { at: changedAt, after, before } of this.#changes.splice(0)) {
      const node = (after ?? before)?.spec.nodeName ?? "";
      if (this.#leftOut.has(node) && (!before || before.spec.nodeName)) continue;
      enterPod(actual, changedAt, after, before, { at, node: ids.get(node) });
      if (before && after && !isDaemon(after) && isEvicted(after) && !isEvicted(before)) actual.evicted(changedAt);
    }
  }
}

/** The manifest that the simulation has, with what may change short of a rollout. It is the same object if nothing has. */
function followed(known: Manifest, live: Manifest): Manifest {
  if (known.kind === "Pod") return known;
  if (known.kind === "DaemonSet" || !templateOf(known)) return isSameJson(known.spec, live.spec) ? known : live;
  return podCountOf(known) === podCountOf(live) ? known : resized(known, podCountOf(live));
}

function scoreOf({ simulation, actual }: Books, at: number): ShadowScore {
  const { account } = simulation.ledger;
  const advice = (of: Account): ReturnType<typeof bestCommitment> =>
    bestCommitment(of.uncommittedByHour(at), USUAL_DISCOUNT_PERCENT);
  const nowOf = ({ current }: Account): ShadowScore["now"]["actual"] => ({
    pricePerHour: current.instances,
    nodes: current.nodes,
  });
  const period = { from: timestamp(actual.start), to: timestamp(at), gaps: [] };
  return {
    now: { actual: nowOf(actual), dovetail: nowOf(account) },
    replay: {
      ...{ timeline: "the live cluster", durationSeconds: Math.round((at - actual.start) / SECOND), notes: NOTES },
      ...simulation.outcome(),
      commitment: advice(account),
      actual: { ...period, ...actual.outcome(at), stillWaiting: [], commitment: advice(actual) },
    },
  };
}

/** Keeps only what the demand is made from. Most ReplicaSets are old revisions that want no pod. */
function lean(object: Manifest): RawObject | undefined {
  const {
    managedFields: _,
    annotations = {},
    ...metadata
  } = object.metadata as Manifest["metadata"] & { managedFields?: unknown };
  const { "kubectl.kubernetes.io/last-applied-configuration": __, ...short } = annotations;
  if (object.kind === "Pod") {
    const { spec, status } = object as Manifest & PodObject;
    const kept = { ...metadata, annotations: autoscalingAnnotations(annotations) };
    return {
      kind: object.kind,
      metadata: kept,
      spec: { ...leanTemplate({ spec }).spec, nodeName: spec.nodeName },
      status: {
        phase: status?.phase,
        conditions: status?.conditions?.filter(({ type }) => type === "DisruptionTarget"),
      },
    };
  }
  const template = templateOf(object);
  if (object.kind === "ReplicaSet" && (object as Manifest & Workload).spec.replicas === 0) return undefined;
  const spec = template ? { ...object.spec, template: leanTemplate(template) } : object.spec;
  return { ...object, metadata: { ...metadata, annotations: short }, spec } as RawObject;
}
