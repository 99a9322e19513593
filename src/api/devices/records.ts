/** The objects of `resource.k8s.io/v1`, and the declarations of the devices that new nodes will have. */
import { load } from "js-yaml";
import * as z from "zod";
import { InputError, messageOf, naming } from "../../model/errors.js";
import { parseQuantity } from "../../model/quantity.js";
import { address, count, list, type ObjectAddress, readObject, text } from "../object.js";
import { tolerations } from "../pod/spec.js";
import { nodeTerm, nodeTerms } from "../selector.js";

/** On a DeviceClass: the `spec` of a DRAConfig, as YAML or JSON. */
const DEVICES_ANNOTATION = "dovetail.sh/devices";
/** In a declared slice that is repeated, it stands for the number of the copy, from 0. */
const INDEX = "$(index)";

/** An object that was read, or why it couldn't be. A faulty one costs only the pods that need it. */
export interface Read<T> {
  readonly metadata: ObjectAddress;
  readonly value?: T;
  readonly error?: string;
}

const header = { apiVersion: z.literal("resource.k8s.io/v1").optional(), metadata: address };

/** In thousandths, which is how CPUs are read. */
const quantity = z.union([text, z.number()]).transform((value, { issues }) => {
  const amount = parseQuantity("cpu", value) ?? -1;
  if (amount < 0) issues.push({ code: "custom", input: value, message: "must be a quantity, such as 4 or 16Gi" });
  return amount;
});
const quantities = z.record(text, quantity);
const counters = z.record(text, z.object({ value: quantity }));
const selectors = list(z.object({ cel: z.object({ expression: text }) }));

const device = z.object({
  name: text.min(1),
  attributes: z
    .record(text, z.object({ int: z.number(), bool: z.boolean(), string: text, version: text }).partial())
    .default({}),
  capacity: z
    .record(
      text,
      z.object({
        value: quantity,
        requestPolicy: z
          .object({
            default: quantity.optional(),
            validValues: z.array(quantity).optional(),
            validRange: z.object({ min: quantity, max: quantity.optional(), step: quantity.optional() }).optional(),
          })
          .optional(),
      }),
    )
    .default({}),
  allowMultipleAllocations: z.boolean().default(false),
  consumesCounters: list(z.object({ counterSet: text, counters })),
  taints: list(z.object({ key: text, value: text.optional(), effect: text })),
});
export type DeviceRecord = z.output<typeof device>;

export const sliceContents = z.object({
  devices: list(device),
  sharedCounters: list(z.object({ name: text, counters })),
});
export type SliceContents = z.output<typeof sliceContents>;

const slice = z.object({
  ...header,
  spec: sliceContents.extend({
    driver: text.min(1),
    nodeName: text.optional(),
    pool: z.object({ name: text, generation: count.default(0), resourceSliceCount: count.default(1) }),
  }),
});
export type SliceRecord = z.output<typeof slice>["spec"];

const exactRequest = z.object({
  deviceClassName: text.min(1),
  selectors,
  allocationMode: text.default("ExactCount"),
  count: z.int().min(1).default(1),
  adminAccess: z.boolean().optional(),
  capacity: z.object({ requests: quantities.default({}) }).prefault({}),
  tolerations,
});
export type ExactRequest = z.output<typeof exactRequest>;

const claimSpec = z.object({
  devices: z
    .object({
      requests: list(
        z
          .object({
            name: text,
            exactly: exactRequest.optional(),
            firstAvailable: list(exactRequest.extend({ name: text })),
          })
          .refine((it) => !it.exactly === it.firstAvailable.length > 0, "must have either exactly or firstAvailable"),
      ),
      constraints: list(
        z.object({ requests: list(text), matchAttribute: text.optional(), distinctAttribute: text.optional() }),
      ),
    })
    .prefault({}),
});
export type ResourceClaimSpec = z.output<typeof claimSpec>;

const result = z.object({
  ...{ driver: text, pool: text, device: text },
  adminAccess: z.boolean().optional(),
  consumedCapacity: quantities.optional(),
});
const allocation = z.object({
  devices: z.object({ results: list(result) }).prefault({}),
  nodeSelector: nodeTerms.optional(),
});
const claim = z.object({
  ...header,
  spec: claimSpec,
  status: z
    .object({ allocation: allocation.optional(), reservedFor: z.array(z.object({ name: text })).optional() })
    .prefault({}),
});
export type ClaimRecord = Pick<z.output<typeof claim>, "spec" | "status">;

const claimTemplate = z.object({ ...header, spec: z.object({ spec: claimSpec }) });

const deviceClass = z.object({
  ...header,
  spec: z.object({ selectors, extendedResourceName: text.optional() }).prefault({}),
});
export type DeviceClassRecord = z.output<typeof deviceClass>["spec"];

/** Each slice is kept as it was written too, for a simulated driver to publish. */
const declaredSlices = z
  .array(z.looseObject({ repeat: z.int().min(1).max(64).default(1) }))
  .min(1)
  .max(64)
  .transform((slices, { issues }) =>
    slices.flatMap(({ repeat, ...template }, at) =>
      Array.from({ length: repeat }, (_, index) => {
        const raw: object = JSON.parse(JSON.stringify(template).replaceAll(INDEX, String(index)));
        const { data = sliceContents.parse({}), error } = sliceContents.safeParse(raw);
        for (const { path, message } of (index === 0 && error?.issues) || [])
          issues.push({ code: "custom", path: [at, ...path], input: raw, message });
        return { ...data, raw };
      }),
    ),
  )
  .refine((slices) => {
    const names = slices.flatMap(({ devices }) => devices.map(({ name }) => name));
    return new Set(names).size === names.length;
  }, `must give each device a name of its own, such as gpu-${INDEX}`);

const declaration = z.object({
  driver: text.min(1),
  pools: z.array(z.object({ nodeSelectorTerms: z.array(nodeTerm).min(1), resourceSlices: declaredSlices })).min(1),
});
export type Declaration = z.output<typeof declaration>;

function attempt<T>(raw: unknown, read: () => T): Read<T> {
  const metadata = address.catch({ name: "" }).parse((raw as { metadata?: unknown }).metadata);
  try {
    return { metadata, value: read() };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { metadata, error: error.message };
  }
}

export function readSlice(raw: unknown): Read<SliceRecord> {
  return attempt(raw, () => readObject(slice, raw, "ResourceSlice").spec);
}

export function readResourceClaim(raw: unknown): Read<ClaimRecord> {
  return attempt(raw, () => {
    const { spec, status } = readObject(claim, raw, "ResourceClaim");
    return { spec, status };
  });
}

export function readClaimTemplate(raw: unknown): Read<ResourceClaimSpec> {
  return attempt(raw, () => readObject(claimTemplate, raw, "ResourceClaimTemplate").spec.spec);
}

/** A faulty declaration leaves the class itself usable. */
export function readDeviceClass(raw: unknown): Read<DeviceClassRecord> & { readonly declared?: Read<Declaration> } {
  const read = attempt(raw, () => readObject(deviceClass, raw, "DeviceClass").spec);
  const note = (raw as { metadata?: { annotations?: Record<string, unknown> } }).metadata?.annotations?.[
    DEVICES_ANNOTATION
  ];
  if (note === undefined) return read;
  const annotated = z.object({ metadata: z.object({ annotations: z.object({ [DEVICES_ANNOTATION]: declaration }) }) });
  const declared = attempt(raw, () => {
    const { name } = read.metadata;
    const spec = naming(`DeviceClass ${name}: metadata.annotations["${DEVICES_ANNOTATION}"]`, () =>
      parseYaml(String(note)),
    );
    const metadata = { name, annotations: { [DEVICES_ANNOTATION]: spec } };
    return readObject(annotated, { metadata }, "DeviceClass").metadata.annotations[DEVICES_ANNOTATION];
  });
  return { ...read, declared };
}

/** The kind in which Karpenter's test driver is told of devices. */
export function readDraConfig(raw: unknown): Read<Declaration> {
  return attempt(raw, () => readObject(z.object({ spec: declaration }), raw, "DRAConfig").spec);
}

function parseYaml(source: string): unknown {
  // A few aliases can stand for gigabytes.
  if (/(^|[\s[{,:-])\*\w/.test(source)) throw new InputError("has a YAML alias; use repeat");
  try {
    return load(source);
  } catch (error) {
    throw new InputError(`is not YAML: ${messageOf(error).split("\n")[0]}`);
  }
}
