import { getEventListeners } from "node:events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { aborted } from "../host/abort.js";
import { silentLog } from "../host/log.js";
import { VirtualClock } from "../sim/clock.js";
import { ApiError } from "./api.js";
import { WatchCache } from "./cache.js";
import { NODE } from "./kinds.js";

const node = (name, version, value = `v${version}`, uid = name) => ({
  metadata: { name, uid, resourceVersion: `${version}` },
  value,
});
const page = (version, ...items) => ({ items, resourceVersion: `${version}` });

/** A cache on a server that sends only what the test tells it to. A page may be a promise, or an error to throw. */
async function start(pages, options = {}) {
  const clock = new VirtualClock();
  const stop = new AbortController();
  let deliver = (_event) => {};
  const server = { pages, lists: 0, watchedFrom: [], found: undefined, watchError: undefined };
  const api = {
    get: async () => server.found,
    async *list() {
      server.lists++;
      for (const next of server.pages) {
        if (next instanceof Error) throw next;
        yield next;
      }
    },
    async *watch(_kind, _query, version, signal) {
      server.watchedFrom.push(version);
      if (server.watchError) throw server.watchError;
      for (;;) {
        const event = await Promise.race([new Promise((resolve) => (deliver = resolve)), aborted(signal)]);
        if (event instanceof Error) throw event;
        if (!event) return;
        yield event;
      }
    },
  };
  const cache = new WatchCache({ api, clock, log: silentLog }, NODE, { reduce: (object) => object.value, ...options });
  const done = cache.run(stop.signal);
  await clock.advance(2000);
  const send = (type, object = undefined) => {
    deliver(object ? { type, object } : type);
    return clock.advance(1);
  };
  const relist = (...next) => {
    server.pages = next;
    return send(new ApiError(410, "too old")).then(() => clock.advance(2000));
  };
  return { cache, clock, server, send, relist, stop, done };
}

test("keeps reduced records and indexes from every page, and tells subscribers of changes", async () => {
  const { cache, send } = await start([page(5, node("a", 1, "red")), page(5, node("b", 2, "red"))], {
    indexes: { colour: (value) => [value] },
  });
  expect(cache.byIndex("colour", "red")).toHaveLength(2);
  const heard = [];
  const unsubscribe = cache.subscribe((...change) => heard.push(change));
  await send("MODIFIED", node("a", 6, "blue"));
  await send("DELETED", node("b", 7));
  unsubscribe();
  await send("ADDED", node("c", 8, "blue"));
  expect(heard).toEqual([
    ["a", "blue", "red"],
    ["b", undefined, "red"],
  ]);
  expect([cache.byIndex("colour", "red"), cache.byIndex("colour", "blue")]).toEqual([[], ["blue", "blue"]]);
});

test("resumes a closed or silent watch from its last bookmark, without listing again", async () => {
  const { send, server, clock } = await start([page(5)]);
  await send("BOOKMARK", node("", 9));
  await send(undefined);
  await send("BOOKMARK", node("", 12));
  await clock.advance(151_000);
  expect(server).toMatchObject({ lists: 1, watchedFrom: ["5", "9", "12"] });
});

test("a new listing shows only when it is whole, and one that breaks off changes nothing", async () => {
  const { cache, relist, server, clock } = await start([page(5, node("a", 1), node("b", 2))]);
  await relist(page(9, node("c", 8)), new Error("connection reset"));
  expect([[...cache.keys()], cache.problem]).toEqual([["a", "b"], "connection reset"]);

  const views = [];
  cache.subscribe((key) => views.push([key, [...cache.keys()].join()]));
  server.pages = [page(9, node("b", 2)), page(9, node("c", 8))];
  await clock.advance(10_000);
  expect(views).toEqual([
    ["a", "b,c"],
    ["c", "b,c"],
  ]);
  expect(cache.problem).toBeUndefined();
});

test("backs off from a failing watch, and soon stops reporting it once it works", async () => {
  const { cache, server, send, clock } = await start([page(5)]);
  server.watchError = new Error("refused");
  await send(undefined);
  await clock.advance(60_000);
  expect(server.watchedFrom.length).toBeLessThan(15);
  expect(cache.problem).toBe("refused");
  server.watchError = undefined;
  await clock.advance(12_000);
  expect(cache.problem).toBeUndefined();
});

test.each([
  [404, "absent"],
  [403, "denied"],
])("a %i leaves a required kind unsynced, and an optional one empty until it appears", async (status, why) => {
  expect((await start([new ApiError(status, "no")])).cache).toMatchObject({ synced: false, problem: "no" });

  const { cache, server, clock } = await start([new ApiError(status, "no")], { optional: true });
  expect([cache.synced, cache.size, cache.unavailable, server.lists]).toEqual([true, 0, why, 1]);
  expect(cache.problem).toBeUndefined();
  server.pages = [page(5, node("a", 1))];
  await clock.advance(60_000);
  expect([cache.size, cache.unavailable]).toEqual([1, undefined]);
});

test.each([403, 404])("a %i empties an optional kind that was there only if it lasts", async (status) => {
  const { cache, relist, clock } = await start([page(5, node("a", 1))], { optional: true });
  await relist(new ApiError(status, "no"));
  await clock.advance(15_000);
  expect([cache.size, cache.problem]).toEqual([1, "no"]);
  await clock.advance(45_000);
  expect([cache.size, cache.problem]).toEqual([0, undefined]);
});

test("an outage never makes an optional kind look empty", async () => {
  expect((await start([new ApiError(500, "no")], { optional: true })).cache.synced).toBe(false);
});

test("our writes outlast an older listing, even one that was under way, and yield to a newer one", async () => {
  const { cache, relist, clock } = await start([page(5, node("a", 1))]);
  await relist(
    page(6, node("a", 1)),
    clock.sleep(5000).then(() => page(6)),
  );
  cache.wrote(node("a", 7));
  cache.wrote(node("b", 8));
  await clock.advance(5000);
  expect([...cache.values()]).toEqual(["v7", "v8"]);
  await relist(page(10, node("a", 9)));
  expect([...cache.values()]).toEqual(["v9"]);
});

test("after a restore sets versions back, a listing overrules old writes", async () => {
  const { cache, relist, clock, send } = await start([page(500)]);
  cache.wrote(node("a", 501));
  await clock.advance(6 * 60_000);
  await relist(page(5, node("b", 1)));
  await send("MODIFIED", node("b", 6));
  expect([...cache.values()]).toEqual(["v6"]);
});

test("an object that we saw go stays gone through stale events and listings, but its namesake shows", async () => {
  const { cache, send, relist } = await start([page(5, node("a", 1))]);
  await cache.refresh({ name: "a" });
  await send("MODIFIED", node("a", 6));
  await relist(page(7, node("a", 7)));
  expect(cache.size).toBe(0);
  await send("DELETED", node("a", 8));
  await send("ADDED", node("a", 9, "namesake", "another"));
  expect(cache.get("a")).toBe("namesake");
});

test("a cache with a selector takes no write of an object that the server has not sent it", async () => {
  const { cache } = await start([page(5, node("a", 1))], { query: { labelSelector: "x=y" } });
  cache.wrote(node("a", 6));
  cache.wrote(node("b", 7));
  expect([...cache.values()]).toEqual(["v6"]);
});

test("however replies and events interleave, the cache never goes back, and ends as the server did", async () => {
  const steps = fc.array(fc.record({ deletes: fc.boolean(), replyAt: fc.option(fc.nat(12)) }), {
    minLength: 1,
    maxLength: 12,
  });
  const property = fc.asyncProperty(steps, async (history) => {
    const { cache, send } = await start([page(0)], { reduce: (object) => Number(object.metadata.resourceVersion) });
    let life = 0;
    const events = history.map(({ deletes, replyAt }, i) => ({
      deletes,
      replyAt,
      object: node("a", i + 1, "", `${deletes ? life++ : life}`),
    }));
    let latest = 0;
    const shows = (version) => {
      latest = Math.max(latest, version);
      expect(cache.get("a")).toBe(events[latest - 1].deletes ? undefined : latest);
    };
    for (const [now, { deletes, object }] of events.entries()) {
      for (const [i, event] of events.entries()) {
        if (event.replyAt !== now || event.deletes) continue;
        cache.wrote(event.object);
        shows(i + 1);
      }
      await send(deletes ? "DELETED" : "MODIFIED", object);
      shows(now + 1);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a reducer or listener that throws loses no object", async () => {
  const { cache, send } = await start([page(5, node("a", 1))], { reduce: (object) => object.value.toUpperCase() });
  cache.subscribe(() => {
    throw new Error("bug");
  });
  await send("MODIFIED", node("a", 6, null));
  await send("ADDED", node("b", 7));
  expect([...cache.values()]).toEqual(["V1", "V7"]);
});

test("listeners don't pile up on the signal, and it stops when that aborts", async () => {
  const { cache, clock, stop, done } = await start([page(5)]);
  await cache.whenSynced(stop.signal);
  await clock.advance(3_600_000);
  expect(getEventListeners(stop.signal, "abort").length).toBeLessThanOrEqual(2);
  stop.abort();
  await clock.finish(done, 0);
});

test("a second run is not synced until its own listing is complete, and reads only what has changed", async () => {
  const read = [];
  const reduce = ({ value }) => read.push(value) && value;
  const { cache, clock, server, stop } = await start([page(5, node("a", 1), node("b", 2), node("c", 3))], { reduce });
  stop.abort();
  server.pages = [clock.sleep(1000).then(() => page(9, node("a", 1), node("b", 8)))];
  void cache.run(new AbortController().signal);
  await clock.advance(999);
  expect(cache.synced).toBe(false);
  await clock.advance(2);
  expect([cache.synced, [...cache.values()], read]).toEqual([true, ["v1", "v8"], ["v1", "v2", "v3", "v8"]]);
  expect(server.watchedFrom).toEqual(["5", "9"]);
});

test.each([
  ["listing", (clock) => clock.sleep(1000)],
  ["refusal", (clock) => clock.sleep(1000).then(() => Promise.reject(new ApiError(404, "absent")))],
])("the late %s of a run that has ended does not count for the next", async (_what, end) => {
  const clock = new VirtualClock();
  let lists = 0;
  const api = {
    async *list() {
      if (lists++ > 0) await new Promise(() => {});
      yield page(5, node("a", 1));
      await end(clock);
    },
    async *watch() {},
  };
  const cache = new WatchCache({ api, clock, log: silentLog }, NODE, { optional: true });
  const first = new AbortController();
  void cache.run(first.signal);
  await clock.advance(1);
  first.abort();
  void cache.run(new AbortController().signal);
  await clock.advance(2000);
  expect([cache.synced, cache.size, cache.unavailable]).toEqual([false, 0, undefined]);
});
