import * as z from "zod";
import { parseDuration } from "../../model/duration.js";
import { valueAt } from "./predicate.js";

const NUMBER = String.raw`[+-]?(\d+(\.\d*)?|\.\d+)`;
const QUANTITY = new RegExp(`^${NUMBER}([KMGTPE]i|[numkMGTPE]|[eE]${NUMBER})?$`);
const NOT_A_QUANTITY = "must be a quantity, such as 500m, 4 or 16Gi";
const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const QUALIFIED_NAME = `^(${DNS_LABEL}(\\.${DNS_LABEL})*/)?${NAME}$`;
const NOT_A_NAME =
  "must be letters, digits, '-', '_' and '.', with a letter or digit at each end and an optional domain/ before it";

/** The gibibytes, gigabytes, tebibytes and terabytes that Karpenter's CRDs take, gaps included. */
const VOLUME_SIZE =
  /^(([1-9]\d{0,3}|[1-4]\d{4}|5[0-8]\d{3}|59000)Gi|([1-9]\d{0,3}|[1-5]\d{4}|6[0-3]\d{3}|64000)G|([1-9]|[1-5][0-7]|58)?Ti|([1-9]|[1-5]\d|6[0-4])?T)$/;

/** As in a CRD, the format itself sets no bound. */
export function int32(min = Number.MIN_SAFE_INTEGER, max = Number.MAX_SAFE_INTEGER): z.ZodInt {
  return z.int().min(min).max(max).meta({ format: "int32" });
}

export function boundedMap(value: z.ZodString, maxProperties: number): z.ZodRecord<z.ZodString, z.ZodString> {
  return z
    .record(z.string(), value)
    .refine((map) => Object.keys(map).length <= maxProperties, `must have at most ${maxProperties} entries`)
    .meta({ maxProperties });
}

/** A list in which no item, or no item's `key`, comes twice. */
export function unique<List extends z.ZodArray>(list: List, key?: string): List {
  return list
    .refine(
      (items) => new Set(items.map((item) => valueAt(item, key ? [key] : []))).size === items.length,
      `must not repeat ${key ? `a ${key}` : "an item"}`,
    )
    .meta(
      key
        ? { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key] }
        : { "x-kubernetes-list-type": "set" },
    );
}

export const int64 = z.int().meta({ format: "int64" });
export const text = z.string();
export const filledText = z.string().min(1);
export const textMap = z.record(text, text);
export const flag = z.boolean();
export const timestamp = z.iso.datetime({ offset: true, error: "must be a time, such as 2030-01-31T12:00:00Z" });

/** A file may hold a bare fraction, though the API server takes one only in quotes. */
const quantity = z.union([z.number(), text.regex(QUANTITY, NOT_A_QUANTITY)], NOT_A_QUANTITY).meta({
  anyOf: [{ type: "integer" }, { type: "string" }],
  pattern: QUANTITY.source,
  "x-kubernetes-int-or-string": true,
});
export const resourceList = z.record(text, quantity);
export const volumeSize = text.regex(VOLUME_SIZE, "must be a whole number of Gi, G, Ti or T, up to 64T");

export const duration = text.regex(/^(\d+[smh])+$/, "must be a duration in h, m and s, such as 1h30m");
export const durationOrNever = text.regex(
  /^((\d+[smh])+|Never)$/,
  "must be Never or a duration in h, m and s, such as 1h30m",
);
/** The CRDs take any text here, and the controller refuses what Go can't read. */
export const goDuration = text.refine(
  (value) => parseDuration(value) !== undefined,
  "must be a duration, such as 100ms or 1m30s",
);

export const qualifiedName = text.regex(new RegExp(QUALIFIED_NAME), NOT_A_NAME);
export const labelValue = text
  .max(63)
  .regex(new RegExp(`^(${NAME})?$`), "must be letters, digits, '-', '_' and '.', with a letter or digit at each end");

export const taints = z.array(
  z.object({
    key: qualifiedName,
    // Today's CRDs refuse an empty value, but clusters with older ones hold such taints.
    value: text
      .regex(new RegExp(`^$|${QUALIFIED_NAME}`), NOT_A_NAME)
      .meta({ pattern: QUALIFIED_NAME })
      .optional(),
    effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
    timeAdded: timestamp.optional(),
  }),
);

/** The fields that every object starts with. */
export const header = {
  apiVersion: text.optional(),
  kind: text.optional(),
  metadata: z.object({
    name: filledText,
    namespace: text.optional(),
    uid: text.optional(),
    resourceVersion: text.optional(),
    generation: z.int().optional(),
    creationTimestamp: timestamp.optional(),
    deletionTimestamp: timestamp.optional(),
    labels: textMap.optional(),
    annotations: textMap.optional(),
    finalizers: z.array(text).optional(),
    ownerReferences: z
      .array(
        z.object({
          apiVersion: text,
          kind: text,
          name: text,
          uid: text,
          controller: flag.optional(),
          blockOwnerDeletion: flag.optional(),
        }),
      )
      .optional(),
  }),
};
