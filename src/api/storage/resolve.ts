import { memo } from "../../model/memo.js";
import type { Pod, PodShape } from "../../model/pod.js";
import type { Terms } from "../../model/requirement.js";
import { idOf } from "../object.js";
import { intern } from "../pod/intern.js";
import type { ClaimUse } from "./pod-volumes.js";
import type { ClaimSpec, StorageClassRecord, VolumeClaimRecord, VolumeRecord } from "./records.js";

export interface Storage {
  claim(namespace: string, name: string): VolumeClaimRecord | undefined;
  volume(name: string): VolumeRecord | undefined;
  /** For claims that no provisioner serves. */
  volumes?(): Iterable<VolumeRecord>;
  readonly classes: readonly StorageClassRecord[];
  /** Told of a class that a manifest names and `classes` lacks. Its volumes are taken to follow their pods. */
  onMissing?(kind: "StorageClass", name: string): void;
}

export interface Mounting {
  readonly pod: Pod;
  readonly claims: readonly ClaimUse[];
}

/** What one claim means for its pod. */
interface Binding {
  readonly driver?: string;
  readonly topology?: Terms;
  readonly problem?: string;
}

/** By the topology and the problem, as JSON. It spares a snapshot from interning each pod's shape again. */
const variants = new WeakMap<PodShape, Map<string, WeakRef<PodShape>>>();

/** The pod with the volumes of its claims, and where they let it run. */
export function withVolumes({ pod, claims }: Mounting, storage: Storage): Pod {
  if (claims.length === 0) return pod;
  const { namespace } = pod.shape;
  const bindings = claims.map((use) => ({ id: `${namespace}/${use.name}`, ...bindingOf(use, namespace, storage) }));
  const volumeTopology = bindings.flatMap(({ topology }) => (topology ? [topology] : []));
  const failed = bindings.find(({ problem }) => problem);
  const problem = failed && `its PersistentVolumeClaim ${failed.id} ${failed.problem}`;
  return {
    ...pod,
    shape: variantOf(pod.shape, volumeTopology, problem),
    volumes: [...pod.volumes, ...bindings.flatMap(({ driver, id }) => (driver ? [{ driver, id }] : []))],
  };
}

/** As `withVolumes`, and a `ReadWriteOncePod` claim goes to one pod only: a bound one, or else the first. */
export function withAllVolumes(mountings: readonly Mounting[], storage: Storage): Pod[] {
  const soleClaims = ({ pod, claims }: Mounting): VolumeClaimRecord[] =>
    claims
      .flatMap(({ name }) => storage.claim(pod.shape.namespace, name) ?? [])
      .filter(({ accessModes }) => accessModes.includes("ReadWriteOncePod"));
  const holders = new Map<VolumeClaimRecord, string>();
  for (const mounting of mountings.filter(({ claims }) => claims.length > 0)) {
    for (const claim of soleClaims(mounting)) {
      if (mounting.pod.nodeName || !holders.has(claim)) holders.set(claim, mounting.pod.id);
    }
  }
  return mountings.map((mounting) => {
    const pod = withVolumes(mounting, storage);
    const taken = holders.size > 0 && soleClaims(mounting).find((claim) => holders.get(claim) !== pod.id);
    if (!taken || pod.nodeName) return pod;
    const problem = `its PersistentVolumeClaim ${idOf(taken.metadata)} is ReadWriteOncePod, and ${holders.get(taken)} has it`;
    return { ...pod, shape: variantOf(pod.shape, pod.shape.volumeTopology, problem) };
  });
}

function variantOf(shape: PodShape, volumeTopology: readonly Terms[], problem: string | undefined): PodShape {
  if (volumeTopology.length === 0 && !problem) return shape;
  const known = memo(variants, shape, () => new Map());
  const key = JSON.stringify([volumeTopology, problem]);
  const variant =
    known.get(key)?.deref() ?? intern({ ...shape, volumeTopology, unplaceable: shape.unplaceable ?? problem });
  if (!problem) known.set(key, new WeakRef(variant));
  return variant;
}

function bindingOf({ name, template }: ClaimUse, namespace: string, storage: Storage): Binding {
  const stored = storage.claim(namespace, name);
  const claim = stored ?? template;
  if (!claim) return { problem: "is missing" };
  if (stored?.phase === "Lost") return { problem: "has lost its volume" };
  const binding = claim.volumeName
    ? (storage.volume(claim.volumeName) ?? {
        problem: `is bound to the PersistentVolume ${claim.volumeName}, which is missing`,
      })
    : unbound(claim, `${namespace}/${name}`, stored?.phase !== undefined, storage);
  const { driver, topology, problem }: Binding = binding;
  return { driver, topology, problem: stored?.metadata.deletionTimestamp ? "is being deleted" : problem };
}

/** The scheduler waits for a stored claim that binds at once. One that is only a manifest has yet to get its chance. */
function unbound(claim: ClaimSpec, id: string, isStored: boolean, storage: Storage): Binding {
  const name = claim.storageClassName ?? defaultClass(storage.classes);
  const storageClass = storage.classes.find(({ metadata }) => metadata.name === name);
  if (isStored && name && !storageClass) return { problem: `names the StorageClass ${name}, which is missing` };
  if (isStored && !storageClass?.waitsForPod) return { problem: "is not bound yet, and doesn't wait for a node" };
  if (storageClass?.driver) return storageClass;
  const candidates = [...(storage.volumes?.() ?? [])].filter((volume) =>
    volume.claimRef
      ? idOf(volume.claimRef) === id
      : volume.storageClassName === (name ?? "") && volume.bytes >= (claim.resources?.requests?.storage ?? 0),
  );
  if (candidates.length > 0) {
    const anywhere = candidates.some(({ topology }) => !topology);
    return {
      driver: candidates[0]?.driver,
      topology: anywhere ? undefined : candidates.flatMap(({ topology }) => topology ?? []),
    };
  }
  if (storageClass || name === "") return { problem: "has no provisioner, and no free PersistentVolume suits it" };
  if (name) storage.onMissing?.("StorageClass", name);
  return {};
}

/** The newest, if several claim to be. */
function defaultClass(classes: readonly StorageClassRecord[]): string | undefined {
  const defaults = classes.filter(({ isDefault }) => isDefault).map(({ metadata }) => metadata);
  return defaults.sort((a, b) => (a.creationTimestamp < b.creationTimestamp ? -1 : 1)).at(-1)?.name;
}
