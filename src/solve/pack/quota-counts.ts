import { memo } from "../../model/memo.js";
import type { Item, Quota } from "./packing.js";

/** How many pods of each quota a solution has in each domain, as some leave the draft's. */
export class QuotaCounts {
  private readonly counts = new Map<Quota, number[]>();

  copy(): QuotaCounts {
    const copy = new QuotaCounts();
    for (const [quota, counts] of this.counts) copy.counts.set(quota, [...counts]);
    return copy;
  }

  /** Whether the quota lets one pod of an item become its sibling. */
  allows({ domainChoice: from }: Item, { domainChoice: to }: Item): boolean {
    const { quota } = from!;
    const counts = this.of(quota);
    return from !== to && counts[from!.domain]! > quota.least && counts[to!.domain]! < quota.ceiling;
  }

  move({ domainChoice: from }: Item, { domainChoice: to }: Item): void {
    const counts = this.of(from!.quota);
    counts[from!.domain]!--;
    counts[to!.domain]!++;
  }

  private of(quota: Quota): number[] {
    return memo(this.counts, quota, () => [...quota.counts]);
  }
}
