/** The first `count` seeds, or the range that `SEEDS=FIRST-LAST` gives. */
export function seedRange(count: number): number[] {
  const [first = 1, last = first] = process.env.SEEDS?.split("-").map(Number) ?? [1, count];
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}
