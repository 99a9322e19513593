import { expect, test } from "vitest";
import { silentLog } from "../host/log.js";
import { VirtualClock } from "../sim/clock.js";
import { EventRecorder } from "./events.js";
import { NODE } from "./kinds.js";

function start(reply = async () => {}) {
  const clock = new VirtualClock();
  const sent = [];
  const api = { create: (_kind, event) => reply(sent.push(event)) };
  const recorder = new EventRecorder({ api, clock, log: silentLog }, "test");
  void recorder.run(new AbortController().signal);
  const record = (name, more = {}) =>
    recorder.record({ kind: NODE, object: { name }, type: "Normal", reason: "Seen", message: "m", ...more });
  return { clock, sent, record };
}

test("the same event is written once in two minutes, and a failure is not retried", async () => {
  const { clock, sent, record } = start(() => Promise.reject(new Error("no")));
  for (const waitMs of [60_000, 60_000, 60_000]) {
    record("a");
    record("a", { message: "another" });
    await clock.advance(waitMs);
  }
  expect(sent.map(({ message }) => message)).toEqual(["m", "another", "m", "another"]);
  expect(new Set(sent.map(({ metadata }) => metadata.name)).size).toBe(4);
});

test("a flood of one reason is cut short and crowds out no other", async () => {
  const { clock, sent, record } = start();
  for (let i = 0; i < 5000; i++) record(`node-${i}`);
  record("a", { reason: "Rare" });
  await clock.advance(0);
  expect(sent).toHaveLength(100);
  await clock.advance(60_000);
  expect([sent.length, sent.at(-1).reason]).toEqual([201, "Rare"]);
});

test("a long name or message is cut to what the server accepts", async () => {
  const { clock, sent, record } = start();
  record(`${"a".repeat(199)}.${"b".repeat(53)}`, { message: "x".repeat(5000) });
  await clock.advance(0);
  expect(sent[0].metadata.name).toMatch(/^a{199}\.[0-9a-f-]{1,53}$/);
  expect(sent[0].message).toHaveLength(1024);
});
