import { isDeepStrictEqual } from "node:util";
import type { NodeRecord } from "../api/node/record.js";
import { hasStatus, type Kind, type KubeObject } from "../kube/api.js";
import { type Condition, removeCondition, setCondition } from "../kube/conditions.js";
import { NODE } from "../kube/kinds.js";
import type { Taint } from "../model/taint.js";
import type { Context } from "./context.js";

/** Null removes a key. */
export type MapEdit = Readonly<Record<string, string | null>>;

export interface NodeEdit {
  readonly taints?: readonly Taint[];
  readonly unschedulable?: boolean;
  readonly labels?: MapEdit;
  readonly annotations?: MapEdit;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly object[];
}

/** Kubelets and the node controller write to a young Node often. */
const ATTEMPTS = 4;

/** Makes one write, on the Node that `edit` was shown, or none if nothing would change or the Node is gone. */
export async function editNode(
  { kube, cluster }: Pick<Context, "kube" | "cluster">,
  name: string,
  edit: (node: NodeRecord) => NodeEdit | undefined,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const node = cluster.nodes.get(name);
    const change = node && edit(node);
    if (!node || !change || !changes(node, change)) return;
    const { taints, unschedulable, ...metadata } = change;
    const { resourceVersion } = node.metadata;
    try {
      await kube.patch(NODE, { name }, { metadata: { ...metadata, resourceVersion }, spec: { taints, unschedulable } });
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt === ATTEMPTS) throw error;
      await cluster.nodes.refresh({ name });
    }
  }
}

function changes({ metadata, taints, unschedulable }: NodeRecord, edit: NodeEdit): boolean {
  return (
    alters(metadata.labels, edit.labels) ||
    alters(metadata.annotations, edit.annotations) ||
    (edit.unschedulable ?? unschedulable) !== unschedulable ||
    !isDeepStrictEqual(edit.taints ?? taints, taints) ||
    !isDeepStrictEqual(edit.finalizers ?? metadata.finalizers ?? [], metadata.finalizers ?? []) ||
    !isDeepStrictEqual(edit.ownerReferences ?? metadata.ownerReferences ?? [], metadata.ownerReferences ?? [])
  );
}

export function alters(map: Readonly<Record<string, string>> = {}, edit: MapEdit = {}): boolean {
  return Object.entries(edit).some(([key, value]) => (map[key] ?? null) !== value);
}

/** A taint that the node has under the same key and effect stays as it is. */
export function withTaints(taints: readonly Taint[], more: readonly Taint[]): Taint[] {
  const all = [...taints];
  for (const taint of more) if (!all.some((other) => sameTaint(other, taint))) all.push(taint);
  return all;
}

export function withoutTaints(taints: readonly Taint[], ...keys: string[]): Taint[] {
  return taints.filter(({ key }) => !keys.includes(key));
}

export function sameTaint(a: Taint, b: Taint): boolean {
  return a.key === b.key && a.effect === b.effect;
}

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
  { kube, clock }: Pick<Context, "kube" | "clock">,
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
  if (!isMap(old) || !isMap(value)) return value;
  return { ...Object.fromEntries(Object.keys(old).map((key) => [key, null])), ...value };
}

function isMap(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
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
