import { expect, test } from "vitest";
import type { Order } from "../../src/cloud/sim/api.js";
import { HOUR, MINUTE, SECOND } from "../../src/model/duration.js";
import { INSTANCE_TYPE } from "../../src/model/labels.js";
import { deployment, nodePool, onePerNode, pod } from "../objects.js";
import { claims, events, NO_CONSOLIDATION, nodes, only, pods, podsRun, recordCalls, served, stage } from "./stage.js";

const ofType = (name: string) => ({ requirements: [{ key: INSTANCE_TYPE, operator: "In", values: [name] }] });

test("a pending pod has its NodeClaim within 2 s, and ends up on an ordinary, initialised node", async () => {
  const world = await served([nodePool("default")]);
  world.cluster.apply(pod("web", { cpu: "1" }));
  expect(await world.clock.until(() => claims(world).length > 0, 2 * SECOND)).toBe(true);
  await podsRun(world);
  await world.clock.advance(5 * SECOND);

  const [claim, node] = [only(claims(world)), only(nodes(world))];
  expect(claim.status).toMatchObject({ nodeName: node.metadata.name, providerID: node.spec?.providerID });
  const met = claim.status?.conditions?.filter(({ status }) => status === "True").map(({ type }) => type);
  expect(met).toEqual(expect.arrayContaining(["Launched", "Registered", "Initialized", "Ready"]));
  expect(node.metadata.labels).toMatchObject({
    "karpenter.sh/nodepool": "default",
    "karpenter.sh/initialized": "true",
  });
  expect(node.metadata.finalizers).toEqual(["karpenter.sh/termination"]);
  expect([node.spec?.taints ?? [], node.spec?.unschedulable ?? false]).toEqual([[], false]);
  expect(events(world, "Nominated")).toEqual([`Pod should schedule on: nodeclaim/${claim.metadata.name}`]);
});

test("a burst is planned whole, with no wait for a slow scheduler to fail each of its pods", async () => {
  const world = await served([nodePool("default")]);
  const names = Array.from({ length: 20 }, (_, index) => `web-${index}`);
  world.cluster.apply(...names.map((name) => pod(name, { cpu: "1" })));
  const [start, created] = [world.clock.now(), world.cluster.version];
  world.deliveryTime = (kind, version) => (kind === "Pod" ? start + Math.min(Number(version) - created, 20) * 400 : 0);
  expect(await world.clock.until(() => claims(world).length > 0, 2 * SECOND)).toBe(true);
  await world.clock.advance(100);
  expect(events(world, "Nominated")).toHaveLength(names.length);
});

test("pods that keep coming are planned when the batch has been open for 10 s", async () => {
  const world = await served([nodePool("default")]);
  let made = 0;
  while (claims(world).length === 0 && made < 40) {
    world.cluster.apply(pod(`web-${made++}`, { cpu: "50m" }));
    await world.clock.advance(SECOND / 2);
  }
  expect(made).toBeGreaterThanOrEqual(20);
  expect(made).toBeLessThanOrEqual(22);
});

test("the next leader adopts the instance of a launch that its predecessor never wrote down", async () => {
  const world = await stage([nodePool("default"), pod("web", { cpu: "1" })]);
  const first = world.start();
  world.intercept = async (call, proceed) => {
    const reply = await proceed();
    if (call.verb === "launch") first.crash();
    return reply;
  };
  await world.clock.advance(10 * MINUTE);
  expect(only(claims(world)).status?.providerID).toBeUndefined();

  world.start();
  await podsRun(world);
  await world.clock.advance(10 * MINUTE);
  expect(only(world.cloud.instances())).toMatchObject({
    state: "running",
    providerId: only(claims(world)).status?.providerID,
  });
});

test("a NodeClaim whose creation lost its reply is not bought again", async () => {
  const world = await stage([nodePool("default"), pod("web", { cpu: "1" })]);
  world.watchDelay = (kind) => (kind === "NodeClaim" ? 20 * SECOND : 0);
  world.intercept = async (call, proceed) => {
    const reply = await proceed();
    if (call.verb === "create" && call.kind === "NodeClaim") throw new Error("socket hang up");
    return reply;
  };
  world.start();
  await podsRun(world);
  expect([claims(world).length, world.cloud.instances().length]).toEqual([1, 1]);
});

const limited = [nodePool("default", { limits: { nodes: 3 } }), deployment("web", 5, { cpu: "1" }, onePerNode("web"))];

test("a pool's limit holds while the watch of claims lags", async () => {
  const world = await stage(limited);
  world.watchDelay = (kind) => (kind === "NodeClaim" ? 10 * SECOND : 0);
  world.start();
  for (let replicas = 6; replicas < 10; replicas++) {
    await world.clock.advance(2 * SECOND);
    world.cluster.scale("web", replicas);
  }
  await world.clock.advance(10 * MINUTE);
  expect(world.cloud.instances()).toHaveLength(3);
  expect(events(world, "FailedScheduling").join()).toMatch(/limit/);
});

test.each([1, 2, 3])("a pool's limit holds when the leader dies after claim %i", async (last) => {
  const world = await stage(limited);
  const first = world.start();
  await world.clock.advance(SECOND / 10);
  world.start();
  let made = 0;
  world.intercept = async (call, proceed) => {
    if (call.verb !== "create" || call.kind !== "NodeClaim" || call.process !== first) return proceed();
    if (made < last) await proceed().finally(() => ++made === last && first.crash());
    return new Promise(() => {});
  };
  await world.clock.advance(10 * MINUTE);
  expect([first.alive, world.cloud.instances().length, world.pendingPods().length]).toEqual([false, 3, 2]);
});

test("limits over the whole cluster count every pool", async () => {
  const objects = [nodePool("a"), nodePool("b"), deployment("web", 5, { cpu: "1" }, onePerNode("web"))];
  const world = await stage(objects, { settings: { limits: { nodes: 2 } } });
  world.start();
  await world.clock.advance(10 * MINUTE);
  expect(world.cloud.instances()).toHaveLength(2);
});

test("a launch that keeps failing holds up no other pod, and its own pod gets another offering", async () => {
  const world = await stage([nodePool("default"), pod("first", { cpu: "1" })]);
  let cursed: string | undefined;
  world.intercept = (call, proceed) => {
    if (call.verb !== "launch") return proceed();
    const { claim } = call.body as Order;
    cursed ??= claim;
    return claim === cursed ? Promise.reject(new Error("NeverSeenBefore")) : proceed();
  };
  const calls = recordCalls(world);
  world.start();
  await world.clock.advance(20 * SECOND);
  world.cluster.apply(pod("second", { cpu: "500m" }));
  const runs = () => pods(world, "second")[0]?.status?.phase === "Running";
  expect(await world.clock.until(runs, 40 * SECOND)).toBe(true);

  await podsRun(world, 10 * MINUTE);
  expect(events(world, "LaunchFailed")).toContain("NeverSeenBefore");
  expect(calls.filter(({ verb }) => verb === "launch").length).toBeLessThan(30);
  await world.clock.advance(10 * MINUTE);
  expect(claims(world).map(({ metadata }) => metadata.name)).not.toContain(cursed);
});

test.each([0, 20, 500])("a claim that is deleted %i ms after its creation stops nothing", async (afterMs) => {
  const world = await stage([nodePool("default"), pod("web", { cpu: "1" })]);
  world.intercept = (call, proceed) => (call.verb === "launch" ? world.clock.sleep(100).then(proceed) : proceed());
  world.start();
  await world.clock.until(() => claims(world).length > 0, MINUTE);
  await world.clock.advance(afterMs);
  world.cluster.remove("NodeClaim", only(claims(world)).metadata);
  await podsRun(world, MINUTE);
  await world.clock.advance(5 * MINUTE);
  expect(only(world.cloud.running()).providerId).toBe(only(claims(world)).status?.providerID);
});

test("a sold-out pool yields to a lighter one within a minute, and is probed at growing intervals", async () => {
  const world = await stage([
    nodePool("heavy", { weight: 50 }, ofType("small")),
    nodePool("light", NO_CONSOLIDATION, ofType("large")),
    deployment("web", 3, { cpu: "1" }, onePerNode("web")),
  ]);
  world.cloud.sellOut({ instanceType: "small" }, HOUR);
  const calls = recordCalls(world);
  const start = world.clock.now();
  world.start();
  expect(await world.clock.until(() => world.cloud.running().length === 3, MINUTE)).toBe(true);

  for (let step = 1; step < 28; step++) {
    await world.clock.advance(start + step * 2 * MINUTE - world.clock.now());
    world.cluster.scale("web", 3 + step);
    await podsRun(world, MINUTE);
  }
  const probes = calls
    .filter(({ verb, body, at }) => verb === "launch" && (body as Order).pool === "heavy" && at > start + MINUTE)
    .map(({ at }) => Math.round((at - start) / MINUTE));
  const gaps = probes.map((at, index) => at - (probes[index - 1] ?? 0));
  expect(gaps.length).toBeGreaterThanOrEqual(3);
  expect(gaps).toEqual(gaps.toSorted((a, b) => a - b));
  expect(gaps[0]).toBeGreaterThanOrEqual(3);
  expect(gaps.at(-1)).toBeGreaterThanOrEqual(12);

  await world.clock.advance(25 * MINUTE);
  world.cluster.scale("web", 31);
  await podsRun(world);
  expect(world.cloud.running().map(({ pool }) => pool)).toContain("heavy");
});

test("a spot warning drains the node, and its offering is not bought again at once", async () => {
  const world = await served([nodePool("default"), deployment("web", 1, { cpu: "1" })]);
  const warned = only(world.cloud.running());
  world.cloud.interrupt(warned.id);
  await world.clock.advance(MINUTE);
  expect(world.pendingPods()).toEqual([]);
  const { instanceType, zone } = only(world.cloud.running());
  expect([instanceType, zone]).not.toEqual([warned.instanceType, warned.zone]);
  expect(events(world, "SpotInterrupted")).not.toEqual([]);
});

test("pods that the scheduler has yet to try join a plan, unless they might preempt or have another scheduler", async () => {
  const world = await stage([nodePool("default"), pod("failed", { cpu: "100m" })]);
  const untried = (name: string, spec = {}) => {
    world.cluster.apply(pod(name, { cpu: "100m" }, spec));
    return name;
  };
  const hidden = [untried("plain"), untried("urgent", { priority: 10 }), untried("queued", { schedulerName: "gangs" })];
  await world.clock.advance(SECOND);
  world.intercept = async (call, proceed) => {
    const reply = await proceed();
    if (call.verb !== "list" || call.kind !== "Pod" || !reply.value) return reply;
    const items = reply.value.items.map((each) =>
      hidden.includes(each.metadata.name) ? { ...each, status: {} } : each,
    );
    return { ...reply, value: { ...reply.value, items } };
  };
  world.start();
  await world.clock.advance(5 * SECOND);
  expect(JSON.parse(only(claims(world)).metadata.annotations["dovetail.sh/plan"]).pods.sort()).toEqual([
    "default/failed",
    "default/plain",
  ]);
});

test("a change of leader while launches fail buys nothing more", async () => {
  const world = await stage([nodePool("default"), deployment("web", 3, { cpu: "1" }, onePerNode("web"))]);
  world.intercept = async (call, proceed) => {
    if (call.verb === "launch") throw new Error("throttled");
    if (call.verb === "instanceTypes") await world.clock.sleep(2 * SECOND);
    return proceed();
  };
  world.start();
  await world.clock.advance(10 * SECOND);
  world.restart();
  await world.clock.advance(40 * SECOND);
  world.intercept = (_call, proceed) => proceed();
  await podsRun(world);
  await world.clock.advance(2 * MINUTE);
  expect(world.cloud.instances()).toHaveLength(3);
});

test("nodes that are bought one at a time take turns among zones of one price", async () => {
  const world = await served([nodePool("default"), deployment("web", 1, { cpu: "1" }, onePerNode("web"))]);
  world.cluster.scale("web", 2);
  await podsRun(world);
  expect(new Set(world.cloud.running().map(({ zone }) => zone)).size).toBe(2);
});

test.each([
  ["all are written", SECOND, 3 * SECOND],
  ["5 s have passed", 4 * SECOND, 5 * SECOND],
])("a large plan's launches and tolerations wait for its claims until %s", async (_, latencyMs, waitMs) => {
  const world = await served([nodePool("default")]);
  const { intercept } = world;
  world.intercept = async (call, proceed) => {
    if (call.verb === "create" && call.kind === "NodeClaim") await world.clock.sleep(latencyMs);
    return intercept(call, proceed);
  };
  const calls = recordCalls(world);
  world.cluster.apply(deployment("web", 40, { cpu: "1" }, onePerNode("web")));
  await podsRun(world);

  const first = (verb: string, kind?: string) => calls.find((it) => it.verb === verb && (!kind || it.kind === kind)).at;
  const waits = [first("launch"), first("patch", "Pod")].map((at) => at - first("create", "NodeClaim"));
  expect(waits.map((ms) => Math.floor(ms / SECOND) * SECOND)).toEqual([waitMs, waitMs]);
  expect(claims(world)).toHaveLength(40);
});
