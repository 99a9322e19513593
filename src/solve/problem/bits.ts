/** A set of small integers. */
export type Bits = Uint32Array;

export function bitsWhere(size: number, test: (index: number) => boolean): Bits {
  const bits = new Uint32Array((size + 31) >>> 5);
  for (let index = 0; index < size; index++) if (test(index)) bits[index >>> 5]! |= 1 << index;
  return bits;
}

export function has(bits: Bits, index: number): boolean {
  return (bits[index >>> 5]! & (1 << index)) !== 0;
}

export function both(a: Bits, b: Bits): Bits {
  return a.map((word, index) => word & b[index]!);
}

export function either(a: Bits, b: Bits): Bits {
  return a.map((word, index) => word | b[index]!);
}

export function isSubset(part: Bits, whole: Bits): boolean {
  for (let index = 0; index < part.length; index++) if ((part[index]! & ~whole[index]!) !== 0) return false;
  return true;
}

export function without(a: Bits, b: Bits): Bits {
  return a.map((word, index) => word & ~b[index]!);
}

/** The least number from `from` on that is in all the sets, or -1. None may be shorter than the first. */
export function firstInAll(sets: readonly Bits[], from = 0): number {
  const first = sets[0]!;
  for (let index = from >>> 5, mask = -1 << from; index < first.length; index++, mask = -1) {
    let word = first[index]! & mask;
    for (let at = 1; word !== 0 && at < sets.length; at++) word &= sets[at]![index]!;
    if (word !== 0) return index * 32 + 31 - Math.clz32(word & -word);
  }
  return -1;
}

/** For each value below `count`, the indices that have it. */
export function bitsByValue(values: Int32Array, count: number): Bits[] {
  const sets = Array.from({ length: count }, () => new Uint32Array((values.length + 31) >>> 5));
  for (let index = 0; index < values.length; index++)
    if (values[index]! >= 0) sets[values[index]!]![index >>> 5]! |= 1 << index;
  return sets;
}
