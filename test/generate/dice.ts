import { seededRandom } from "../../src/model/random.js";

export function dice(seed: number) {
  const random = seededRandom(seed);
  const between = (least: number, most: number) => least + Math.floor(random() * (most - least + 1));
  const chance = (odds: number) => random() < odds;
  return {
    between,
    chance,
    pick: <T>(items: readonly T[]) => items[between(0, items.length - 1)] as T,
    /** A list that holds the thing at these odds, and is otherwise empty. */
    maybe: <T>(odds: number, make: () => T) => (chance(odds) ? [make()] : []),
    several: <T>(least: number, most: number, make: (index: number) => T) =>
      Array.from({ length: between(least, most) }, (_, index) => make(index)),
    shuffle: <T>(items: readonly T[]) =>
      items
        .map((item) => ({ item, rank: random() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
}

export type Dice = ReturnType<typeof dice>;
