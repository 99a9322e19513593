import { addTo } from "../../model/group-by.js";
import { has } from "../problem/bits.js";
import { type DeviceLoad, plusLoad } from "../problem/device-room.js";
import { affords } from "../problem/limits.js";
import { type Bin, capRoom, type Item, isWithinRoom } from "./packing.js";

/** What is left of a load when it is sent to another thread. */
export type LoadContents = Pick<BinLoad, "bin" | "items" | "amounts">;

/** One node and what is in it. It never changes, so plans can share it. */
export class BinLoad {
  readonly used: Float64Array;

  constructor(
    readonly bin: Bin,
    readonly items: readonly Item[] = [],
    /** How many there are of each of `items`. */
    readonly amounts: readonly number[] = [],
  ) {
    const used = new Float64Array(bin.room.length);
    for (let index = 0; index < items.length; index++) {
      const { size } = items[index]!;
      for (let at = 0; at < used.length; at++) used[at]! += size[at]! * amounts[index]!;
    }
    this.used = used;
  }

  static of(bin: Bin, contents: ReadonlyMap<Item, number>): BinLoad {
    return new BinLoad(bin, [...contents.keys()], [...contents.values()]);
  }

  /** The load's total value, given `values` by item id. */
  worth(values: Float64Array): number {
    let worth = 0;
    for (let index = 0; index < this.items.length; index++)
      worth += values[this.items[index]!.id]! * this.amounts[index]!;
    return worth;
  }

  /** The load in a packing that has fewer items. `itemOf` gives, by item id, the one that stands for each. */
  renamed(itemOf: readonly Item[], bin = this.bin): BinLoad {
    const contents = new Map<Item, number>();
    for (const [index, { id }] of this.items.entries()) addTo(contents, itemOf[id]!, this.amounts[index]!);
    return BinLoad.of(bin, contents);
  }

  /** Adds its items to a count by item id, so many `times`. */
  countInto(counts: Int32Array, times: number): void {
    for (let index = 0; index < this.items.length; index++)
      counts[this.items[index]!.id]! += times * this.amounts[index]!;
  }

  /** The same items in the cheapest bin that holds them, if one costs at most `maxCost`. */
  inCheapestBin(binTypes: readonly Bin[], headroom: ArrayLike<number>, maxCost: number): BinLoad | undefined {
    let crowded: Bin["counts"] | undefined;
    for (const bin of binTypes) {
      if (bin.cost > maxCost) break;
      if (!isWithinRoom(this.used, bin.room) || bin.counts === crowded || !affords(headroom, bin.charges)) continue;
      if (!this.items.every(({ bins }) => has(bins, bin.id))) continue;
      const caps = new CapCounts(bin);
      if (this.items.every((item, index) => caps.admit(item, this.amounts[index]!) === this.amounts[index]))
        return new BinLoad(bin, this.items, this.amounts);
      if (!bin.devices) crowded = bin.counts;
    }
    return undefined;
  }
}

export function costOf(loads: readonly BinLoad[]): number {
  return loads.reduce((total, { bin }) => total + bin.cost, 0);
}

/** The counters and devices of one node as items come in. */
export class CapCounts {
  private added?: Map<number, number>;
  private devices?: DeviceLoad;

  constructor(private readonly bin: Bin) {}

  /** Counts as many of the `wanted` as their caps and its devices allow, and says how many that is. */
  admit(item: Item, wanted: number): number {
    let amount = wanted;
    for (const { counter, limit, own, guard } of item.caps) {
      if (guard < 0 || this.count(guard) > 0) amount = Math.min(amount, capRoom(limit - this.count(counter), own));
    }
    if (item.devices && this.bin.devices) {
      amount = this.bin.devices.most(this.devices, item.devices, amount);
      this.devices = plusLoad(this.devices, item.devices, amount);
    }
    for (const count of item.counts) {
      this.added ??= new Map();
      addTo(this.added, count.counter, amount * count.amount);
    }
    return amount;
  }

  private count(counter: number): number {
    return (this.added?.get(counter) ?? 0) + (this.bin.counts.get(counter) ?? 0);
  }
}
