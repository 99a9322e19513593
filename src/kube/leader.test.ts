import fc from "fast-check";
import { expect, test } from "vitest";
import { aborted } from "../host/abort.js";
import { silentLog } from "../host/log.js";
import { seededRandom } from "../model/random.js";
import { VirtualClock } from "../sim/clock.js";
import { SimCluster } from "../sim/cluster/cluster.js";
import { FencedError, fence } from "./fence.js";
import { NODE } from "./kinds.js";
import { LeaderElection } from "./leader.js";

function setUp() {
  const clock = new VirtualClock();
  const cluster = new SimCluster(clock, seededRandom(1));
  /** `network` stands between the candidate and the server, and `skewMs` moves its clock. */
  function stand(identity, { leases = ["lead"], lead = aborted } = {}) {
    const stop = new AbortController();
    const candidate = { network: (send) => send(), skewMs: 0, stop };
    const through = (verb) => [verb, async (...call) => candidate.network(() => cluster.api[verb](...call))];
    const api = Object.fromEntries(["get", "create", "patch"].map(through));
    const ownClock = { now: () => clock.now() + candidate.skewMs, sleep: (ms, signal) => clock.sleep(ms, signal) };
    const election = new LeaderElection(
      { api, clock: ownClock, log: silentLog },
      { identity, leases: leases.map((name) => ({ namespace: "default", name })) },
    );
    return Object.assign(candidate, {
      election,
      leads: () => election.isLeader(),
      ended: election.run(stop.signal, lead),
    });
  }
  return { clock, cluster, stand };
}

const hang = () => new Promise(() => {});

test.each([0, 1, 500, 1999])(
  "a standby %i ms out of step leads within 15.5 s of the leader's last word",
  async (offsetMs) => {
    const { clock, stand } = setUp();
    const a = stand("a");
    await clock.advance(offsetMs);
    const b = stand("b");
    expect(await clock.until(b.leads, 60_000 - offsetMs)).toBe(false);
    a.network = hang;
    expect(await clock.finish(a.ended, 10_000)).toBe("lost");
    expect(await clock.until(b.leads, 4900)).toBe(false);
    expect(await clock.until(b.leads, 600)).toBe(true);
  },
);

test("a leader that stops keeps the lease while it winds down, and then hands it on at once", async () => {
  const { clock, stand } = setUp();
  const a = stand("a", { lead: (term) => aborted(term).then(() => clock.sleep(30_000)) });
  await clock.advance(1);
  const b = stand("b");
  a.stop.abort();
  await clock.advance(29_000);
  expect([a.leads(), b.leads()]).toEqual([true, false]);
  expect(await clock.finish(a.ended)).toBe("stopped");
  expect(await clock.until(b.leads, 2000)).toBe(true);
});

test("a leader that was paused knows it before any timer runs, and its writes are refused", async () => {
  const { clock, cluster, stand } = setUp();
  const a = stand("a");
  const api = fence(cluster.api, a.leads);
  await clock.advance(1);
  await clock.finish(api.create(NODE, { metadata: { name: "before" } }));
  a.skewMs = 10_000;
  await expect(api.delete(NODE, { name: "before" })).rejects.toThrow(FencedError);
  expect(await clock.finish(api.get(NODE, { name: "before" }))).toBeDefined();
  expect(await clock.finish(a.ended)).toBe("lost");
});

test("it waits for every lease, and judges another holder by change and not by its timestamps", async () => {
  const { clock, cluster, stand } = setUp();
  const renew = (second) => {
    const spec = {
      holderIdentity: "other",
      leaseDurationSeconds: 40,
      renewTime: `2001-01-01T00:00:0${second}.000000Z`,
    };
    cluster.apply({ apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata: { name: "theirs" }, spec });
  };
  renew(0);
  const a = stand("a", { leases: ["ours", "theirs"] });
  for (const second of [1, 2, 3]) {
    expect(await clock.until(a.leads, 39_000)).toBe(false);
    renew(second);
  }
  expect(await clock.until(a.leads, 42_000)).toBe(true);
  renew(4);
  expect(await clock.finish(a.ended, 2000)).toBe("lost");
});

test("a failure of the leader's work releases the lease and is passed on", async () => {
  const { clock, cluster, stand } = setUp();
  await expect(clock.finish(stand("a", { lead: () => Promise.reject(new Error("bug")) }).ended)).rejects.toThrow("bug");
  expect(cluster.find("Lease", "lead").spec.holderIdentity).toBe("");
});

test("two never lead at once, whatever is delayed or lost", async () => {
  const property = fc.asyncProperty(fc.integer(), async (seed) => {
    const { clock, stand } = setUp();
    const random = seededRandom(seed);
    const delay = () => clock.sleep(random() ** 12 * 20_000);
    const candidates = Array.from({ length: 5 }, (_, i) => stand(`c${i}`));
    for (const candidate of candidates) {
      candidate.network = async (send) => {
        await delay();
        const reply = await send();
        await delay();
        return random() < 0.1 ? Promise.reject(new Error("reply lost")) : reply;
      };
    }
    expect(await clock.until(() => candidates.filter(({ leads }) => leads()).length > 1, 300_000)).toBe(false);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
