import type { Address } from "./api.js";

/** `namespace/name`, or the name alone for a cluster-wide object. */
export function keyOf({ namespace, name }: Address): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function addressOf(key: string): Address {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}
