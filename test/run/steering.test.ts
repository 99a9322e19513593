import { expect, test } from "vitest";
import { CORDON_ANNOTATION } from "../../src/api/node/merge.js";
import { ApiError } from "../../src/kube/api.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import { ZONE } from "../../src/model/labels.js";
import { RESERVED_TAINT_KEY } from "../../src/model/taint.js";
import type { NodeObject } from "../../src/sim/objects.js";
import type { World } from "../../src/sim/world.js";
import { instanceType } from "../build.js";
import { daemonSet, deployment, nodePool, pod } from "../objects.js";
import { NO_CONSOLIDATION, nodes, only, pods, podsRun, recordCalls, SMALL, served, stage } from "./stage.js";

/** Each node holds its DaemonSet pod and one pod of each size, exactly. */
const TIGHT = [
  nodePool("default", NO_CONSOLIDATION),
  daemonSet("agent", { cpu: "100m" }),
  deployment("little", 8, { cpu: "600m" }),
  deployment("big", 8, { cpu: "1300m" }),
];
const types = [SMALL];

const isReserved = ({ spec }: NodeObject) => spec?.taints?.some(({ key }) => key === RESERVED_TAINT_KEY) ?? false;
const isCordoned = ({ spec }: NodeObject) => spec?.unschedulable ?? false;

async function expectOrdinaryNodes(world: World) {
  await podsRun(world);
  await world.clock.advance(10 * SECOND);
  const isMarked = (node: NodeObject) =>
    isReserved(node) || isCordoned(node) || node.metadata.annotations?.[CORDON_ANNOTATION];
  expect(nodes(world).filter(isMarked)).toEqual([]);
}

test("steered pods fill their planned nodes, each with its DaemonSet pod", async () => {
  const world = await served(TIGHT, { types });
  await expectOrdinaryNodes(world);
  expect([world.cloud.instances().length, pods(world, "agent").length]).toEqual([8, 8]);
});

test("nodes wait for tolerations that a slow API server is still giving, and nothing more is bought", async () => {
  const [pool, agent] = TIGHT;
  const workloads = [deployment("little", 48, { cpu: "600m" }), deployment("big", 48, { cpu: "1300m" })];
  const world = await stage([pool, agent, ...workloads], { types });
  world.intercept = async (call, proceed) => {
    if (call.verb === "patch" && call.kind === "Pod") await world.clock.sleep(9 * SECOND);
    return proceed();
  };
  world.start();
  await podsRun(world, 5 * MINUTE);
  expect(world.cloud.instances()).toHaveLength(48);
});

test.each([
  ["fits beside them, they don't wait for it", "100m", true],
  ["is larger than its DaemonSet says, they wait for it", "200m", false],
])("where the scheduler is slow to reach a DaemonSet's pod that %s", async (_, cpu, isBound) => {
  const agent = daemonSet("agent", { cpu: "100m" }, { tolerations: [{ operator: "Exists" }] });
  const world = await stage([TIGHT[0], agent, deployment("web", 1, { cpu: "1900m" })], { types });
  world.cluster.setWebhook((made) => {
    const containers = [{ name: "main", resources: { requests: { cpu } } }];
    return made.metadata.labels.app === "agent" ? { ...made, spec: { ...made.spec, containers } } : made;
  });
  world.cluster.scheduler.setPlugin(({ shape }) => (shape.labels.app === "agent" ? "not yet" : undefined));
  world.start();
  await world.clock.until(() => nodes(world).length > 0, MINUTE);
  await world.clock.advance(20 * SECOND);
  expect(Boolean(only(pods(world, "web")).spec.nodeName)).toBe(isBound);
  world.cluster.scheduler.setPlugin(() => undefined);
  await world.clock.advance(SECOND);
  expect(only(pods(world, "agent")).spec.nodeName).toBeDefined();
});

test("with steering off, no pod is patched and no node is held", async () => {
  const world = await stage(TIGHT, { types, settings: { steering: false } });
  const calls = recordCalls(world);
  world.start();
  await world.clock.until(() => nodes(world).some((node) => isCordoned(node) || isReserved(node)), 3 * MINUTE);
  expect(calls.filter(({ verb, kind }) => verb === "patch" && kind === "Pod")).toEqual([]);
  expect(nodes(world).filter((node) => isCordoned(node) || isReserved(node))).toEqual([]);
  expect([...pods(world, "big"), ...pods(world, "little")].filter(({ spec }) => !spec.nodeName)).toEqual([]);
});

test.each([
  ["its role", new ApiError(403, 'User "dovetail" cannot patch resource "pods"')],
  ["a policy", new ApiError(422, "denied by an admission policy")],
  ["a broken webhook", new ApiError(500, "failed calling webhook")],
])("where %s refuses the toleration, pods run all the same", async (_title, error) => {
  const world = await stage([nodePool("default"), deployment("web", 4, { cpu: "1" })], { types });
  world.intercept = (call, proceed) =>
    call.verb === "patch" && call.kind === "Pod" ? Promise.reject(error) : proceed();
  world.start();
  await podsRun(world, 70 * SECOND);
  await expectOrdinaryNodes(world);
  expect(world.cloud.instances()).toHaveLength(2);
});

test.each([
  ["cordoned", isCordoned],
  ["reserved", isReserved],
])("the next leader opens a node that was left %s, and buys nothing more", async (_title, isHeld) => {
  const world = await stage(TIGHT, { types, warmUpMs: 5 * SECOND });
  const first = world.start();
  world.intercept = async (call, proceed) => {
    const reply = await proceed();
    if (call.process === first && nodes(world).some(isHeld)) first.crash();
    return reply;
  };
  await world.clock.advance(2 * MINUTE);
  expect(nodes(world).some(isHeld)).toBe(true);
  world.start();
  await expectOrdinaryNodes(world);
  expect(world.cloud.instances()).toHaveLength(8);
});

test("an operator's cordon is never lifted", async () => {
  const world = await served([nodePool("default", NO_CONSOLIDATION), pod("web", { cpu: "1" })]);
  world.cluster.patch("Node", only(nodes(world)).metadata, { spec: { unschedulable: true } });
  world.restart();
  await world.clock.advance(20 * MINUTE);
  expect(isCordoned(only(nodes(world)))).toBe(true);
});

test("a node whose planned pod has gone is opened", async () => {
  const world = await stage([nodePool("default", NO_CONSOLIDATION), pod("web", { cpu: "1" })], {
    warmUpMs: 20 * SECOND,
  });
  world.start();
  await world.clock.until(() => nodes(world).some(isCordoned), MINUTE);
  world.cluster.remove("Pod", { name: "web" });
  await world.clock.advance(20 * SECOND);
  await expectOrdinaryNodes(world);
});

test("room on a node that is still starting goes to a later pod", async () => {
  const world = await stage([nodePool("default"), pod("early", { cpu: "1" })]);
  world.start();
  await world.clock.advance(10 * SECOND);
  world.cluster.apply(pod("late", { cpu: "1" }));
  await podsRun(world, 30 * SECOND);
  expect(world.cloud.instances()).toHaveLength(1);
});

test("a pod whose room is taken by one that tolerates everything is planned again", async () => {
  const world = await stage([nodePool("default"), pod("web", { cpu: "1500m" })], { types, warmUpMs: 10 * SECOND });
  world.start();
  await world.clock.until(() => nodes(world).length > 0, MINUTE);
  world.cluster.apply(pod("intruder", { cpu: "1500m" }, { tolerations: [{ operator: "Exists" }] }));
  await podsRun(world, 2 * MINUTE);
  await expectOrdinaryNodes(world);
  expect(world.cloud.running()).toHaveLength(2);
});

test.each(["Ignore", "Honor"])("a zone spread with nodeTaintsPolicy %s gets a node in each zone", async (policy) => {
  const spread = {
    maxSkew: 1,
    topologyKey: ZONE,
    whenUnsatisfiable: "DoNotSchedule",
    labelSelector: { matchLabels: { app: "web" } },
    nodeTaintsPolicy: policy,
  };
  const web = deployment("web", 6, { cpu: "1" }, { topologySpreadConstraints: [spread] });
  const world = await served([nodePool("default"), web], { types });
  await expectOrdinaryNodes(world);
  expect(
    world.cloud
      .instances()
      .map(({ zone }) => zone)
      .sort(),
  ).toEqual(["zone-a", "zone-b", "zone-c"]);
});

const STARTUP = { key: "example.com/cni", effect: "NoSchedule" };

test("a pod that a new node needs in order to start gets onto it at once", async () => {
  const pool = nodePool("default", NO_CONSOLIDATION, { startupTaints: [STARTUP] });
  const operator = deployment("operator", 1, { cpu: "100m" }, { tolerations: [STARTUP] });
  const world = await stage([pool, operator, deployment("web", 1, { cpu: "1" })], { bootMs: 5 * SECOND });
  world.cloud.quirks = () => ({ keepsStartupTaints: true });
  world.start();
  await world.clock.advance(20 * SECOND);
  expect([only(pods(world, "operator")).spec.nodeName, isReserved(only(nodes(world)))]).toEqual([
    expect.any(String),
    true,
  ]);
});

test("the pods that a device's driver needs get onto a node that is waiting for the device", async () => {
  const gpu = instanceType("gpu", 4, 16, 1, { capacity: { "nvidia.com/gpu": 1 } });
  const workloads = [deployment("train", 1, { "nvidia.com/gpu": 1 }), deployment("operator", 1, { cpu: "100m" })];
  const objects = [
    nodePool("default", NO_CONSOLIDATION),
    daemonSet("driver", { cpu: "100m" }),
    pod("installer", { cpu: "100m" }),
  ];
  const world = await stage([...objects, ...workloads], { types: [gpu], bootMs: 5 * SECOND });
  world.cloud.quirks = () => ({ lateGpuMs: 10 * MINUTE });
  world.start();
  await world.clock.advance(MINUTE);
  expect(world.pendingPods().map(({ metadata }) => metadata.labels.app)).toEqual(["train"]);
});

test("an operator's cordon of a node that is still starting stays", async () => {
  const pool = nodePool("default", NO_CONSOLIDATION, { startupTaints: [STARTUP] });
  const objects = [pool, daemonSet("agent", { cpu: "100m" }), deployment("web", 1, { cpu: "1" })];
  const world = await stage(objects, { warmUpMs: MINUTE });
  world.start();
  await world.clock.until(() => nodes(world).length > 0, MINUTE);
  await world.clock.advance(SECOND);
  const node = only(nodes(world));
  // kubectl writes nothing to a node that is cordoned already.
  if (!isCordoned(node)) world.cluster.patch("Node", { name: node.metadata.name }, { spec: { unschedulable: true } });
  await podsRun(world, 10 * MINUTE);
  await world.clock.advance(10 * MINUTE);
  expect(isCordoned(world.cluster.find("Node", node.metadata.name))).toBe(true);
  expect(only(pods(world, "web")).spec.nodeName).not.toBe(node.metadata.name);
});

test("a bare Pod is never patched, and runs beside steered pods with no wait", async () => {
  const world = await stage([nodePool("default"), pod("bare", { cpu: "1" }), deployment("web", 1, { cpu: "1" })]);
  const calls = recordCalls(world);
  world.start();
  await podsRun(world, 40 * SECOND);
  const patched = calls.filter(({ verb, kind }) => verb === "patch" && kind === "Pod").map(({ name }) => name);
  expect([patched, world.cloud.instances().length]).toEqual([[only(pods(world, "web")).metadata.name], 1]);
});

test("a node of no pool is never tainted, though pods are moved onto it", async () => {
  const world = await served([nodePool("default"), deployment("web", 1, { cpu: "1" })]);
  const calls = recordCalls(world);
  const size = { cpu: 4000, memory: 2 ** 34, pods: 110 };
  world.kubelets.boot({
    name: "system",
    providerId: "metal://1",
    labels: {},
    taints: [],
    bootMs: 0,
    capacity: size,
    allocatable: size,
  });
  await world.clock.advance(5 * MINUTE);
  expect(only(pods(world, "web")).spec.nodeName).toBe("system");
  expect(calls.filter(({ verb, name }) => verb === "patch" && name === "system")).toEqual([]);
});
