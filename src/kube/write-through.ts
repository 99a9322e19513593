import type { Address, Kind, KubeApi, KubeObject } from "./api.js";
import type { WatchCache } from "./cache.js";
import { forwardReads } from "./forward.js";
import { POD } from "./kinds.js";

type Cache = Pick<WatchCache<KubeObject>, "kind" | "wrote" | "refresh">;

/** An API whose writes show in `caches` by the time they resolve, so that nobody acts twice on a stale cache. */
export function writeThrough(api: KubeApi, caches: readonly Cache[]): KubeApi {
  function cachesOf({ group, plural }: Kind): Cache[] {
    return caches.filter(({ kind }) => kind.group === group && kind.plural === plural);
  }
  function wrote<T extends KubeObject>(kind: Kind, object: T): T {
    for (const cache of cachesOf(kind)) cache.wrote(object);
    return object;
  }
  /** The write stands even if this read fails, and the watch will bring it. */
  async function refresh(kind: Kind, address: Address): Promise<void> {
    await Promise.allSettled(cachesOf(kind).map((cache) => cache.refresh(address)));
  }
  const patch: KubeApi["patch"] = async <T extends KubeObject>(...call: Parameters<KubeApi["patch"]>) => {
    const [kind, , , subresource] = call;
    const reply = await api.patch<T>(...call);
    // The reply of that subresource is a Scale, not the object.
    return subresource === "scale" ? reply : wrote(kind, reply);
  };
  return {
    ...forwardReads(api),
    create: async (kind, object) => wrote(kind, await api.create(kind, object)),
    patch,
    async delete(kind, address, options) {
      await api.delete(kind, address, options);
      await refresh(kind, address);
    },
    async evict(pod) {
      await api.evict(pod);
      await refresh(POD, pod);
    },
  };
}
