import { describe, expect, test } from "vitest";
import { instanceType, node, pool, replicas, shape, snapshot } from "../../test/build.js";
import { generateCluster } from "../../test/generate/cluster.js";
import { checkSolution } from "../check/check.js";
import { vacate } from "../decide/disruption/apply.js";
import { makePlan } from "../decide/plan.js";
import { resilienceOf } from "../decide/resilience.js";
import { SPREAD_REPLICAS } from "../model/annotations.js";
import { groupBy } from "../model/group-by.js";
import { ZONE } from "../model/labels.js";
import { priceOfPools } from "../model/objective.js";
import { DEFAULT_PLAN_SETTINGS } from "../model/plan.js";
import { ReplicaSpread } from "../model/replica-spread.js";
import { selectorOf } from "../model/requirement.js";
import { loadSolver } from "./solve.js";

const solve = await loadSolver();
const OFF = { ...DEFAULT_PLAN_SETTINGS, spreadCostPercent: 0 };
const OPT_OUT = { annotations: { [SPREAD_REPLICAS]: "false" } };
const [small, large] = [instanceType("small", 2, 8, 0.101), instanceType("large", 8, 32, 0.4)];
const main = pool("main", [small, large]);
const service = (name, count, cpu, more = {}, rules = {}) =>
  replicas(name, count, shape(cpu, 1, rules), { owner: { kind: "ReplicaSet", name }, ...more });
const running = (name, zone, more = {}) => {
  const made = node(name, large, { pool: "main", pricePerHour: 0.4, ...more });
  return { ...made, labels: { ...made.labels, [ZONE]: zone } };
};
/** A node with no room left, which makes the cluster dear. */
const dear = running("dear", "zone-a", { allocatable: {}, pricePerHour: 10 });

test.each([3, 12, 30])("%i replicas are even over the zones where that costs nothing", (count) => {
  const pools = [pool("main", [small])];
  const { nodes } = solve(snapshot({ pools, pods: service("web", count, count > 12 ? 1 : 2) }), DEFAULT_PLAN_SETTINGS);
  const byZone = groupBy(nodes, ({ zone }) => zone);
  expect([...byZone.values()].map((own) => own.flatMap(({ pods }) => pods).length)).toEqual(Array(3).fill(count / 3));
});

test("replicas go to the zone that is cheapest for many, and not to the one that is cheapest for one, and keep their spread", () => {
  const cheapIn = (zone, type) => ({
    ...type,
    offerings: type.offerings.map((it) => (it.zone === zone ? it : { ...it, pricePerHour: 1.25 * it.pricePerHour })),
  });
  const types = [cheapIn("zone-a", instanceType("small", 2, 8, 0.12)), cheapIn("zone-b", large)];
  const names = Array.from({ length: 30 }, (_, at) => `web${at}`);
  const pods = names.flatMap((name) => service(name, 10, 1));
  const { nodes } = solve(snapshot({ pools: [pool("main", types)], pods }), DEFAULT_PLAN_SETTINGS);
  const zonesOf = (name) => nodes.flatMap((it) => it.pods.filter((id) => id.includes(`/${name}-`)).map(() => it.zone));
  for (const name of names) expect(new Set(zonesOf(name)).size).toBeGreaterThan(1);
  expect(names.flatMap(zonesOf).filter((zone) => zone === "zone-b").length).toBeGreaterThan(250);
});

/** How many of a workload's pending pods go to each node, and to how many zones. */
function spreadOf(parts, name = "web", settings = DEFAULT_PLAN_SETTINGS) {
  const cluster = snapshot({ pools: [main], ...parts });
  const solution = solve(cluster, settings);
  expect(checkSolution(cluster, solution, settings)).toEqual([]);
  expect(solution.unplaced).toEqual([]);
  const hosts = [
    ...solution.nodes,
    ...solution.existingNodes.map((it) => ({ ...cluster.nodes.find((each) => each.name === it.name), ...it })),
  ]
    .map(({ labels, pods }) => ({ zone: labels[ZONE], pods: pods.filter((id) => id.includes(`/${name}-`)).length }))
    .filter(({ pods }) => pods > 0);
  return {
    most: Math.max(...hosts.map(({ pods }) => pods)),
    zones: new Set(hosts.map(({ zone }) => zone)).size,
    ...solution,
  };
}

describe("new replicas", () => {
  test.each([
    ["stay under two thirds in each zone where prices are equal", 0.4, (shares) => Math.max(...shares) <= 2 / 3],
    ["gather in a zone that is cheaper", 0.36, (shares) => shares.reduce((a, b) => a + b) / shares.length > 0.6],
  ])("%s", (_, price, holds) => {
    const offerings = large.offerings.map((it) => ({ ...it, pricePerHour: it.zone === "zone-b" ? price : 0.4 }));
    const pods = Array.from({ length: 48 }, (_, index) => service(`app${index}`, 12, 1)).flat();
    const { nodes } = spreadOf({ pools: [pool("main", [small, { ...large, offerings }])], pods }, "app0");
    const placed = nodes.flatMap(({ zone, pods }) => pods.map((id) => ({ zone, app: id.split("-")[0] })));
    const shares = [...groupBy(placed, ({ app }) => app).values()].map(
      (own) => Math.max(...[...groupBy(own, ({ zone }) => zone).values()].map(({ length }) => length)) / own.length,
    );
    expect(shares).toSatisfy(holds);
  });

  test("of a large workload are at most a fifth over even in a zone, where that saves a node", () => {
    const { nodes } = spreadOf({ pools: [pool("main", [large])], pods: service("web", 80, 1) });
    const byZone = [...groupBy(nodes, ({ zone }) => zone).values()];
    expect(byZone.map((own) => own.flatMap(({ pods }) => pods).length).sort()).toEqual([24, 24, 32]);
  });

  test("get two zones, with at most half on a node", () => {
    const { most, zones, pricePerHour, lowerBoundPerHour } = spreadOf({ pods: service("web", 8, 1) });
    expect(most).toBeLessThanOrEqual(4);
    expect(zones).toBeGreaterThan(1);
    expect(pricePerHour).toBeCloseTo(0.404);
    expect(lowerBoundPerHour).toBeLessThanOrEqual(0.4);
  });

  test.each([
    ["the setting is 0", { pods: service("web", 8, 1) }, OFF],
    ["the workload opts out", { pods: service("web", 8, 1, OPT_OUT) }],
    [
      "the pool opts out",
      { pods: service("web", 8, 1), pools: [{ ...main, ...OPT_OUT, weight: 1 }, pool("other", [small])] },
    ],
    ["they are a Job's", { pods: service("web", 8, 1, { owner: { kind: "Job", name: "web" } }) }],
    ["a tiny cluster would double", { pods: service("web", 8, 0.1) }],
    ["a limit would leave one pending", { pods: service("web", 8, 1), pools: [{ ...main, limits: { nodes: 1 } }] }],
  ])("share a node if %s", (_, parts, settings = DEFAULT_PLAN_SETTINGS) => {
    expect(spreadOf(parts, "web", settings).most).toBe(8);
  });

  test("are spread apart from those of another workload that has the same shape", () => {
    const same = shape(0.1, 1);
    const pods = ["web", "api"].flatMap((name) => replicas(name, 2, same));
    const others = [0, 1].map((at) => ({ ...replicas("old", 2, same)[at], nodeName: "a" }));
    const nodes = [dear, running("a", "zone-a"), running("b", "zone-b")];
    for (const name of ["web", "api"])
      expect(spreadOf({ nodes, pods: [...others, ...pods] }, name)).toMatchObject({ most: 1, zones: 2, nodes: [] });
  });

  test("all get a place when the solve is stopped at once", () => {
    const cluster = snapshot({ pools: [main], pods: service("web", 8, 0.1) });
    expect(solve(cluster, DEFAULT_PLAN_SETTINGS, { shouldStop: () => true }).unplaced).toEqual([]);
  });

  test("keep to their own preferences and to the heaviest pool", () => {
    const inZoneA = selectorOf({ [ZONE]: "zone-a" });
    const preferences = { nodeAffinity: [{ weight: 1, term: inZoneA }], affinity: [], antiAffinity: [], spreads: [] };
    expect(spreadOf({ pods: service("web", 4, 2, {}, { preferences }) })).toMatchObject({ zones: 1, most: 1 });
    const pools = [{ ...main, weight: 1, requirements: inZoneA }, pool("other", [small])];
    expect(spreadOf({ pods: service("web", 4, 2), pools })).toMatchObject({ zones: 1, most: 1 });
  });

  test("are spread though another workload is too dear to spread", () => {
    const gpu = pool("gpu", [instanceType("gpu", 64, 256, 10)], { taints: [{ key: "gpu", effect: "NoSchedule" }] });
    const pods = [...service("web", 2, 0.5), ...service("model", 2, 32, {}, { tolerations: [{ operator: "Exists" }] })];
    expect(spreadOf({ pods, pools: [main, gpu] })).toMatchObject({
      zones: 2,
      most: 1,
      pricePerHour: expect.closeTo(10.1, 0),
    });
  });

  test("leave a running node's spare room for a new node, if the cluster's price covers it", () => {
    const parts = { pods: [...service("web", 1, 0.1, { nodeName: "a" }), ...service("web", 2, 0.1).slice(1)] };
    const nodes = [running("a", "zone-a")];
    expect(spreadOf({ ...parts, nodes }).nodes).toEqual([]);
    expect(spreadOf({ ...parts, nodes: [...nodes, dear] }).nodes).toMatchObject([
      { instanceType: "small", zone: expect.not.stringMatching("zone-a") },
    ]);
    const spare = spreadOf({ ...parts, nodes: [...nodes, running("b", "zone-a"), running("c", "zone-b")] });
    expect(spare).toMatchObject({ nodes: [], existingNodes: [{ name: "c" }] });
  });
});

test("on generated clusters the spread places as many pods, within its cap and over its bound", () => {
  let changed = 0;
  for (let seed = 1; seed <= 40; seed++) {
    const generated = generateCluster(seed);
    const owned = generated.pods.map((pod) =>
      pod.nodeName ? pod : { ...pod, owner: { kind: "ReplicaSet", name: pod.id.replace(/-\d+$/, "") } },
    );
    const cluster = { ...generated, pods: owned };
    const [plain, spread] = [solve(cluster, OFF), solve(cluster, DEFAULT_PLAN_SETTINGS)];
    expect(checkSolution(cluster, spread, DEFAULT_PLAN_SETTINGS), `seed ${seed}`).toEqual([]);
    if (String(plain.unplaced.toSorted()) !== String(spread.unplaced.toSorted())) {
      expect(spread.unplaced.length, `seed ${seed}`).toBeLessThanOrEqual(plain.unplaced.length);
      continue;
    }
    const cap = 0.05 * (priceOfPools(cluster) + plain.pricePerHour);
    expect(spread.pricePerHour, `seed ${seed}`).toBeLessThanOrEqual(plain.pricePerHour + cap + 1e-9);
    expect(spread.lowerBoundPerHour, `seed ${seed}`).toBeLessThanOrEqual(plain.pricePerHour + 1e-9);
    if (JSON.stringify(plain.nodes) !== JSON.stringify(spread.nodes)) changed++;
  }
  expect(changed).toBeGreaterThan(3);
});

describe("a move", () => {
  const nodes = [running("a", "zone-a"), running("b", "zone-b"), running("c", "zone-a")];
  const on = (...names) =>
    snapshot({
      pools: [main],
      nodes,
      pods: service("web", names.length, 0.1).map((pod, at) => ({ ...pod, nodeName: names[at] })),
    });
  const sendTo = (name) => ({ nodes: [], existingNodes: [{ name, pods: ["default/web-1"] }] });
  function emptyB(cluster) {
    const spread = new ReplicaSpread(cluster, DEFAULT_PLAN_SETTINGS);
    const pods = spread.keep(cluster.pods.filter(({ nodeName }) => nodeName === "b"));
    const solution = solve(vacate(cluster, new Set(["b"]), pods), DEFAULT_PLAN_SETTINGS);
    expect(spread.worsenedBy(cluster.pods, solution)).toBeUndefined();
    return solution.nodes;
  }

  test("is worse if it brings replicas onto one node or into one zone, unless they were there already", () => {
    const worsened = (cluster, to) =>
      new ReplicaSpread(cluster, DEFAULT_PLAN_SETTINGS).worsenedBy(cluster.pods, sendTo(to));
    expect(worsened(on("a", "b"), "c")).toBe("default/web-1");
    expect(worsened(on("a", "c"), "a")).toBe("default/web-1");
    expect(worsened(on("a", "c"), "b")).toBeUndefined();
    expect(worsened(on("a", "a"), "c")).toBeUndefined();
  });

  test("keeps the spread whatever that costs, and pays for no better one", () => {
    expect(emptyB(on("a", "b"))).toMatchObject([{ zone: expect.not.stringMatching("zone-a") }]);
    expect(emptyB(on("b", "b"))).toEqual([]);
  });
});

test("a plan says what the loss of a node or a zone takes down, before and after", () => {
  const pods = [
    ...service("db", 1, 1, { nodeName: "a" }),
    ...service("web", 3, 0.1).map((pod, at) => (at < 2 ? { ...pod, nodeName: "a" } : pod)),
  ];
  const cluster = snapshot({ pools: [main], nodes: [running("a", "zone-a"), dear], pods });
  const { before, after } = resilienceOf(cluster, makePlan(solve, cluster, DEFAULT_PLAN_SETTINGS));
  const [db, web] = ["ReplicaSet default/db", "ReplicaSet default/web"];
  expect(before).toMatchObject({
    worstNode: { name: "a", pods: 3, servicesDown: [db, web] },
    onOneNode: [web],
    inOneZone: [web],
  });
  expect(after).toMatchObject({
    worstZone: { name: "zone-a", servicesDown: [db] },
    replicatedServices: 1,
    onOneNode: [],
    inOneZone: [],
  });
});
