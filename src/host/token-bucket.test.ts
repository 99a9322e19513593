import { expect, test } from "vitest";
import { VirtualClock } from "../sim/clock.js";
import { TokenBucket } from "./token-bucket.js";

test("lets a burst through, then spaces callers in order, and saves up no more than a burst", async () => {
  const clock = new VirtualClock(0);
  const bucket = new TokenBucket(clock, 10, 2);
  const times = await clock.finish(Promise.all([1, 2, 3, 4].map(() => bucket.take().then(() => clock.now()))));
  expect(times).toEqual([0, 0, 100, 200]);
  await clock.advance(60_000);
  expect([1, 2, 3].map(() => bucket.tryTake())).toEqual([true, true, false]);
});
