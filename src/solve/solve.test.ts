import { describe, expect, test } from "vitest";
import { instanceType, node, pool, replicas, shape, snapshot, ZONES } from "../../test/build.js";
import { dice } from "../../test/generate/dice.js";
import { checkSolution } from "../check/check.js";
import { HOSTNAME, ZONE } from "../model/labels.js";
import { DEFAULT_PLAN_SETTINGS } from "../model/plan.js";
import { selectorOf } from "../model/requirement.js";
import { loadSolver } from "./solve.js";

const unchecked = await loadSolver();

function solve(parts, changes = {}, hooks = undefined) {
  const [cluster, settings] = [snapshot(parts), { ...DEFAULT_PLAN_SETTINGS, spreadCostPercent: 0, ...changes }];
  const solution = unchecked(cluster, settings, hooks);
  expect(checkSolution(cluster, solution, settings)).toEqual([]);
  return solution;
}

const typesOf = ({ nodes }) => nodes.map(({ instanceType }) => instanceType).sort();
const offer = (capacityType, pricePerHour, more = {}) => ({
  ...{ zone: "zone-a", capacityType, pricePerHour, available: true },
  ...more,
});
const web = (count) => replicas("web", count, shape(2, 4));

describe("prices", () => {
  test("a heavier pool's limit on CPU leaves both pools pods that pack well together", () => {
    const types = [instanceType("even", 8, 32, 0.4), instanceType("memory", 8, 64, 0.6)];
    const pools = [pool("first", types, { weight: 1, limits: { cpu: 64_000 } }), pool("second", types)];
    const pods = [1, 7, 2, 6].flatMap((memory) => replicas(`app-${memory}`, 32, shape(1, memory)));
    expect(typesOf(solve({ pools, pods }))).toEqual(Array(16).fill("even"));
  });

  test("a reservation is used up across pools, then spot, and the bound counts both", () => {
    const reserved = offer("reserved", 0, { stock: { id: "r-1", remaining: 2 } });
    const offerings = [offer("on-demand", 0.1), offer("spot", 0.04), reserved];
    const types = [instanceType("small", 2, 8, 0.1, { offerings })];
    const solution = solve({ pools: [pool("a", types), pool("b", types)], pods: web(5) });
    const bought = solution.nodes.map(({ capacityType }) => capacityType).sort();
    expect(bought).toEqual(["reserved", "reserved", "spot", "spot", "spot"]);
    expect(solution.lowerBoundPerHour).toBeCloseTo(0.12, 6);
  });

  test.each([null, -0.1, Number.NaN, Infinity])("an offering at %s is never bought, nor counted as free", (price) => {
    const types = [instanceType("odd", 2, 8, price), instanceType("small", 2, 8, 0.1)];
    const solution = solve({ pools: [pool("main", types)], pods: web(2) });
    expect(typesOf(solution)).toEqual(["small", "small"]);
    expect(solution.nodes.flatMap(({ alternatives }) => alternatives)).toEqual([]);
    expect(solution.lowerBoundPerHour).toBeCloseTo(0.2, 6);
  });

  test("the bound sees that no pod can take its CPU from one type and its memory from another", () => {
    const types = [instanceType("cpu", 64, 8, 1), instanceType("memory", 8, 256, 1)];
    const pods = [...replicas("a", 80, shape(1, 1)), ...replicas("b", 80, shape(1, 2))];
    const solution = solve({ pools: [pool("main", types)], pods }, { effort: "fast" });
    expect(solution.pricePerHour).toBe(20);
    expect(solution.lowerBoundPerHour).toBeCloseTo(20, 6);
  });
});

describe("a small plan", () => {
  const pools = [pool("main", [instanceType("small", 2, 8, 0.1), instanceType("large", 8, 32, 0.15)])];
  const labels = { app: "db" };
  const term = { topologyKey: ZONE, selector: selectorOf(labels), namespaces: ["default"] };

  test("has a bound that knows that pods in different zones are on different nodes", () => {
    const solution = solve({ pools, pods: replicas("db", 3, shape(2, 4, { labels, antiAffinity: [term] })) });
    expect(solution.pricePerHour).toBeCloseTo(0.3, 9);
    expect(solution.lowerBoundPerHour).toBeCloseTo(0.3, 6);
  });

  test("fills running nodes exactly, where the largest pod first would leave one out", () => {
    const nodes = ["a", "b"].map((name) => node(name, instanceType("old", 10, 64, 0.3)));
    const pods = [5, 4, 4, 3, 2, 2].flatMap((cpu, at) => replicas(`app-${at}`, 1, shape(cpu, 1)));
    expect(solve({ nodes, pods }).unplaced).toEqual([]);
  });

  test("doesn't put a pod beside one whose spread counts it, which would fail if it were bound first", () => {
    const spread = { ...term, topologyKey: HOSTNAME, maxSkew: 1, minDomains: 1 };
    const spreads = [{ ...spread, honorsNodeAffinity: true, honorsTaints: false }];
    const pods = [
      ...replicas("new", 1, shape(1, 1, { labels, spreads })),
      ...replicas("old", 1, shape(1, 1, { labels })),
    ];
    expect(solve({ pools, pods }).nodes).toHaveLength(2);
  });
});

describe("a practical plan", () => {
  const sizes = (largePrice) => [
    pool("main", [instanceType("small", 2, 8, 0.1), instanceType("large", 8, 32, largePrice)]),
  ];

  test("has fewer nodes if that costs under 0.1% more, and not otherwise", () => {
    expect(typesOf(solve({ pools: sizes(0.4003), pods: web(8) }))).toEqual(["large", "large"]);
    expect(solve({ pools: sizes(0.404), pods: web(8) }).nodes).toHaveLength(8);
  });

  test("weighs a cost for each node, and leaves it out of the price", () => {
    const solution = solve({ pools: sizes(0.45), pods: web(8) }, { nodeCostPerHour: 0.02 });
    expect(typesOf(solution)).toEqual(["large", "large"]);
    expect(solution.pricePerHour).toBe(0.9);
    expect(solution.lowerBoundPerHour).toBeCloseTo(0.8, 6);
  });

  test("keeps its nodes and their alternatives under the cap on size", () => {
    const solution = solve({ pools: sizes(0.2), pods: web(8) }, { maxNodeSize: { cpu: 4000 } });
    expect(solution.nodes.map(({ alternatives }) => alternatives)).toEqual(Array(8).fill([]));
  });

  test("takes larger nodes to stay within the cluster's node count, running nodes included", () => {
    const nodes = [node("other", instanceType("tiny", 1, 1, 0.01))];
    const solution = solve({ pools: sizes(0.5), nodes, pods: web(9), limits: { nodes: 4 } });
    expect(typesOf(solution)).toEqual(["large", "large", "small"]);
    expect(solution.unplaced).toEqual([]);
  });

  test("leaves out the pods of least priority when the cluster's CPU runs out", () => {
    const pods = [...web(3), ...replicas("urgent", 3, shape(2, 4, { priority: 10 }))];
    const { unplaced } = solve({ pools: sizes(0.5), pods, limits: { cpu: 8000 } });
    expect(unplaced).toEqual(["default/web-1", "default/web-2"]);
  });

  test.each([
    ["on-demand", 19],
    ["spot", 59],
  ])("gives each %s node %i alternatives, cheapest first", (capacityType, count) => {
    const types = Array.from({ length: 140 }, (_, at) => {
      const offerings = ZONES.map((zone) => offer(capacityType, 1 + at / 100, { zone }));
      return instanceType(`type-${at}`, at % 2 === 0 ? 2 : 1, 8, 0, { offerings });
    });
    const [{ alternatives }] = solve({ pools: [pool("main", types)], pods: web(1) }, { spotSpreadPercent: 0 }).nodes;
    const expected = Array.from({ length: count }, (_, at) => `type-${2 * at + 2}`);
    expect(alternatives.map(({ instanceType }) => instanceType)).toEqual(expected);
  });
});

describe("on 400 pods of 40 sizes", () => {
  const fleet = () => {
    const d = dice(7);
    const types = [4, 8, 16, 32].flatMap((cpu) =>
      [2, 4, 8].map((ratio) =>
        instanceType(`${cpu}x${ratio}`, cpu - 0.3, cpu * ratio - 1, cpu * (0.03 + 0.004 * ratio)),
      ),
    );
    const pods = d.several(40, 40, (at) => replicas(`app-${at}`, 10, shape(d.between(1, 70) / 10, d.between(1, 24))));
    return { pools: [pool("main", types)], pods: pods.flat() };
  };

  test("a plan repeats, and is within 1% of its bound", () => {
    const solution = solve(fleet());
    expect({ ...solve(fleet()) }).toEqual({ ...solution });
    expect(solution.pricePerHour).toBeLessThan(solution.lowerBoundPerHour * 1.01);
  });

  test.each([0, 1, 4, 15])("a solve that is stopped at its poll number %i places every pod", (polls) => {
    let asked = 0;
    const solution = solve(fleet(), { effort: "thorough" }, { shouldStop: () => asked++ >= polls });
    expect(solution.unplaced).toEqual([]);
    expect(solution.lowerBoundPerHour).toBeGreaterThan(solution.pricePerHour / 2);
    expect(asked).toBe(polls + 1);
  });
});
