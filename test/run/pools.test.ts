import { expect, test } from "vitest";
import { simCloud } from "../../src/cloud/sim/cloud.js";
import { silentLog } from "../../src/host/log.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import { ARCH, NODE_POOL, ZONE } from "../../src/model/labels.js";
import { RECONCILERS } from "../../src/run/controller.js";
import type { World } from "../../src/sim/world.js";
import { deployment, nodePool, onePerNode, pod } from "../objects.js";
import { claims, condition, events, NO_CONSOLIDATION, only, pods, podsRun, SMALL, served, stage } from "./stage.js";

const HASH = "karpenter.sh/nodepool-hash";
const FLEET = [nodePool("default"), deployment("web", 3, { cpu: "1" }, onePerNode("web"))];

const drifted = (world: World) =>
  claims(world).filter(({ metadata }) => condition(world, "NodeClaim", metadata.name, "Drifted"));

test("a NodePool reports that it is ready, and what it holds", async () => {
  const world = await served(FLEET);
  expect(condition(world, "NodePool", "default", "Ready")?.status).toBe("True");
  expect(world.cluster.find("NodePool", "default")).toMatchObject({
    metadata: { annotations: { [HASH]: claims(world)[0]?.metadata.annotations?.[HASH] } },
    status: { nodes: 3, resources: { cpu: "6", memory: "24Gi", nodes: "3" } },
  });
});

test.each(["v2", "v99"])("a fleet whose hashes are of version %s is not replaced", async (version) => {
  const world = await served(FLEET);
  await world.processes[0]?.stop();
  const metadata = { annotations: { [HASH]: "12345", [`${HASH}-version`]: version } };
  world.cluster.patch("NodePool", { name: "default" }, { metadata });
  for (const claim of claims(world)) world.cluster.patch("NodeClaim", claim.metadata, { metadata });
  world.start();
  await world.clock.advance(15 * MINUTE);
  expect([drifted(world), world.cloud.instances().length, world.cloud.running().length]).toEqual([[], 3, 3]);
});

test("an edit of a pool's template drifts its claims, and undoing it clears them", async () => {
  const frozen = { disruption: { budgets: [{ nodes: "0" }] } };
  const world = await served([nodePool("default", frozen), pod("web", { cpu: "1" })]);
  const label = (team: string | null) =>
    world.cluster.patch(
      "NodePool",
      { name: "default" },
      { spec: { template: { metadata: team && { labels: { team } } } } },
    );
  label("shop");
  await world.clock.advance(20 * SECOND);
  expect(drifted(world)).toHaveLength(1);
  label(null);
  await world.clock.advance(20 * SECOND);
  expect(drifted(world)).toEqual([]);
});

test("bad objects are each told what is wrong, and the rest of the cluster is served", async () => {
  const classRef = (name: string) => ({ nodeClassRef: { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name } });
  const arch = (value: string) => ({ key: ARCH, operator: "In", values: [value] });
  const world = await stage([
    nodePool("default", NO_CONSOLIDATION),
    nodePool("classless", { weight: 90 }, classRef("missing")),
    nodePool("impossible", { weight: 90 }, { requirements: [arch("amd64"), arch("arm64")] }),
    nodePool("typeless", { weight: 90 }, { requirements: [arch("arm64")] }),
    pod("huge", { cpu: "900" }),
    pod("dra", { cpu: "1" }, { resourceClaims: [{ name: "gpu", resourceClaimName: "gpu" }], nodeSelector: { a: "b" } }),
    pod("web", { cpu: "1" }),
  ]);
  world.start();
  await world.clock.advance(MINUTE);
  expect(only(pods(world, "web")).status?.phase).toBe("Running");
  expect(only(claims(world)).metadata.labels?.[NODE_POOL]).toBe("default");
  expect(condition(world, "NodePool", "classless", "NodeClassReady")).toMatchObject({
    status: "False",
    message: expect.stringContaining("missing"),
  });
  expect(condition(world, "NodePool", "impossible", "ValidationSucceeded")).toMatchObject({
    status: "False",
    message: expect.stringContaining(ARCH),
  });
  expect(events(world, "NoCompatibleInstanceTypes")).toHaveLength(1);
  expect(events(world, "FailedScheduling").join()).toMatch(/900 CPUs/);
  expect(events(world, "FailedScheduling").join()).toMatch(/ResourceClaim default\/gpu is missing/);
});

test("a claim that a person wrote gets the cheapest offering that meets it", async () => {
  const world = await served([nodePool("default", NO_CONSOLIDATION)]);
  const spec = { ...nodePool("default").spec.template.spec, resources: { requests: { cpu: "4" } } };
  const metadata = { name: "by-hand", labels: { [NODE_POOL]: "default" } };
  world.cluster.apply({ apiVersion: "karpenter.sh/v1", kind: "NodeClaim", metadata, spec });
  await world.clock.advance(MINUTE);
  expect(only(world.cloud.running()).instanceType).toBe("large");
  expect(condition(world, "NodeClaim", "by-hand", "Ready")?.status).toBe("True");
});

test("a pod that waits is served as soon as a pool for it appears", async () => {
  const world = await stage([pod("web", { cpu: "1" })]);
  world.start();
  await world.clock.advance(10 * MINUTE);
  world.cluster.apply(nodePool("default"));
  await podsRun(world, 35 * SECOND);
});

test("a standby takes over within 20 s of a crash, and within 3 s of a stop", async () => {
  const world = await served([nodePool("default")]);
  const holder = () =>
    world.cluster.find<{ metadata: { name: string }; spec: { holderIdentity: string } }>(
      "Lease",
      "karpenter-leader-election",
      "kube-system",
    )?.spec.holderIdentity;
  const second = world.start();
  await world.clock.advance(MINUTE);
  world.processes[0]?.crash();
  expect(await world.clock.until(() => holder() === second.name, 20 * SECOND)).toBe(true);
  const third = world.start();
  await world.clock.advance(MINUTE);
  await second.stop();
  expect(await world.clock.until(() => holder() === third.name, 3 * SECOND)).toBe(true);
});

test("a process that wins the Lease at once lists all kinds but pods once, when it holds the Lease", async () => {
  const world = await stage([nodePool("default")]);
  const listed: { kind: string; isHeld: boolean }[] = [];
  world.intercept = (call, proceed) => {
    const isHeld = world.cluster.all("Lease").length > 0;
    if (call.verb === "list") listed.push({ kind: call.kind, isHeld });
    return proceed();
  };
  world.start();
  await world.clock.advance(2 * SECOND);
  // A listing is one call for its page and one for its end.
  for (const kind of ["Node", "NodeClaim", "NodePool", "DaemonSet"])
    expect(listed.filter((it) => it.kind === kind)).toEqual(Array(2).fill({ kind, isHeld: true }));
});

test("a standby has listed every kind before it leads, and then lists all but the pods again", async () => {
  const world = await served([nodePool("default")]);
  const listed: string[] = [];
  world.intercept = (call, proceed) => {
    if (call.verb === "list" && call.process !== world.processes[0]) listed.push(call.kind);
    return proceed();
  };
  world.start();
  await world.clock.advance(MINUTE);
  const before = new Set(listed.splice(0));
  expect([...before]).toEqual(expect.arrayContaining(["Pod", "Node", "NodeClaim"]));
  world.processes[0]?.crash();
  await world.clock.advance(20 * SECOND);
  expect([...before].filter((kind) => !listed.includes(kind))).toEqual(["Pod"]);
});

test("a standby whose watches missed the last leader's NodeClaims waits for its listing, and launches nothing", async () => {
  const world = await served([nodePool("default")]);
  const standby = world.start();
  let writes = 0;
  world.intercept = async (call, proceed) => {
    if (call.process !== standby || call.kind !== "NodeClaim") return proceed();
    if (call.verb === "create") writes++;
    if (call.verb === "list") await world.clock.sleep(20 * SECOND);
    return proceed();
  };
  await world.clock.advance(MINUTE);
  world.watchDelay = (kind) => (kind === "NodeClaim" ? 2 * MINUTE : 0);
  world.cluster.apply(deployment("web", 3, { cpu: "1" }, onePerNode("web")));
  await world.clock.until(() => claims(world).length === 3, MINUTE);
  world.processes[0]?.crash();
  await podsRun(world, 10 * MINUTE);
  expect([writes, claims(world).length, world.cloud.instances().length]).toEqual([0, 3, 3]);
});

test("a zonal shift is told once to each pool that could launch in the zone, and so is its end", async () => {
  const zone = SMALL.offerings[0]?.zone ?? "";
  let catalog = { types: [SMALL], currency: "USD", notes: [], shiftedZones: [zone] };
  const elsewhere = nodePool("elsewhere", {}, { requirements: [{ key: ZONE, operator: "NotIn", values: [zone] }] });
  const world: World = await stage([nodePool("default"), elsewhere], {
    parts: (process) => ({
      cloud: {
        ...simCloud(process.remote(world.cloud.api), { clock: process.clock, log: silentLog }),
        catalog: async () => catalog,
      },
    }),
  });
  const told = () => ["ZonalShiftActive", "ZonalShiftCleared"].map((reason) => events(world, reason));
  const once = [expect.stringContaining(zone)];
  world.start();
  await world.clock.advance(5 * MINUTE);
  expect(told()).toEqual([once, []]);
  catalog = { ...catalog, shiftedZones: [] };
  await world.clock.advance(5 * MINUTE);
  expect(told()).toEqual([once, once]);
});

test("a change to one NodePool leaves the other's pool the same object, so nothing is worked out for it again", async () => {
  let pools: () => readonly object[];
  const observe = async ({ cluster }) => {
    pools = () => cluster.pools();
  };
  const world = await served([nodePool("a"), nodePool("b")], {
    parts: () => ({ reconcilers: [...RECONCILERS, observe] }),
  });
  const [a] = pools();
  world.cluster.patch("NodePool", { name: "b" }, { spec: { weight: 7 } });
  await world.clock.advance(5 * SECOND);
  expect(pools()[0]).toBe(a);
  expect(pools()[1]).toMatchObject({ name: "b", weight: 7 });
});
