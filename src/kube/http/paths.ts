import type { Address, Kind } from "../api.js";
import { apiVersionOf } from "../kinds.js";

/** With no namespace, it spans them all. */
export function collectionPath(kind: Kind, namespace: string | undefined): string {
  const root = `/${kind.group ? "apis" : "api"}/${apiVersionOf(kind).split("/").map(segment).join("/")}`;
  return `${root}${kind.namespaced && namespace ? `/namespaces/${segment(namespace)}` : ""}/${segment(kind.plural)}`;
}

export function objectPath(kind: Kind, { namespace, name }: Address, subresource?: string): string {
  if (kind.namespaced && !namespace) throw new Error(`${kind.kind} ${name} needs a namespace`);
  return `${collectionPath(kind, namespace)}/${segment(name)}${subresource ? `/${subresource}` : ""}`;
}

export function withQuery(path: string, query: Readonly<Record<string, string | undefined>>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `${path}?${new URLSearchParams(given)}`;
}

/** Such a name would address something else: an empty one turns a delete into that of the whole collection. */
function segment(name: string): string {
  if (!name || name === "." || name === ".." || name.includes("/")) throw new Error(`"${name}" is not a valid name`);
  return encodeURIComponent(name);
}
