import { InputError } from "../model/errors.js";

/** An object of which only the kind has been checked. */
export interface RawObject {
  readonly apiVersion?: unknown;
  readonly kind: string;
  readonly metadata?: { readonly name?: unknown; readonly namespace?: unknown; readonly generateName?: unknown } | null;
  readonly [field: string]: unknown;
}

/** Hands over a document, or the items of a list. Those of a typed list, such as a `PodList`, get its kind. */
export function unwrap(document: unknown, visit: (object: RawObject) => void, place = "a list"): void {
  if (typeof document !== "object" || document === null) {
    throw new InputError(
      `${place}: is ${typeof document === "string" ? "plain text" : "a bare value"}, not a Kubernetes object`,
    );
  }
  const object = (Array.isArray(document) ? { kind: "List", items: document } : document) as RawObject;
  const { kind, items, metadata } = object;
  if (typeof kind !== "string" || kind === "") {
    if (Object.keys(object).length === 0) return;
    throw new InputError(
      `${place}${typeof metadata?.name === "string" ? ` (${metadata.name})` : ""}: kind: is required`,
    );
  }
  if (kind === "List" || (kind.endsWith("List") && items !== undefined)) unwrapItems(object, visit, place);
  else visit(object);
}

function unwrapItems({ apiVersion, kind, items }: RawObject, visit: (object: RawObject) => void, place: string): void {
  if (items && !Array.isArray(items)) throw new InputError(`${place}: items: must be a list`);
  const typed = kind === "List" ? undefined : { apiVersion, kind: kind.slice(0, -"List".length) };
  for (const item of (items ?? []) as unknown[]) {
    if (item !== null)
      unwrap(typed && typeof item === "object" ? { ...typed, ...item } : item, visit, `an item of ${place}`);
  }
}
