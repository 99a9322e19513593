import type { Cloud, Instance } from "../../cloud/cloud.js";
import { isOfAnotherCluster } from "../../cloud/foreign-instance.js";
import type { Clock } from "../../host/clock.js";
import { SECOND } from "../../model/duration.js";
import { memo } from "../../model/memo.js";
import { clusterUidOf } from "../identity.js";
import type { Cluster } from "../state/cluster.js";

interface InstanceListingDeps {
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly cloud: Cloud;
}

const LISTING_MS = 15 * SECOND;

type Listing = Promise<readonly Instance[]>;

/** The cloud's listing, shared, since many nodes often go at once. */
export class InstanceListing {
  private last?: { readonly at: number; readonly instances: Listing };
  /** By provider id, the first of the listings in a row that have lacked it. */
  private readonly lackedSince = new Map<string, Listing>();

  constructor(private readonly deps: InstanceListingDeps) {}

  list(): Listing {
    const { clock, cloud, cluster } = this.deps;
    const ours = (all: readonly Instance[]): Instance[] =>
      all.filter((instance) => !isOfAnotherCluster(instance, clusterUidOf(cluster)));
    if (!this.last || clock.now() >= this.last.at + LISTING_MS)
      this.last = { at: clock.now(), instances: cloud.list().then(ours) };
    return this.last.instances;
  }

  async has(id: string): Promise<boolean> {
    return (await this.list()).some(({ providerId }) => providerId === id);
  }

  /** Only if two listings in a row lack it, and neither is empty. */
  async isGone(id: string): Promise<boolean> {
    const current = this.list();
    const instances = await current.catch(() => []);
    if (instances.length > 0 && !instances.some(({ providerId }) => providerId === id))
      return memo(this.lackedSince, id, () => current) !== current;
    this.forget(id);
    return false;
  }

  forget(id: string): void {
    this.lackedSince.delete(id);
  }
}
