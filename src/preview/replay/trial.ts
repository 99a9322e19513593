/** Turns the objects of files, of a cluster or of its history into the input of one replay. */
import { Inventory } from "../../api/inventory.js";
import type { RawObject } from "../../api/list.js";
import { valueAt } from "../../api/schema/predicate.js";
import { AUTOSCALER, DEPLOYMENT, JOB, REPLICA_SET, STATEFUL_SET } from "../../kube/kinds.js";
import { InputError, naming } from "../../model/errors.js";
import type { Node } from "../../model/node.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { Pricing } from "../../report/plan-report.js";
import { listed } from "../../report/terminal.js";
import { RUN_FOR_ANNOTATION } from "../../sim/pod-runner.js";
import { demandOf, type ReplayDemand } from "../../sim/replay/demand.js";
import { checkIncident } from "../../sim/replay/incidents.js";
import { podCountOf, templateOf } from "../../sim/replay/manifests.js";
import { paceFor } from "../../sim/replay/pace.js";
import type { ReplayInput } from "../../sim/replay/replay.js";
import { type SimulatedPool, withLawfulNames } from "../../sim/replay/restore.js";
import { readTimeline, TIMELINE_KIND } from "../../sim/replay/timeline.js";
import { loadCluster } from "../load/cluster.js";
import { readFiles, readSources, readsCluster, type SourceOptions } from "../load/inventory.js";
import type { MarketOptions } from "../load/market.js";
import { readNodePools } from "../load/node-pools.js";
import { type Edit, edited } from "./changes.js";

export interface Trial extends ReplayInput {
  readonly pricing: Pricing;
}

export interface Sourced {
  readonly raw: RawObject;
  readonly source: string;
}

export interface TrialParts extends Pick<ReplayInput, "settings" | "bootMs" | "podReadyMs"> {
  readonly objects: readonly Sourced[];
  readonly market: MarketOptions;
  readonly edits?: readonly Edit[];
  /** Replaces the Timeline's own. */
  readonly growth?: number;
  /** The work that the search for consolidations may take over the whole replay. */
  readonly searchMs: number;
}

/** A cluster as some objects describe it. */
export interface Described {
  readonly snapshot: Snapshot;
  readonly pools: readonly SimulatedPool[];
  readonly hasNodePools: boolean;
  readonly demand: ReplayDemand;
  readonly pricing: Pricing;
}

const WORKLOAD_KINDS = new Map([
  ...[DEPLOYMENT, STATEFUL_SET, REPLICA_SET, JOB].map((kind) => [kind, "they are inferred from their pods"] as const),
  [AUTOSCALER, "no load can be played"],
]);

/** For a cluster that comes with no Timeline. */
const AT_REST: Sourced = {
  source: "the assumed Timeline",
  raw: { kind: TIMELINE_KIND, metadata: { name: "a day at rest" }, spec: { duration: "24h" } },
};

/** The objects of `-f`, those of a cluster, or the first after the second. */
export async function readSourced(options: SourceOptions, notes: Set<string>): Promise<Sourced[]> {
  const objects: Sourced[] = [];
  const onObject = (raw: RawObject, source: string): void => {
    objects.push({ raw: { ...raw, metadata: { ...raw.metadata, managedFields: undefined } } as RawObject, source });
  };
  if (!readsCluster(options)) {
    await readFiles(options, { notes }, (raw, source) => objects.push({ raw, source }));
    return objects;
  }
  await (await import("../load/more-kinds.js")).listMoreKinds(options, WORKLOAD_KINDS, notes, onObject);
  await readSources({ ...options, onObject });
  return objects;
}

/** It throws an `InputError` for whatever is wrong, and adds to `notes` what was assumed or left out. */
export async function describe(
  { objects, market, edits = [] }: Pick<TrialParts, "objects" | "market" | "edits">,
  notes: Set<string>,
): Promise<Described> {
  const inventory = new Inventory();
  for (const { raw, source } of objects) naming(source, () => inventory.add(raw, source));
  const hasNodePools = inventory.all("NodePool").length > 0;
  if (edits.length > 0 && !hasNodePools) throw new InputError("--compare: the input has no NodePool to change");
  for (const { raw } of edits.length > 0 ? inventory.all("NodePool") : [])
    inventory.add(edits.reduce(edited, raw), "--compare");
  const launchers = hasNodePools || inventory.all("Node").length === 0 ? await readNodePools(inventory, market) : [];
  const nodePools = launchers.map(({ nodePool }) => nodePool);
  const lost = edits.find(({ path, value }) => value !== null && valueAt(nodePools[0], path) === undefined);
  if (lost) throw new InputError(`--compare: a NodePool has no field ${lost.path.join(".")}`);

  const cluster = await loadCluster(inventory, { ...market, infersPools: true });
  const { pools, nodes } = withLawfulNames(cluster.snapshot);
  const registered = nodes.filter(({ name }) => inventory.get("Node", name));
  const poolOf = new Map(registered.map(({ name, pool }) => [name, pool]));
  const demand = demandOf(
    objects.map(({ raw }) => raw),
    { poolOf: (node) => poolOf.get(node) },
  );
  for (const note of cluster.notes) notes.add(note);
  return {
    snapshot: { ...cluster.snapshot, pools, nodes: registered },
    pools: pools.map((pool) => ({ pool, nodePool: nodePools.find(({ metadata }) => metadata.name === pool.name) })),
    hasNodePools,
    demand,
    pricing: cluster.pricing,
  };
}

export async function loadTrial(parts: TrialParts, notes: Set<string>): Promise<Trial> {
  const { objects, growth, searchMs, settings, bootMs, podReadyMs } = parts;
  const { snapshot, pools, demand, pricing } = await describe(parts, notes);
  const { nodes, pods } = snapshot;
  const { raw, source } = soleTimeline(objects, nodes.length > 0);
  const timeline = naming(source, () => readTimeline(raw, demand, growth));
  const types = pools.flatMap(({ pool }) => pool.instanceTypes);
  for (const incident of timeline.incidents) naming(source, () => checkIncident(incident, types));
  for (const note of simplifications(demand, nodes)) notes.add(note);
  // A dump doesn't say when it was made, but its newest object is near that.
  const seenAt = [...nodes, ...pods].reduce((latest, { createdAt = 0 }) => Math.max(latest, createdAt), 0);
  const isOfThatTime = objects.some(({ raw }) => raw.kind === "Node" && (raw.metadata as { uid?: string }).uid);
  const start = {
    nodes,
    residents: demand.residents,
    seenAt: (isOfThatTime ? seenAt : Math.max(seenAt, timeline.startsAt ?? 0)) || undefined,
  };
  return {
    timeline,
    pools,
    start,
    pricing,
    settings,
    bootMs,
    podReadyMs,
    pace: paceFor(searchMs, timeline.durationMs),
  };
}

/** A later one replaces its namesake, like any other object. */
function soleTimeline(objects: readonly Sourced[], hasNodes: boolean): Sourced {
  const timelines = objects.filter(({ raw }) => raw.kind === TIMELINE_KIND);
  const [timeline, other] = new Map(timelines.map((each) => [each.raw.metadata?.name, each])).values();
  if (!timeline && hasNodes) return AT_REST;
  if (!timeline) throw new InputError(`the input has no ${TIMELINE_KIND}; \`dovetail help simulate\` shows one`);
  if (other) {
    const names = `${timeline.raw.metadata?.name} and ${other.raw.metadata?.name}`;
    throw new InputError(`${other.source}: there are several Timelines, ${names}; give only one`);
  }
  return timeline;
}

function simplifications({ manifests, missingClaims }: ReplayDemand, nodes: readonly Node[]): string[] {
  const endless = manifests.filter(
    (each) =>
      each.kind === "Job" && podCountOf(each) > 0 && !templateOf(each)?.metadata?.annotations?.[RUN_FOR_ANNOTATION],
  );
  const outside = nodes.filter(({ pool, pricePerHour }) => pool === undefined || pricePerHour === undefined);
  const names = (all: readonly string[]): string => `(${all.length}), such as ${listed(all.slice(0, 1))},`;
  return [
    outside.length > 0 &&
      `Nodes of no pool or with no price ${names(outside.map(({ name }) => name))} are in no sum. They stay, and may take pods.`,
    missingClaims.size > 0 &&
      `Claims that the input lacks, or whose volumes it lacks ${names([...missingClaims])} tie no pod to a zone.`,
    endless.length > 0 &&
      `Jobs with no ${RUN_FOR_ANNOTATION} annotation ${names(endless.map(({ metadata }) => metadata.name))} run until the Timeline deletes them.`,
  ].filter((note) => note !== false);
}
