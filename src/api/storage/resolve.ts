/** Works out where a pod's PersistentVolumeClaims let it run, as kube-scheduler's volume plugins do. */
import { REGION, ZONE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import { type AffinityTerm, ownerKeyOf, type Pod, type PodShape } from "../../model/pod.js";
import { matches, type SelectorTerms, selectorOf } from "../../model/requirement.js";
import { idOf } from "../object.js";
import { intern } from "../pod/intern.js";
import type { NodeLocalStorage } from "./node-local.js";
import type { ClaimUse } from "./pod-volumes.js";
import type { StorageClassRecord, VolumeClaimRecord, VolumeClaimSpec, VolumeRecord } from "./records.js";

export interface Storage {
  claim(namespace: string, name: string): VolumeClaimRecord | undefined;
  volume(name: string): VolumeRecord | undefined;
  /** All PersistentVolumes. They are searched for a claim that no provisioner serves. */
  volumes(): Iterable<VolumeRecord>;
  /** The pods that mount a claim, by its `namespace/name`. Finished and gated pods are left out. */
  users(claimId: string): readonly Pod[];
  /** Whether the scheduler consults the CSIStorageCapacity objects of a CSI driver. */
  reportsCapacity(driver: string): boolean;
  nodeLocal(): NodeLocalStorage;
  readonly classes: readonly StorageClassRecord[];
  /** Told of a class that a manifest names and `classes` lacks. Its volumes are taken to follow their pods. */
  onMissing?(kind: "StorageClass", name: string): void;
}

export interface Mounting {
  readonly pod: Pod;
  readonly claims: readonly ClaimUse[];
}

/** What one claim means for its pod. */
interface ClaimBinding {
  readonly driver?: string;
  /** All must hold. */
  readonly topology?: readonly SelectorTerms[];
  readonly problem?: string;
  /** Other pods mount it too, and its volume will be made in the zone of whichever is scheduled first. */
  readonly sharesZone?: boolean;
}

/** By the topology and the problem, as JSON. It spares a snapshot from interning each pod's shape again. */
const variants = new WeakMap<PodShape, Map<string, WeakRef<PodShape>>>();

/** The pod with the volumes of its claims, and where they let it run. For a running pod, that is where it could move. */
export function withVolumes({ pod, claims }: Mounting, storage: Storage): Pod {
  if (claims.length === 0) return pod;
  const bindings = claims.map((use) => ({ id: claimId(pod, use), ...bindingOf(use, pod, storage) }));
  const volumeTopology = bindings.flatMap(({ topology = [] }) => topology);
  const failed = bindings.find(({ problem }) => problem);
  const problem = failed && `its PersistentVolumeClaim ${failed.id} ${failed.problem}`;
  const shared = bindings.flatMap(({ id, sharesZone }) => (sharesZone ? [id] : []));
  // The first pod to start fixes the volume's zone, so it waits until each workload that mounts it has a place there.
  const grouping = shared.find((id) => isFirstOfItsWorkload(pod, storage.users(id)));
  return {
    ...pod,
    ...(grouping && { group: `PersistentVolumeClaim ${grouping}` }),
    shape: shared.reduce(besideOtherUsers, variantOf(pod.shape, volumeTopology, problem)),
    volumes: [...pod.volumes, ...bindings.flatMap(({ driver, id }) => (driver ? [{ driver, id }] : []))],
  };
}

function isFirstOfItsWorkload(pod: Pod, users: readonly Pod[]): boolean {
  return !pod.owner || users.find((user) => ownerKeyOf(user) === ownerKeyOf(pod))?.id === pod.id;
}

export function claimId({ shape }: Pod, { name }: ClaimUse): string {
  return `${shape.namespace}/${name}`;
}

/** Whether `withVolumes` gives the same for as long as the claims, volumes and classes stay, whatever pods and nodes do. */
export function isBoundForGood({ pod, claims }: Mounting, storage: Storage): boolean {
  return claims.every(({ name, isEphemeral }) => {
    const claim = storage.claim(pod.shape.namespace, name);
    return claim?.volumeName && !isEphemeral && (pod.nodeName || !isForOnePod(claim));
  });
}

function variantOf(shape: PodShape, volumeTopology: readonly SelectorTerms[], problem: string | undefined): PodShape {
  if (volumeTopology.length === 0 && !problem) return shape;
  const known = memo(variants, shape, () => new Map());
  const key = JSON.stringify([volumeTopology, problem]);
  const variant =
    known.get(key)?.deref() ?? intern({ ...shape, volumeTopology, unplaceable: shape.unplaceable ?? problem });
  if (!problem) known.set(key, new WeakRef(variant));
  return variant;
}

/** The pods of one claim are kept in one zone by a pod affinity, on a label that only plans see. */
function besideOtherUsers(shape: PodShape, id: string): PodShape {
  const label = { [`user of PersistentVolumeClaim ${id}`]: "true" };
  const term: AffinityTerm = { topologyKey: ZONE, selector: selectorOf(label), namespaces: [shape.namespace] };
  return intern({ ...shape, labels: { ...shape.labels, ...label }, affinity: [...shape.affinity, term] });
}

function bindingOf(use: ClaimUse, pod: Pod, storage: Storage): ClaimBinding {
  const id = claimId(pod, use);
  const stored = storage.claim(pod.shape.namespace, use.name);
  if (use.isEphemeral && use.template && pod.nodeName) return renewed(use.template, stored, pod.nodeName, storage);
  const claim = stored ?? use.template;
  if (!claim) return { problem: "is missing" };
  if (stored?.phase === "Lost") return { problem: "has lost its volume" };
  const binding = claim.volumeName
    ? bound(claim.volumeName, storage)
    : shared(claim, unbound(claim, id, stored?.phase !== undefined, storage), storage.users(id));
  if (stored?.metadata.deletionTimestamp) return { ...binding, problem: "is being deleted" };
  const users = isForOnePod(claim) && !pod.nodeName ? storage.users(id) : [];
  const holder = users.find(({ nodeName }) => nodeName) ?? users[0];
  return holder && holder.id !== pod.id
    ? { ...binding, problem: `is ReadWriteOncePod, and ${holder.id} has it` }
    : binding;
}

/**
 * An ephemeral volume is deleted with its pod, so a running pod's successor gets a new one wherever it goes. Where a
 * driver carves it from the node's own disks, only the instance type that holds it now is known to have enough.
 */
function renewed(
  template: VolumeClaimSpec,
  stored: VolumeClaimSpec | undefined,
  nodeName: string,
  storage: Storage,
): ClaimBinding {
  const storageClassName = template.storageClassName ?? stored?.storageClassName;
  const binding = unbound({ ...template, storageClassName }, undefined, false, storage);
  const keys = (storage.volume(stored?.volumeName ?? "")?.topology ?? []).flat().map(({ key }) => key);
  const isOnNode = keys.some((key) => key !== ZONE && key !== REGION);
  if (!isOnNode || !storage.reportsCapacity(binding.driver ?? "")) return binding;
  return { ...binding, topology: [...(binding.topology ?? []), [storage.nodeLocal().sameTypeAs(nodeName)]] };
}

function isForOnePod({ accessModes }: VolumeClaimSpec): boolean {
  return accessModes.includes("ReadWriteOncePod");
}

function bound(name: string, storage: Storage): ClaimBinding {
  const volume = storage.volume(name);
  if (!volume) return { problem: `is bound to the PersistentVolume ${name}, which is missing` };
  return { driver: volume.driver, topology: volume.topology && [volume.topology] };
}

/** The scheduler waits for a stored claim that binds at once. One that is only a manifest has yet to get its chance. */
function unbound(claim: VolumeClaimSpec, id: string | undefined, isStored: boolean, storage: Storage): ClaimBinding {
  const name = claim.storageClassName ?? defaultClass(storage.classes);
  const storageClass = storage.classes.find(({ metadata }) => metadata.name === name);
  const bytes = claim.resources?.requests?.storage ?? 0;
  if (isStored && name && !storageClass) return { problem: `names the StorageClass ${name}, which is missing` };
  if (isStored && !storageClass?.waitsForPod) return { problem: "is not bound yet, and doesn't wait for a node" };
  if (storageClass?.driver) {
    const { driver, topology, waitsForPod, metadata } = storageClass;
    const room =
      waitsForPod && storage.reportsCapacity(driver) ? storage.nodeLocal().roomFor(metadata.name, bytes) : [];
    return { driver, topology: [...(topology ? [topology] : []), ...room] };
  }
  const existing = amongExisting(name ?? "", id, bytes, storageClass?.waitsForPod ?? false, storage);
  if (existing) return existing;
  if (storageClass || name === "") return { problem: "has no provisioner, and no free PersistentVolume suits it" };
  if (name) storage.onMissing?.("StorageClass", name);
  return {};
}

/** For a claim that no provisioner serves: the volume that is reserved for it, or else any free one, or a new node's. */
function amongExisting(
  className: string,
  id: string | undefined,
  bytes: number,
  waitsForPod: boolean,
  storage: Storage,
): ClaimBinding | undefined {
  const all = [...storage.volumes()];
  const reserved = all.filter(({ claimRef }) => claimRef && idOf(claimRef) === id);
  const ofClass = all.filter(({ storageClassName }) => storageClassName === className);
  const candidates = reserved.length > 0 ? reserved : ofClass.filter((it) => !it.claimRef && it.bytes >= bytes);
  const newNodes = waitsForPod && reserved.length === 0 ? storage.nodeLocal().newNodesFor(className, bytes) : [];
  if (candidates.length + newNodes.length === 0) return undefined;
  const anywhere = candidates.some(({ topology }) => !topology);
  return {
    driver: (candidates.find(({ host }) => host === undefined) ?? candidates[0] ?? ofClass[0])?.driver,
    topology: anywhere ? undefined : [[...candidates.flatMap(({ topology }) => topology ?? []), ...newNodes]],
  };
}

/** An unbound claim of several pods is held to the zones that suit them all, unless its volume will reach every zone. */
function shared(claim: VolumeClaimSpec, binding: ClaimBinding, users: readonly Pod[]): ClaimBinding {
  if (users.length < 2 || binding.problem || isForOnePod(claim)) return binding;
  const { topology = [] } = binding;
  const zonesIn = (rules: readonly SelectorTerms[]): string[] =>
    rules.flat(2).flatMap(({ key, operator, values }) => (key === ZONE && operator === "In" ? values : []));
  if (zonesIn(topology).length === 0 && !(isForOneNode(claim) && binding.driver)) return binding;
  const shapes = [...new Set(users.map(({ shape }) => shape))];
  const rules = [
    ...topology,
    ...shapes.flatMap((shape): SelectorTerms[] => [[shape.nodeSelector], shape.nodeAffinity ?? [[]]]),
  ];
  const allows = (terms: SelectorTerms, zone: string): boolean =>
    terms.some((term) =>
      matches(
        term.filter(({ key }) => key === ZONE),
        { [ZONE]: zone },
      ),
    );
  const isNarrowed = rules.some((terms) => !allows(terms, "a zone that nothing names"));
  const values = [...new Set(zonesIn(rules))].filter((zone) => rules.every((terms) => allows(terms, zone)));
  const common: SelectorTerms[] = isNarrowed && values.length > 0 ? [[[{ key: ZONE, operator: "In", values }]]] : [];
  return { ...binding, topology: [...topology, ...common], sharesZone: true };
}

/** The newest, if several claim to be. */
function defaultClass(classes: readonly StorageClassRecord[]): string | undefined {
  const defaults = classes.filter(({ isDefault }) => isDefault).map(({ metadata }) => metadata);
  return defaults.sort((a, b) => (a.creationTimestamp < b.creationTimestamp ? -1 : 1)).at(-1)?.name;
}

/** Whether pods can share the claim only on one node. */
export function isForOneNode({ accessModes }: { readonly accessModes: readonly string[] }): boolean {
  return accessModes.length > 0 && accessModes.every((mode) => mode === "ReadWriteOnce");
}
