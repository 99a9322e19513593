import type { Kind, KubeApi, KubeObject, Query } from "./api.js";

/** Every page at once, for kinds that are small enough to hold whole. */
export async function listAll<T extends KubeObject>(api: KubeApi, kind: Kind, query?: Query): Promise<T[]> {
  const pages: (readonly T[])[] = [];
  for await (const page of api.list<T>(kind, query)) pages.push(page.items);
  return pages.flat();
}
