import { affords, spend } from "../problem/limits.js";
import { type Item, Load, type Packing } from "./packing.js";

/** A solution of a packing, whole or in part. */
export class Stowage {
  /** Those of running nodes too. */
  loads: Load[];
  /** By item, how many have no place yet. */
  readonly left: Int32Array;
  readonly headroom: Float64Array;

  constructor(
    readonly packing: Packing,
    from?: Stowage,
  ) {
    this.loads = from?.loads.map((load) => load.movedTo(load.bin)) ?? packing.running.map((bin) => new Load(bin));
    this.left = from?.left.slice() ?? Int32Array.from(packing.items, ({ count }) => count);
    this.headroom = Float64Array.from(from?.headroom ?? packing.headroom);
  }

  copy(): Stowage {
    return new Stowage(this.packing, this);
  }

  get cost(): number {
    return this.loads.reduce((total, { bin }) => total + bin.cost, 0);
  }

  get price(): number {
    return this.loads.reduce((total, { bin }) => total + bin.price, 0);
  }

  waiting(items: readonly Item[]): Item[] {
    return items.filter(({ id }) => this.left[id]! > 0);
  }

  /** Buys a load whose items were waiting. */
  buy(load: Load): void {
    for (const [index, { id }] of load.items.entries()) this.left[id]! -= load.amounts[index]!;
    spend(this.headroom, load.bin.charges, 1);
    this.loads.push(load);
  }

  /** A load that is not bought yet, in the cheapest bin of its site that holds it and takes no more of any limit. */
  trimmed(load: Load): Load {
    for (const bin of this.packing.shop) {
      if (bin.cost >= load.bin.cost) break;
      if (load.fitsIn(bin) && affords(this.noHeadroom, bin.charges, load.bin.charges)) return load.movedTo(bin);
    }
    return load;
  }

  private get noHeadroom(): Float64Array {
    return new Float64Array(this.headroom.length);
  }
}
