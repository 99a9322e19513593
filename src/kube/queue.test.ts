import { expect, test } from "vitest";
import { systemClock } from "../host/clock.js";
import { silentLog } from "../host/log.js";
import { VirtualClock } from "../sim/clock.js";
import { Periodic } from "./periodic.js";
import { WorkQueue } from "./queue.js";

function start(reconcile, options = {}) {
  const clock = new VirtualClock(0);
  const stop = new AbortController();
  const runs = [];
  const results = [];
  const queue = new WorkQueue(
    { clock, log: silentLog },
    {
      name: "test",
      observe: ({ result }) => results.push(result),
      reconcile: async (key) => reconcile(clock, runs.push(`${key}@${clock.now()}`)),
      ...options,
    },
  );
  return { clock, stop, runs, results, queue, done: queue.run(stop.signal) };
}

test("a key waits once, never runs twice at once, and runs again if it was added meanwhile", async () => {
  const { queue, clock, runs } = start((clock) => clock.sleep(10), { concurrency: 2 });
  for (const key of ["a", "a", "a", "b", "c", "c"]) queue.add(key);
  await clock.advance(5);
  expect([queue.active, queue.depth, queue.longestRunningMs()]).toEqual([2, 2, 5]);
  await clock.advance(100);
  expect(runs).toEqual(["a@0", "b@0", "a@10", "c@10"]);
  expect(queue.longestRunningMs()).toBe(0);
});

test("failures back off up to a limit, and a success starts the count again", async () => {
  const reconcile = (_clock, run) => (run === 4 ? 1000 : run < 6 ? Promise.reject(new Error("no")) : undefined);
  const { queue, clock, runs, results } = start(reconcile, { backoff: { baseMs: 10, maxMs: 30 } });
  queue.add("a");
  await clock.advance(5000);
  expect(runs).toEqual(["a@0", "a@10", "a@30", "a@60", "a@1060", "a@1070"]);
  expect(results).toEqual(["error", "error", "error", "requeue_after", "error", "success"]);
});

test("of several times for a key, the earliest stands", async () => {
  const { queue, clock, runs } = start(() => undefined);
  for (const ms of [50, 20, 90]) queue.addAfter("a", ms);
  await clock.advance(100);
  expect(runs).toEqual(["a@20"]);
});

test("a stop waits for the reconcile under way, starts no other, and keeps the rest for a next run", async () => {
  const { queue, clock, runs, stop, done } = start((clock) => clock.sleep(10));
  queue.add("a");
  queue.add("b");
  queue.addAfter("c", 5000);
  stop.abort();
  await clock.finish(done);
  expect([runs, clock.now()]).toEqual([["a@0"], 10]);
  void queue.run(new AbortController().signal);
  await clock.advance(10_000);
  expect(runs).toEqual(["a@0", "b@10", "c@20"]);
});

test("a periodic task runs at once, at intervals, when triggered, and sooner after a failure", async () => {
  const clock = new VirtualClock(0);
  const runs = [];
  const task = async () => {
    if (runs.push(clock.now()) === 2) throw new Error("no");
  };
  const periodic = new Periodic({ clock, log: silentLog }, { name: "test", intervalMs: 10_000, task });
  void periodic.run(new AbortController().signal);
  await clock.advance(22_000);
  periodic.trigger();
  await clock.advance(0);
  expect(runs).toEqual([0, 10_000, 11_000, 21_000, 22_000]);
});

test("reconciles that never wait still leave the event loop its turns", async () => {
  const stop = new AbortController();
  let [turns, runs] = [0, 0];
  const timer = setInterval(() => turns++);
  const reconcile = async (key) => {
    if (turns < 3 && ++runs < 1e6) queue.add(key);
    else stop.abort();
  };
  const queue = new WorkQueue({ clock: systemClock, log: silentLog }, { name: "test", reconcile });
  queue.add("a");
  await queue.run(stop.signal);
  clearInterval(timer);
  expect(turns).toBeGreaterThanOrEqual(3);
});
