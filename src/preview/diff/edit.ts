/** Reads a cluster, and then reads it again with some manifests laid over it. */

import { Inventory, type Unread } from "../../api/inventory.js";
import type { RawObject } from "../../api/list.js";
import { NO_ADMISSION } from "../../api/pod/admission.js";
import { toPodRecord } from "../../api/pod/record.js";
import { ownerKeys } from "../../api/workload/replicas.js";
import type { ManifestEdit } from "../../decide/diff.js";
import { InputError, naming } from "../../model/errors.js";
import type { Snapshot } from "../../model/snapshot.js";
import { type LoadedCluster, loadCluster } from "../load/cluster.js";
import { type FileOptions, readFiles, type SourceOptions } from "../load/inventory.js";
import type { MarketOptions } from "../load/market.js";
import { driftsOf, type ParentEdit, parentEditOf } from "./drift.js";

export interface EditSources extends SourceOptions {
  /** The dump of the cluster. Without it, the running cluster is read. */
  readonly against?: readonly string[];
}

export interface LoadedEdit extends Omit<ManifestEdit, "replacementMs">, Pick<LoadedCluster, "pricing" | "notes"> {
  readonly inventory: Inventory;
}

type ObjectVisitor = (object: RawObject, source: string) => void;

const REVISED_KINDS = ["Deployment", "StatefulSet", "ReplicaSet"];

export async function loadEdit(sources: EditSources, market: MarketOptions): Promise<LoadedEdit> {
  const inventory = new Inventory();
  const manifests: Unread[] = [];
  await readFiles(sources, inventory, (raw, source) => manifests.push({ raw, source }));
  if (manifests.length === 0) throw new InputError(`${sources.filename?.join(", ")}: holds no Kubernetes object`);
  const load = (): Promise<LoadedCluster> => loadCluster(inventory, { ...market, infersPools: true });
  const edits: ParentEdit[] = [];
  let before: Snapshot | undefined;
  async function apply(visit: ObjectVisitor): Promise<void> {
    before = (await load()).snapshot;
    const own = await Promise.all(manifests.map((manifest) => parentEditOf(inventory, manifest)));
    edits.push(...own.filter((edit) => edit !== undefined));
    for (const [index, { raw, source }] of manifests.entries()) {
      naming(source, () => visit(own[index]?.applied ?? raw, source));
      if (raw.kind === "DaemonSet") inventory.notes.add("An edited DaemonSet counts on new nodes only.");
    }
  }
  if (sources.against) await apply(await readDump(inventory, { ...sources, filename: sources.against }));
  else {
    const { readLive } = await import("../load/live.js");
    const { kubeconfig, context } = sources;
    await readLive(inventory, { kubeconfig: kubeconfig === true ? undefined : kubeconfig, context }, apply);
  }
  const { snapshot: after, pricing, notes } = await load();
  before ??= after;
  return {
    inventory,
    before,
    after: withInferred(after, before),
    pricing,
    notes,
    ...driftsOf(inventory, after, edits),
  };
}

/** Pools are inferred only where there is no NodePool, so a cluster's first would take its other nodes out of the price. */
function withInferred(after: Snapshot, before: Snapshot): Snapshot {
  const poolless = new Set(after.nodes.flatMap(({ name, pool }) => (pool === undefined ? name : [])));
  const lost = new Map(
    before.nodes.flatMap((node) => (node.pool && poolless.has(node.name) ? [[node.name, node]] : [])),
  );
  const names = new Set([...lost.values()].map(({ pool }) => pool));
  const renamed = (name = ""): string => `${name} (inferred)`;
  const pools = before.pools.flatMap((pool) => (names.has(pool.name) ? { ...pool, name: renamed(pool.name) } : []));
  const nodes = after.nodes.map((node) => {
    const old = lost.get(node.name);
    return old ? { ...old, pool: renamed(old.pool) } : node;
  });
  return { ...after, pools: [...after.pools, ...pools], nodes };
}

/** Gives a function that applies a manifest to the dump, as `readLive` applies one to a cluster. */
async function readDump(inventory: Inventory, files: FileOptions): Promise<ObjectVisitor> {
  const workloads = new Map<string, RawObject>();
  const keyOf = ({ kind, metadata }: RawObject): string =>
    `${kind} ${metadata?.namespace || "default"}/${metadata?.name}`;
  await readFiles(files, inventory, (object, source) => {
    inventory.add(object, source);
    if (REVISED_KINDS.includes(object.kind)) workloads.set(keyOf(object), object);
  });
  if (inventory.all("Node").length === 0)
    throw new InputError(`${files.filename?.join(", ")}: has no Node; --against takes a dump of a cluster`);
  return (object, source) => {
    inventory.add(object, source);
    if (!REVISED_KINDS.includes(object.kind) || !String(object.apiVersion).startsWith("apps/")) return;
    const running = workloads.get(keyOf(object)) ?? standIn(inventory, object, keyOf(object));
    if (running) inventory.revise(running, object, source);
  };
}

/** For a workload that the dump has pods of and lacks itself. Its template is unknown, so it equals no other. */
function standIn(inventory: Inventory, { apiVersion, kind, metadata }: RawObject, key: string): RawObject | undefined {
  const records = inventory.all("Pod").map((each) => ("pod" in each ? each : toPodRecord(each, NO_ADMISSION)));
  const replicas = records.filter(({ pod, finished }) => !finished && ownerKeys(pod).includes(key)).length;
  if (replicas === 0) return undefined;
  inventory.notes.add(`The dump has pods of ${key} and not the ${kind}, so all of them are taken to be replaced.`);
  const template = { metadata: { labels: { unknown: "" } }, spec: { containers: [{ name: "unknown" }] } };
  return { apiVersion, kind, metadata, spec: { replicas, template } };
}
