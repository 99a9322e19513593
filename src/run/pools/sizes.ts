import type { NodeRecord } from "../../api/node/record.js";
import { KUBELET_RESOURCES, type ObservedSizes, resized, withNodeSize } from "../../api/observed/sizes.js";
import type { Pool } from "../../model/pool.js";
import { amountOf } from "../../model/resources.js";

interface PoolVersion {
  readonly pool: string;
  /** The drift hashes of the NodePool and its NodeClass. Another kubelet configuration or image gives other sizes. */
  readonly version: string;
}

/** Keeps the sizes that were observed of each NodePool's nodes, for as long as its version stays the same. */
export class NodePoolSizes {
  revision = 0;
  private readonly byPool = new Map<string, { readonly version: string; readonly sizes: ObservedSizes }>();

  of({ pool, version }: PoolVersion): ObservedSizes | undefined {
    const known = this.byPool.get(pool);
    return known?.version === version ? known.sizes : undefined;
  }

  learn(source: PoolVersion, instanceType: string, node: NodeRecord, initialized: boolean): void {
    const usable = Object.entries(node.capacity).map(([name, amount]) => {
      if (KUBELET_RESOURCES.includes(name)) return [name, amountOf(node.allocatable, name)];
      // A device that is unhealthy on one node is missing from its allocatable, but not from its capacity.
      return [name, initialized ? amount : 0];
    });
    const size = { capacity: node.capacity, allocatable: Object.fromEntries(usable) };
    const known = this.of(source) ?? {};
    const sizes = withNodeSize(known, instanceType, size, "smallest");
    if (sizes !== known) this.set(source, sizes);
  }

  /** For when a node of the type never got a resource, so the node that it was learnt from was an exception. */
  forget(pool: string, instanceType: string): void {
    const known = this.byPool.get(pool);
    if (!known?.sizes[instanceType]) return;
    const { [instanceType]: _forgotten, ...sizes } = known.sizes;
    this.set({ pool, version: known.version }, sizes);
  }

  private set({ pool, version }: PoolVersion, sizes: ObservedSizes): void {
    this.byPool.set(pool, { version, sizes });
    this.revision++;
  }
}

/** The resources of `except` differ between nodes of one type, so no node speaks for the others. */
export function withSizes(pool: Pool, sizes: ObservedSizes | undefined, except: readonly string[]): Pool {
  const instanceTypes = pool.instanceTypes.map((type) => resized(type, sizes?.[type.name], except));
  return instanceTypes.every((type, index) => type === pool.instanceTypes[index]) ? pool : { ...pool, instanceTypes };
}
