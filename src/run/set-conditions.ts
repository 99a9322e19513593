import { isDeepStrictEqual } from "node:util";
import type { Kind, KubeObject } from "../kube/api.js";
import { type Condition, removeCondition, setCondition } from "../kube/conditions.js";
import { isFields } from "../kube/merge-patch.js";
import type { Uses } from "./uses.js";

type SetConditionsDeps = Uses<"kube" | "clock">;

/** A condition with no status is removed. */
export type ConditionEdit = Pick<Condition, "type"> & Partial<Pick<Condition, "status" | "reason" | "message">>;

interface WithStatus extends KubeObject {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

/**
 * Writes conditions and other status fields, if they differ, and gives the object as it then is. Other conditions are
 * kept. It throws a conflict if the object has changed since it was read.
 */
export async function setConditions<T extends WithStatus>(
  { kube, clock }: SetConditionsDeps,
  kind: Kind,
  object: T,
  edits: readonly ConditionEdit[],
  fields: Readonly<Record<string, unknown>> = {},
): Promise<T> {
  const { conditions: before = [], ...old } = object.status ?? {};
  const { generation: observedGeneration, resourceVersion } = object.metadata;
  let conditions = before;
  for (const { status, ...edit } of edits) {
    conditions = status
      ? setCondition(conditions, { ...edit, status, observedGeneration }, clock.now())
      : removeCondition(conditions, edit.type);
  }
  const stored: Readonly<Record<string, unknown>> = old;
  const changed = Object.entries(fields).flatMap(([name, value]) => {
    const plain: unknown = JSON.parse(JSON.stringify(value ?? null));
    return isDeepStrictEqual(plain, stored[name] ?? null) ? [] : [[name, replacing(stored[name], plain)]];
  });
  if (conditions === before && changed.length === 0) return object;
  const status = { ...Object.fromEntries(changed), conditions };
  return kube.patch<T>(kind, object.metadata, { metadata: { resourceVersion }, status }, "status");
}

/** A merge patch keeps the keys that it doesn't name. */
function replacing(old: unknown, value: unknown): unknown {
  if (!isFields(old) || !isFields(value)) return value;
  return { ...Object.fromEntries(Object.keys(old).map((key) => [key, null])), ...value };
}

/** `Ready`, as Karpenter derives it from the conditions behind it. */
export function readiness(parts: readonly ConditionEdit[]): ConditionEdit {
  const unmet = parts.filter(({ status }) => status !== "True");
  if (unmet.length === 0) return { type: "Ready", status: "True" };
  const message = unmet.map(({ type, status = "Unknown" }) => `${type}=${status}`).join(", ");
  return unmet.some(({ status }) => status === "False")
    ? { type: "Ready", status: "False", reason: "UnhealthyDependents", message }
    : { type: "Ready", status: "Unknown", reason: "ReconcilingDependents", message };
}

export function verdict(type: string, reason: string, problem: string | undefined): ConditionEdit {
  return problem ? { type, status: "False", reason, message: problem } : { type, status: "True" };
}
