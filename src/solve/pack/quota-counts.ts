import { memo } from "../../model/memo.js";
import type { Item, Quota } from "./packing.js";

/** How many pods of each quota a solution has in each domain, as some leave the draft's. */
export class QuotaCounts {
  private readonly counts = new Map<Quota, number[]>();
  /** The changes of domain so far, the first first. */
  readonly moves: (readonly [from: Item, to: Item])[] = [];

  copy(): QuotaCounts {
    const copy = new QuotaCounts();
    for (const [from, to] of this.moves) copy.move(from, to);
    return copy;
  }

  /** Whether the quota lets one pod of an item become its sibling. */
  allows({ domainChoice: from }: Item, { domainChoice: to }: Item): boolean {
    const { quota } = from!;
    const counts = this.counts.get(quota) ?? quota.counts;
    return from !== to && counts[from!.domain]! > quota.least && counts[to!.domain]! < quota.ceiling;
  }

  move(from: Item, to: Item): void {
    this.moves.push([from, to]);
    this.shift(from, to);
  }

  /** What `attempt` gives. If that is nothing, its moves are undone. Either way they are not listed. */
  trying<Result>(attempt: () => Result | undefined): Result | undefined {
    const before = this.moves.length;
    const result = attempt();
    for (const [from, to] of this.moves.splice(before)) if (!result) this.shift(to, from);
    return result;
  }

  private shift({ domainChoice: from }: Item, { domainChoice: to }: Item): void {
    const counts = memo(this.counts, from!.quota, () => [...from!.quota.counts]);
    counts[from!.domain]!--;
    counts[to!.domain]!++;
  }
}
