import { InputError } from "../model/errors.js";
import { LABEL_ALIASES } from "../model/labels.js";
import { memo } from "../model/memo.js";
import { readBudget } from "./budget.js";
import { readPodGroup } from "./gang.js";
import type { RawObject } from "./list.js";
import { readNamespace } from "./namespace.js";
import { readNode } from "./node/record.js";
import { idOf, type ObjectAddress } from "./object.js";
import { readLimitRange, readPriorityClass, readRuntimeClass } from "./pod/admission.js";
import { type PodRecord, podReader, readPodObject } from "./pod/record.js";
import type { ParsedPod } from "./pod/schema.js";
import { strayFields } from "./pod/stray-fields.js";
import { readOverlay } from "./pool/overlay.js";
import { nodeClaimSchema } from "./schema/node-claim.js";
import { parseObject } from "./schema/parse.js";
import { valueAt } from "./schema/predicate.js";
import {
  readCsiDriver,
  readCsiNode,
  readStorageCapacity,
  readStorageClass,
  readVolume,
  readVolumeClaim,
} from "./storage/records.js";
import { readDaemonSet } from "./workload/daemon-set.js";
import type { Revision } from "./workload/revision.js";
import { readWorkload, type WorkloadRecord } from "./workload/workload.js";

export const MAX_OBJECTS = 2_000_000;

/** An object that is read later: once its cloud is known, or once a plan turns out to need devices. */
export interface Unread {
  readonly raw: RawObject;
  readonly source: string;
}

interface KindReader<T> {
  readonly group: string;
  readonly otherGroup?: string;
  readonly namespaced: boolean;
  read(raw: RawObject, source: string): T;
}

function namespaced<T>(group: string, read: KindReader<T>["read"]): KindReader<T> {
  return { group, namespaced: true, read };
}

function clusterWide<T>(group: string, read: KindReader<T>["read"]): KindReader<T> {
  return { group, namespaced: false, read };
}

const workload = (raw: RawObject, source: string): WorkloadRecord & { readonly source: string } => ({
  ...readWorkload(raw, raw.kind),
  source,
});
const unread = (raw: RawObject, source: string): Unread => ({ raw, source });

const KINDS = {
  Pod: namespaced<ParsedPod | PodRecord>("", readPodObject),
  Node: clusterWide("", readNode),
  Namespace: clusterWide("", readNamespace),
  LimitRange: namespaced("", readLimitRange),
  PersistentVolumeClaim: namespaced("", readVolumeClaim),
  PersistentVolume: clusterWide("", readVolume),
  ReplicationController: namespaced("", workload),
  Deployment: namespaced("apps", workload),
  ReplicaSet: namespaced("apps", workload),
  StatefulSet: namespaced("apps", workload),
  DaemonSet: namespaced("apps", readDaemonSet),
  Job: namespaced("batch", workload),
  PodDisruptionBudget: namespaced("policy", readBudget),
  StorageClass: clusterWide("storage.k8s.io", readStorageClass),
  CSINode: clusterWide("storage.k8s.io", readCsiNode),
  CSIDriver: clusterWide("storage.k8s.io", readCsiDriver),
  CSIStorageCapacity: namespaced("storage.k8s.io", readStorageCapacity),
  PriorityClass: clusterWide("scheduling.k8s.io", readPriorityClass),
  RuntimeClass: clusterWide("node.k8s.io", readRuntimeClass),
  DeviceClass: clusterWide("resource.k8s.io", unread),
  ResourceSlice: clusterWide("resource.k8s.io", unread),
  ResourceClaim: namespaced("resource.k8s.io", unread),
  ResourceClaimTemplate: namespaced("resource.k8s.io", unread),
  DRAConfig: clusterWide("test.karpenter.sh", unread),
  PodGroup: { ...namespaced("scheduling.x-k8s.io", readPodGroup), otherGroup: "scheduling.volcano.sh" },
  NodePool: clusterWide("karpenter.sh", unread),
  NodeClaim: clusterWide("karpenter.sh", (raw) => parseObject(nodeClaimSchema, raw)),
  NodeOverlay: clusterWide("karpenter.sh", readOverlay),
};

type InventoryKind = keyof typeof KINDS;
type RecordOf<K extends InventoryKind> = ReturnType<(typeof KINDS)[K]["read"]>;

const BY_LOWER_CASE = new Map(Object.keys(KINDS).map((kind) => [kind.toLowerCase(), kind as InventoryKind]));
const HOLDS_PODS = new Set<InventoryKind>([
  "Pod",
  "ReplicationController",
  "Deployment",
  "ReplicaSet",
  "StatefulSet",
  "DaemonSet",
  "Job",
]);
const ALIAS = new RegExp([...LABEL_ALIASES.keys()].join("|").replaceAll(".", "\\."), "g");

/** The objects of some files or of one listing of a cluster, each reduced as it arrives. A later one replaces its namesake. */
export class Inventory {
  readonly nodeClasses: Unread[] = [];
  /** The older spellings of node labels that some selector uses. */
  readonly aliasesInUse = new Set<string>();
  /** A sentence for each thing that was assumed or left out, in reading it or in making a cluster of it. */
  readonly notes = new Set<string>();
  /** The workloads of files that a running cluster has too. */
  readonly revisions: Revision[] = [];
  /** The running workloads that were read only for their templates, by kind and `namespace/name`. */
  readonly owners = new Map<string, WorkloadRecord>();
  /** How many objects of any kind were added. */
  size = 0;
  readonly #records = new Map<InventoryKind, Map<string, unknown>>();
  readonly #mistakes = new Set<string>();
  readonly #readPod = podReader((parsed) => this.#keep("Pod", parsed));

  /** `onObject` is shown each object as it is added, with the fields that no record keeps. */
  constructor(private readonly onObject?: (object: RawObject, source: string) => void) {}

  /** It throws an `InputError` that names the object and the field. Unrelated kinds are passed over. */
  add(given: RawObject, source: string): void {
    if (++this.size > MAX_OBJECTS)
      throw new InputError(`there are more than the limit of ${MAX_OBJECTS.toLocaleString("en")} objects`);
    const kind = kindOf(given);
    if (!kind) {
      this.#addOther(given, source);
      this.onObject?.(given, source);
      return;
    }
    const { name, generateName } = given.metadata ?? {};
    const raw =
      !name && generateName
        ? { ...given, metadata: { ...given.metadata, name: `${generateName}${this.size}` } }
        : given;
    const record =
      kind === "Pod" && isAdmitted(raw) ? this.#readPod(raw) : this.#keep(kind, KINDS[kind].read(raw, source));
    // The API server has already dropped them from an object that has a uid.
    if (HOLDS_PODS.has(kind) && !(raw.metadata as { uid?: string }).uid) {
      for (const path of strayFields(raw)) {
        const note = `${source}: ${kind} ${raw.metadata?.name}: passed over ${path}, which is misspelt or misplaced.`;
        this.#noteOnce(path, note);
      }
    }
    const { metadata } = ("raw" in record ? record.raw : record) as { metadata: ObjectAddress };
    const key = KINDS[kind].namespaced ? idOf(metadata) : metadata?.name;
    memo(this.#records, kind, () => new Map()).set(key, record);
    this.onObject?.(raw, source);
  }

  /** Takes a manifest that has been added as a change to a running workload. With no `replicas`, their number stays. */
  revise(running: unknown, applied: RawObject, source: string): void {
    const before = readWorkload(running, applied.kind);
    const spec = applied.spec as { replicas?: unknown };
    const after = workload({ ...applied, spec: { ...spec, replicas: spec.replicas ?? before.replicas } }, source);
    this.#records.get(applied.kind as InventoryKind)?.delete(idOf(after.metadata));
    this.revisions.push({ running: before, applied: after });
  }

  /** Puts each kind in the order of its names, as an API server lists it. */
  sort(): void {
    for (const [kind, records] of this.#records)
      this.#records.set(kind, new Map([...records].sort(([a], [b]) => (a < b ? -1 : 1))));
  }

  all<K extends InventoryKind>(...kinds: K[]): RecordOf<K>[] {
    return kinds.flatMap((kind) => [...(this.#records.get(kind)?.values() ?? [])]) as RecordOf<K>[];
  }

  /** Finds an object by `name`, or by `namespace/name`. */
  get<K extends InventoryKind>(kind: K, key: string): RecordOf<K> | undefined {
    return this.#records.get(kind)?.get(key) as RecordOf<K> | undefined;
  }

  /** Any other group has many kinds that don't matter here. Karpenter's have none, so one there is a mistake. */
  noteUnknownKind({ raw: { apiVersion, kind, metadata }, source }: Unread): void {
    if (!String(apiVersion).startsWith("karpenter.")) return;
    const note = `${source}: ${kind} ${metadata?.name}: passed over, since Dovetail knows no kind ${kind} in ${apiVersion}.`;
    this.#noteOnce(`${apiVersion} ${kind}`, note);
  }

  /** A parser's strings are slices that keep its whole text alive, so what was read is copied away from them. */
  #keep<T>(kind: InventoryKind, parsed: T): T {
    const json = JSON.stringify(parsed);
    if (kind !== "Node" && kind !== "NodeClaim")
      for (const [alias] of json.matchAll(ALIAS)) this.aliasesInUse.add(alias);
    return JSON.parse(json);
  }

  /** A mistake that many objects share is told of the first. */
  #noteOnce(mistake: string, note: string): void {
    if (!this.#mistakes.has(mistake)) this.notes.add(note);
    this.#mistakes.add(mistake);
  }

  #addOther(raw: RawObject, source: string): void {
    if (raw.kind.endsWith("NodeClass")) this.nodeClasses.push(unread(raw, source));
    else this.noteUnknownKind(unread(raw, source));
    const spec = raw.spec as { jobTemplate?: unknown; template?: { spec?: { containers?: unknown } } } | undefined;
    if (spec?.jobTemplate || spec?.template?.spec?.containers) {
      this.notes.add(`Left out the pods that each ${raw.kind} would make.`);
    }
  }
}

/** As kubectl applies it where `namespace` is that of its context. */
export function inNamespace(object: RawObject, namespace: string): RawObject {
  const kind = kindOf(object);
  if (!kind || !KINDS[kind].namespaced || object.metadata?.namespace) return object;
  return { ...object, metadata: { ...object.metadata, namespace } };
}

/** Other projects use these names too, in groups of their own, which always have a dot. */
function kindOf({ kind, apiVersion, metadata }: RawObject): InventoryKind | undefined {
  const known = BY_LOWER_CASE.get(kind.toLowerCase());
  const group = String(apiVersion ?? "").replace(/\/?[^/]*$/, "");
  const reader: KindReader<unknown> | undefined = known && KINDS[known];
  if (!known || (group.includes(".") && group !== reader?.group && group !== reader?.otherGroup)) return undefined;
  if (known !== kind) throw new InputError(`${kind} ${metadata?.name}: kind: must be spelt ${known}`);
  return known;
}

/** A manifest has to wait for the LimitRanges and classes that may follow it. The API server sets both these fields. */
function isAdmitted(pod: RawObject): boolean {
  return Boolean(valueAt(pod, ["metadata", "uid"])) && typeof valueAt(pod, ["spec", "priority"]) === "number";
}
