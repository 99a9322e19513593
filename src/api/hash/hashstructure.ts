/**
 * The hash that mitchellh/hashstructure (format 2, with slices as sets and zero values ignored) gives a Go value,
 * computed from the value's JSON and a description of its Go type.
 */
import { valueAt } from "../schema/predicate.js";

export interface GoType {
  hash(value: unknown): bigint;
  /** Whether a value that is present decodes to Go's zero, which a struct leaves out of its hash. */
  isZero(value: unknown): boolean;
  /** As a struct's field, where it isn't the JSON name with a capital. */
  readonly fieldName?: string;
}

const FNV_OFFSET = 14695981039346656037n;
const FNV_PRIME = 1099511628211n;

/** FNV-1, which multiplies before it mixes a byte in. FNV-1a is the other way round. */
export function fnv(bytes: Iterable<number>): bigint {
  let hash = FNV_OFFSET;
  for (const byte of bytes) hash = BigInt.asUintN(64, hash * FNV_PRIME) ^ BigInt(byte);
  return hash;
}

export function littleEndian(value: bigint, length: number): number[] {
  return Array.from({ length }, (_, index) => Number(BigInt.asUintN(8, value >> BigInt(8 * index))));
}

function combine(...hashes: bigint[]): bigint {
  return fnv(hashes.flatMap((hash) => littleEndian(hash, 8)));
}

/** Order doesn't count, and two equal items cancel. */
export function unordered(hashes: readonly bigint[]): bigint {
  return hashes.reduce((all, hash) => all ^ hash, 0n);
}

export function scalar(hash: GoType["hash"]): GoType {
  return { hash, isZero: (value) => !value };
}

export const string = scalar((value) => fnv(new TextEncoder().encode(String(value))));
export const bool = scalar((value) => fnv([value ? 1 : 0]));
export const int32 = scalar((value) => fnv(littleEndian(BigInt(String(value)), 4)));
export const int64 = scalar((value) => fnv(littleEndian(BigInt(String(value)), 8)));

/** Only nil is zero, so `false`, `0` and `{}` all count. */
export function pointer({ hash }: Pick<GoType, "hash">): GoType {
  return { hash, isZero: () => false };
}

export function slice(item: GoType): GoType {
  return pointer({ hash: (items) => unordered(Object.values(items ?? []).map(item.hash)) });
}

export function map(item: GoType): GoType {
  return pointer({
    hash: (entries) =>
      combine(
        unordered(Object.entries(entries ?? {}).map(([key, value]) => combine(string.hash(key), item.hash(value)))),
      ),
  });
}

export function named(fieldName: string, type: GoType): GoType {
  return { ...type, fieldName };
}

/** `fields` go by their JSON names, in the order in which Go declares them, without those that it doesn't hash. */
export function struct(typeName: string, fields: Readonly<Record<string, GoType>>): GoType {
  function setFields(object: unknown): { name: string; type: GoType; value: unknown }[] {
    return Object.entries(fields)
      .map(([key, type]) => ({
        name: type.fieldName ?? key.charAt(0).toUpperCase() + key.slice(1),
        type,
        value: valueAt(object, [key]),
      }))
      .filter(({ type, value }) => value !== undefined && value !== null && !type.isZero(value));
  }
  return {
    hash: (object) =>
      setFields(object).reduce(
        (hash, { name, type, value }) => combine(hash ^ combine(string.hash(name), type.hash(value))),
        string.hash(typeName),
      ),
    isZero: (object) => setFields(object).length === 0,
  };
}
