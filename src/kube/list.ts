import { hasStatus, type Kind, type KubeApi, type KubeObject, type Query } from "./api.js";

const ATTEMPTS = 3;

/** Every page at once, for kinds that are small enough to hold whole. A listing that expires is begun again. */
export async function listAll<T extends KubeObject>(api: KubeApi, kind: Kind, query?: Query): Promise<T[]> {
  for (let attempt = 1; ; attempt++) {
    try {
      const pages: (readonly T[])[] = [];
      for await (const page of api.list<T>(kind, query)) pages.push(page.items);
      return pages.flat();
    } catch (error) {
      if (!hasStatus(error, 410) || attempt === ATTEMPTS) throw error;
    }
  }
}

/** A custom kind that has no definition has no objects. */
export function listIfInstalled<T extends KubeObject>(api: KubeApi, kind: Kind): Promise<T[]> {
  return listAll<T>(api, kind).catch((error) => (hasStatus(error, 404) ? [] : Promise.reject(error)));
}
