import { ApiError, type Patch } from "../../kube/api.js";
import { type Fields, merged } from "../../kube/merge-patch.js";
import { isSameJson } from "../../model/same-json.js";

type Operation = Extract<Patch, readonly unknown[]>[number];

/** A deep-frozen copy, less what JSON would drop. Parts that are frozen already are shared, which keeps writes cheap. */
export function frozen<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  if (Array.isArray(value)) return Object.freeze(value.map(frozen)) as T;
  const copy: Record<string, unknown> = {};
  for (const key in value) if (value[key] !== undefined && value[key] !== null) copy[key] = frozen(value[key]);
  return Object.freeze(copy) as T;
}

/** RFC 6902 for an array, RFC 7386 for an object. The target is left as it was. */
export function patched<T>(target: T, patch: Patch): T {
  return (Array.isArray(patch) ? patch.reduce(operate, target) : merged(target, patch)) as T;
}

function operate(target: unknown, operation: Operation): unknown {
  const steps = operation.path.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return operateAt(target, steps.slice(1), operation);
}

function operateAt(parent: unknown, [step = "", ...rest]: string[], operation: Operation): unknown {
  const { op, path, value } = operation;
  const refusal = (): ApiError => new ApiError(422, `the patch cannot ${op} ${path}`);
  if (typeof parent !== "object" || parent === null) throw refusal();
  const current = (parent as Fields)[step];
  if (rest.length === 0 && op === "test") {
    if (!isSameJson(current ?? null, value ?? null)) throw refusal();
    return parent;
  }
  const adds = rest.length === 0 && op === "add";
  if (!["add", "remove", "replace", "test"].includes(op) || (current === undefined && !adds)) throw refusal();
  const next = rest.length > 0 ? [operateAt(current, rest, operation)] : op === "remove" ? [] : [value];
  if (!Array.isArray(parent)) return { ...parent, [step]: next[0] };
  const index = step === "-" ? parent.length : Number(step);
  if (!(index <= parent.length)) throw refusal();
  return parent.toSpliced(index, adds ? 0 : 1, ...next);
}
