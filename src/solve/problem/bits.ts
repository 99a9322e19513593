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
