import { spend } from "../problem/limits.js";
import { type BinLoad, costOf } from "./load.js";
import type { Item, Packing } from "./packing.js";
import { QuotaCounts } from "./quota-counts.js";

/** A solution of a packing, whole or in part. */
export class PackingSolution {
  readonly bought: BinLoad[] = [];
  /** By item, how many have no place yet. */
  readonly left: Int32Array;
  readonly headroom: Float64Array;
  readonly domains = new QuotaCounts();

  constructor(
    readonly packing: Packing,
    /** One for each running bin. */
    readonly running: BinLoad[],
    bought: readonly BinLoad[] = [],
  ) {
    this.left = Int32Array.from(packing.items, ({ count }) => count);
    this.headroom = Float64Array.from(packing.headroom);
    for (const load of running) load.countInto(this.left, -1);
    for (const load of bought) this.buy(load);
  }

  get cost(): number {
    return costOf(this.bought);
  }

  get price(): number {
    return this.bought.reduce((total, { bin }) => total + bin.price, 0);
  }

  waiting(): Item[] {
    return this.packing.items.filter(({ id }) => this.left[id]! > 0);
  }

  buy(load: BinLoad): void {
    load.countInto(this.left, -1);
    spend(this.headroom, load.bin.charges, 1);
    this.bought.push(load);
  }

  /** Turns one of a waiting item into its sibling in another domain. */
  convert(from: Item, to: Item): void {
    this.domains.move(from, to);
    this.left[from.id]!--;
    this.left[to.id]!++;
  }

  /** A copy with the same running nodes, and those of the bought ones that pass. */
  keeping(passes: (load: BinLoad) => boolean = () => true): PackingSolution {
    const copy = new PackingSolution(this.packing, [...this.running], this.bought.filter(passes));
    for (const [from, to] of this.domains.moves) copy.convert(from, to);
    return copy;
  }
}
