import fc from "fast-check";
import { expect, test } from "vitest";
import { HOUR } from "../model/duration.js";
import { VirtualClock } from "./clock.js";

test("timers fire by time, then in the order of their making", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(20)), async (delays) => {
      const clock = new VirtualClock(0);
      const fired = [];
      for (const [index, ms] of delays.entries()) clock.after(ms, () => fired.push([clock.now(), index]));
      await clock.advance(20);
      expect(fired).toEqual(delays.map((ms, index) => [ms, index]).sort((a, b) => a[0] - b[0]));
    }),
    { seed: 1 },
  );
});

test("a long chain of promises settles before the next timer fires", async () => {
  const clock = new VirtualClock(0);
  const seen = [];
  clock.sleep(5).then(async () => {
    for (let step = 0; step < 1000; step++) await Promise.resolve();
    seen.push(`chain at ${clock.now()}`);
  });
  clock.after(5, () => seen.push("timer"));
  await clock.advance(10);
  expect(seen).toEqual(["chain at 5", "timer"]);
});

test("an abort ends a sleep with no time passing", async () => {
  const clock = new VirtualClock(0);
  const stop = new AbortController();
  clock.after(7, () => stop.abort());
  await clock.finish(clock.sleep(Number.POSITIVE_INFINITY, stop.signal));
  await clock.sleep(HOUR, stop.signal);
  expect(clock.now()).toBe(7);
});

test("until stops at its condition or its limit, and finish refuses to wait for ever", async () => {
  const clock = new VirtualClock(0);
  let rung = false;
  clock.after(50, () => {
    rung = true;
  });
  expect([await clock.until(() => rung, 30), clock.now()]).toEqual([false, 30]);
  expect([await clock.until(() => rung, 30), clock.now()]).toEqual([true, 50]);
  await expect(clock.finish(new Promise(() => {}))).rejects.toThrow("still waiting after 1h");
});
