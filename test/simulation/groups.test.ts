import { expect, test } from "vitest";
import { describeFailure, FIRST_GROUP_SEED, runSeed } from "./seed.js";

/** The last few once showed a fault. */
const SEEDS = [...Array(40).keys(), 263, 777, 2836, 29012, 34700, 35372].map((offset) => FIRST_GROUP_SEED + offset);

test("groups keep every rule, and come to rest", async () => {
  for (const seed of SEEDS)
    expect((await runSeed(seed)).violations.map((each) => describeFailure(seed, each))).toEqual([]);
});
