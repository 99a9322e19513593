import type { KubeObject } from "../../kube/api.js";
import { type Fields, isFields } from "../../kube/merge-patch.js";

interface Schema {
  default?: unknown;
  properties?: Record<string, Schema>;
  items?: Schema;
}

interface Version {
  storage?: boolean;
  schema?: { openAPIV3Schema?: Schema };
  subresources?: { status?: object };
}

/** A CustomResourceDefinition. */
export interface Definition extends KubeObject {
  spec: { scope?: string; names: { kind: string }; versions: Version[] };
}

export function storedVersion({ spec }: Definition): Version | undefined {
  return spec.versions.find(({ storage }) => storage);
}

/** Fills in a schema's defaults. A frozen part comes from the store, so it has them already. */
export function withDefaults(value: unknown, schema: Schema | undefined): unknown {
  if (!schema || typeof value !== "object" || Object.isFrozen(value)) return value;
  if (Array.isArray(value)) return value.map((item) => withDefaults(item, schema.items));
  if (!isFields(value) || !schema.properties) return value;
  const filled: Record<string, unknown> = { ...value };
  for (const key in schema.properties) {
    const property = schema.properties[key];
    const given =
      (value as Fields)[key] ?? (property?.default === undefined ? undefined : structuredClone(property.default));
    if (given !== undefined) filled[key] = withDefaults(given, property);
  }
  return filled;
}
