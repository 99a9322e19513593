import { expect, test } from "vitest";
import { instanceType } from "../../test/build.js";
import { deployment, nodePool } from "../../test/objects.js";
import { simCloud } from "../cloud/sim/cloud.js";
import { silentLog } from "../host/log.js";
import { MINUTE } from "../model/duration.js";
import { World, type WorldOptions } from "./world.js";

const types = [instanceType("small", 4, 16, 0.2)];

async function busyWorld(options: WorldOptions = {}) {
  const world = await World.create({ types, ...options });
  world.cluster.apply(nodePool("default"), deployment("web", 6, { cpu: "1" }));
  await world.clock.advance(1000);
  expect(world.pendingPods()).toHaveLength(6);
  return world;
}

function allRun(world: World) {
  return world.clock.until(() => world.pendingPods().length === 0, 10 * MINUTE);
}

test("the controller gives pending pods their nodes", async () => {
  const world = await busyWorld();
  world.start();
  expect(await allRun(world)).toBe(true);
  expect(world.cloud.running()).toHaveLength(2);
});

test("a crashed controller makes no more calls, and the next one carries on", async () => {
  const world = await busyWorld();
  const first = world.start();
  let callsAfterCrash = 0;
  world.intercept = (call, proceed) => {
    if (!call.process.alive) callsAfterCrash++;
    if (call.verb === "launch") first.crash();
    return proceed();
  };
  await world.clock.advance(5 * MINUTE);
  expect([first.alive, callsAfterCrash, world.pendingPods().length]).toEqual([false, 0, 6]);
  world.restart();
  expect(await allRun(world)).toBe(true);
  expect(world.cloud.instances()).toHaveLength(2);
});

test("another cloud can take the simulated one's place", async () => {
  const world: World = await busyWorld({
    parts: (process) => ({
      cloud: process.remote(simCloud(world.cloud.api, { clock: process.clock, log: silentLog })),
    }),
  });
  const verbs = new Set();
  world.intercept = (call, proceed) => {
    verbs.add(call.verb);
    return proceed();
  };
  world.start();
  expect(await allRun(world)).toBe(true);
  expect(verbs).toContain("resolve");
});
