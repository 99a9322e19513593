/** The fields that Kubernetes' own kinds share. Only what a plan depends on is read. */

import * as z from "zod";
import type { Labels } from "../model/labels.js";
import { memo } from "../model/memo.js";
import { parseQuantity } from "../model/quantity.js";
import type { Resources } from "../model/resources.js";
import { parseObject } from "./schema/parse.js";

const DEFAULT_NAMESPACE = "default";

export const text = z.string();
/** A whole number counts as its digits. Any other bare scalar is refused, since `1.10` and `no` don't read back. */
export const labelText = z.preprocess((value) => (Number.isSafeInteger(value) ? String(value) : value), text);
export const labelMap = z.record(text, labelText);
export const count = z.int().min(0);
export const time = text.refine((value) => !Number.isNaN(Date.parse(value)), "must be a time");

/** `z.record` would copy it. */
const anyMap = z.custom<Readonly<Record<string, unknown>>>(z.util.isPlainObject, "must be a map");

/** A list that may be absent. */
export function list<Item extends z.ZodType>(item: Item): z.ZodDefault<z.ZodArray<Item>> {
  return z.array(item).default([]);
}

/** Exact arithmetic is slow, and a cluster has few distinct quantities. */
const MAX_QUANTITIES = 5000;

function amounts(round: "up" | "down"): z.ZodType<Resources> {
  const known = new Map<string, Map<string | number, number>>();
  const read = (name: string, value: string | number): number => {
    const ofName = memo(known, name, () => new Map());
    if (known.size + ofName.size > MAX_QUANTITIES) known.clear();
    return memo(ofName, value, () => parseQuantity(name, value, round) ?? Number.NaN);
  };
  return anyMap.transform((quantities, context) => {
    const resources: Record<string, number> = {};
    for (const name in quantities) {
      const value = quantities[name];
      const amount = typeof value === "string" || typeof value === "number" ? read(name, value) : Number.NaN;
      if (amount >= 0) resources[name] = amount;
      else {
        const message = amount < 0 ? "must not be negative" : "must be a quantity, such as 500m, 4 or 16Gi";
        context.issues.push({ code: "custom", path: [name], input: value, message });
      }
    }
    return resources;
  });
}

/** Quantities that a pod asks for, rounded up. */
export const requested = amounts("up");
/** Quantities that a node has or a limit allows, rounded down. */
export const offered = amounts("down");

/** Enough to address a record and to order its versions. */
export const address = z.object({
  name: text.min(1),
  namespace: text.optional(),
  uid: text.optional(),
  resourceVersion: text.optional(),
  deletionTimestamp: time.optional(),
});
export type ObjectAddress = z.output<typeof address>;

export const ownerReferences = list(z.object({ kind: text, name: text, controller: z.boolean().optional() }));

export const conditions = list(
  z.object({
    type: text,
    status: z.preprocess((value) => (typeof value === "boolean" ? (value ? "True" : "False") : value), text),
    reason: text.optional(),
    message: text.optional(),
    lastTransitionTime: time.optional(),
  }),
);

/** Compiling a schema takes as long as reading about this many objects without. */
const COMPILE_AFTER = 200;
const uses = new WeakMap<z.ZodType, { count: number; schema: z.ZodType }>();

/** `parseObject` copies all of an object to take out its nulls. Few have one where it matters, so try without. */
export function readObject<Schema extends z.ZodType>(schema: Schema, raw: unknown, kind: string): z.output<Schema> {
  return readIfValid(schema, raw) ?? parseObject(schema, raw, kind);
}

/** Undefined if the object has a fault, or a null in a field that is read. */
export function readIfValid<Schema extends z.ZodType>(schema: Schema, raw: unknown): z.output<Schema> | undefined {
  const use = memo(uses, schema, () => ({ count: 0, schema }));
  if (++use.count === COMPILE_AFTER) use.schema = z.compile(schema);
  return (use.schema as Schema).safeParse(raw).data;
}

export function namespaceOf(metadata: Pick<ObjectAddress, "namespace">): string {
  return metadata.namespace || DEFAULT_NAMESPACE;
}

/** `namespace/name`. */
export function idOf(metadata: ObjectAddress): string {
  return `${namespaceOf(metadata)}/${metadata.name}`;
}

export function timeOf(timestamp: string | undefined): number | undefined {
  return timestamp === undefined ? undefined : Date.parse(timestamp);
}

const DISRUPTION_ANNOTATION =
  /^(karpenter\.sh|dovetail\.sh|autoscaling\.x-k8s\.io|([^/]+\.)?cluster-autoscaler\.kubernetes\.io)\/|^(controller\.kubernetes\.io\/pod-deletion-cost|scheduling\.k8s\.io\/group-name)$/;

/** The annotations that an autoscaler acts on. The rest can be large, and can hold a container's environment. */
export function autoscalingAnnotations(annotations: Readonly<Record<string, unknown>> = {}): Labels | undefined {
  const kept = Object.keys(annotations).filter((key) => DISRUPTION_ANNOTATION.test(key));
  return kept.length > 0 ? Object.fromEntries(kept.map((key) => [key, String(annotations[key])])) : undefined;
}

export const annotations = anyMap.transform(autoscalingAnnotations).optional();
