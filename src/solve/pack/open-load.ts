import { type DeviceLoad, plusLoad } from "../problem/device-room.js";
import { BinLoad } from "./load.js";
import type { Bin, Item, Packing } from "./packing.js";

/** A load that changes in place, and whose items may need more than the room. Its caps and devices always hold. */
export class OpenLoad {
  bin: Bin;
  readonly items: Item[] = [];
  private readonly amounts: number[] = [];
  /** By dimension, what the items need less the room. */
  readonly excess: Float64Array;
  /** By dimension, what one unit of overload counts for. */
  private readonly weights: Float64Array;
  /** The overload at those weights. */
  penalty = 0;
  /** By counter, what the items add. */
  private readonly counts: Int32Array;
  private devices: DeviceLoad | undefined = undefined;

  constructor({ dimensions, counters, binTypes }: Packing) {
    this.bin = binTypes[0]!;
    this.excess = new Float64Array(dimensions);
    this.weights = new Float64Array(dimensions);
    this.counts = new Int32Array(counters);
  }

  /** Starts afresh from a load. */
  open({ bin, items, amounts, used }: BinLoad, weights: Float64Array): this {
    for (let index = 0; index < this.items.length; index++) this.count(this.items[index]!, -this.amounts[index]!);
    this.bin = bin;
    this.devices = undefined;
    this.items.length = this.amounts.length = 0;
    for (let index = 0; index < items.length; index++) {
      this.items.push(items[index]!);
      this.amounts.push(amounts[index]!);
      this.count(items[index]!, amounts[index]!);
    }
    for (let at = 0; at < used.length; at++) this.excess[at] = used[at]! - bin.room[at]!;
    this.weights.set(weights);
    this.penalty = this.overloadAt(weights);
    return this;
  }

  closed(): BinLoad {
    return new BinLoad(this.bin, [...this.items], [...this.amounts]);
  }

  /** A negative amount takes the item out. */
  add(item: Item, amount: number): void {
    const { items, amounts, excess } = this;
    let index = items.lastIndexOf(item);
    if (index < 0) {
      index = items.push(item) - 1;
      amounts.push(0);
    }
    amounts[index]! += amount;
    if (amounts[index] === 0) {
      items[index] = items[items.length - 1]!;
      amounts[index] = amounts[items.length - 1]!;
      items.pop();
      amounts.pop();
    }
    for (let at = 0; at < excess.length; at++) excess[at]! += amount * item.size[at]!;
    this.count(item, amount);
    this.penalty = this.overloadAt(this.weights);
  }

  overloadAt(weights: Float64Array): number {
    const { excess } = this;
    let overload = 0;
    for (let at = 0; at < excess.length; at++) if (excess[at]! > 0) overload += excess[at]! * weights[at]!;
    return overload;
  }

  /** The penalty with an item of one size more, and one of another less. */
  penaltyWith(more: Float64Array, less: Float64Array): number {
    const { excess, weights } = this;
    let penalty = 0;
    for (let at = 0; at < excess.length; at++) {
      const over = excess[at]! + more[at]! - less[at]!;
      if (over > 0) penalty += over * weights[at]!;
    }
    return penalty;
  }

  /** The dimension that adds most to the penalty. */
  worstDimension(): number {
    const { excess, weights } = this;
    let worst = 0;
    for (let at = 1; at < excess.length; at++)
      if (excess[at]! * weights[at]! > excess[worst]! * weights[worst]!) worst = at;
    return worst;
  }

  /** Multiplies the weight of each dimension that is overloaded. */
  raiseWeights(factor: number): void {
    for (let at = 0; at < this.excess.length; at++) if (this.excess[at]! > 0) this.weights[at]! *= factor;
    this.penalty *= factor;
  }

  /** Whether the item's caps and devices let it in, once `leaver` has gone. */
  admits({ caps, devices }: Item, leaver: Item | undefined): boolean {
    for (let at = 0; at < caps.length; at++) {
      const { counter, limit, own, guard } = caps[at]!;
      if (this.countOf(counter, leaver) + own > limit && (guard < 0 || this.countOf(guard, leaver) > 0)) return false;
    }
    const room = devices && this.bin.devices;
    return !room || room.most(plusLoad(this.devices, leaver?.devices, -1), devices, 1) > 0;
  }

  private countOf(counter: number, leaver: Item | undefined): number {
    let count = this.counts[counter]! + (this.bin.counts.get(counter) ?? 0);
    for (let at = 0; leaver && at < leaver.counts.length; at++)
      if (leaver.counts[at]!.counter === counter) count -= leaver.counts[at]!.amount;
    return count;
  }

  private count({ counts, devices }: Item, amount: number): void {
    for (let at = 0; at < counts.length; at++) this.counts[counts[at]!.counter]! += amount * counts[at]!.amount;
    if (devices) this.devices = plusLoad(this.devices, devices, amount);
  }
}
