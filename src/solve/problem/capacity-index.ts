import type { Bits } from "./bits.js";

/** Finds all the options that have some amount of room, without trying each. */
export class CapacityIndex {
  /** The distinct amounts, rising. */
  private readonly amounts: Float64Array;
  /** For each of `amounts`, the options that have at least that much. One more set, at the end, is empty. */
  private readonly levels: Bits[];

  /** `room` is by option. */
  constructor(readonly room: Float64Array) {
    const words = (room.length + 31) >>> 5;
    this.amounts = Float64Array.from(new Set(room)).sort();
    const all = new Uint32Array((this.amounts.length + 1) * words);
    for (let option = 0; option < room.length; option++)
      all[this.levelOf(room[option]!) * words + (option >>> 5)]! |= 1 << option;
    for (let at = all.length - words - 1; at >= 0; at--) all[at]! |= all[at + words]!;
    this.levels = Array.from({ length: this.amounts.length + 1 }, (_, at) =>
      all.subarray(at * words, (at + 1) * words),
    );
  }

  holding(amount: number): Bits {
    return this.levels[this.levelOf(amount)]!;
  }

  /** The index of the least amount that is enough. It is equal for amounts that the same options hold. */
  levelOf(amount: number): number {
    const { amounts } = this;
    let low = 0;
    for (let high = amounts.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if (amounts[middle]! < amount) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
