/** The Go types that more than one of Karpenter's resources hold. */
import { parseDuration, SECOND } from "../../model/duration.js";
import {
  bool,
  fnv,
  type GoType,
  int32,
  int64,
  littleEndian,
  map,
  named,
  pointer,
  scalar,
  slice,
  string,
  struct,
} from "./hashstructure.js";

export const optionalString = pointer(string);
export const optionalBool = pointer(bool);
export const optionalInt32 = pointer(int32);
export const optionalInt64 = pointer(int64);

/** A struct of one field, which JSON spells as that field alone. `read` gives the field's value. */
function wrapper(typeName: string, field: string, type: GoType, read: (json: string) => unknown): GoType {
  const inner = struct(typeName, { [field]: type });
  return {
    hash: (json) => inner.hash({ [field]: read(String(json)) }),
    isZero: (json) => inner.isZero({ [field]: read(String(json)) }),
  };
}

/** Undefined for `Never`. */
function nanoseconds(text: string): bigint | undefined {
  const ms = parseDuration(text);
  return ms === undefined ? undefined : BigInt(Math.trunc(ms)) * 1_000_000n + BigInt(Math.round((ms % 1) * 1e6));
}

export const duration = wrapper("Duration", "Duration", int64, nanoseconds);
export const nillableDuration = wrapper("NillableDuration", "Duration", optionalInt64, nanoseconds);

const SECONDS_FROM_YEAR_1_TO_1970 = 62135596800;

/** Go's binary form: a version, seconds, nanoseconds, and the offset of the controller's time zone, taken as UTC. */
function timeBytes(ms: number): number[] {
  const seconds = BigInt(Math.floor(ms / SECOND) + SECONDS_FROM_YEAR_1_TO_1970);
  return [1, ...littleEndian(seconds, 8).reverse(), ...littleEndian(BigInt((ms % SECOND) * 1e6), 4).reverse(), 0, 0];
}

export const time = wrapper("Time", "Time", pointer({ hash: (ms) => fnv(timeBytes(Number(ms))) }), Date.parse);

/** Go hashes a quantity's shortest spelling, so 1024Gi is 1Ti. The CRDs allow only whole G, Gi, T and Ti. */
function canonicalSize(size: string): string {
  const [, digits, unit, binary] = /^(\d+)([GT])(i?)$/.exec(size) ?? [];
  if (!digits) return "0";
  const terabytes = Number(digits) / (binary ? 1024 : 1000);
  return unit === "G" && Number.isInteger(terabytes) ? `${terabytes}T${binary}` : size;
}

export const volumeSize = scalar((size) => string.hash(canonicalSize(String(size))));

export const KUBELET_FIELDS: Readonly<Record<string, GoType>> = {
  clusterDNS: slice(string),
  maxPods: optionalInt32,
  podsPerCore: optionalInt32,
  systemReserved: map(string),
  kubeReserved: map(string),
  evictionHard: map(string),
  evictionSoft: map(string),
  evictionSoftGracePeriod: map(duration),
  evictionMaxPodGracePeriod: optionalInt32,
  imageGCHighThresholdPercent: optionalInt32,
  imageGCLowThresholdPercent: optionalInt32,
  cpuCFSQuota: named("CPUCFSQuota", optionalBool),
};
