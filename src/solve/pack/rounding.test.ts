import { expect, test, vi } from "vitest";
import { instanceType, node, pool, replicas, shape, snapshot } from "../../../test/build.js";
import { dice } from "../../../test/generate/dice.js";
import { seedRange } from "../../../test/generate/seeds.js";
import { checkSolution } from "../../check/check.js";
import { groupBy } from "../../model/group-by.js";
import { ZONE } from "../../model/labels.js";
import { DEFAULT_PLAN_SETTINGS as settings } from "../../model/plan.js";
import { selectorOf } from "../../model/requirement.js";
import { loadSolver } from "../solve.js";
import { PackingSolution } from "./solution.js";

const solve = await loadSolver();
const types = [8, 16].flatMap((cpu) =>
  [2, 4].map((each) => instanceType(`t${cpu}x${each}`, cpu, cpu * each, cpu * (0.03 + 0.004 * each))),
);

/** 220 services of a few large sizes, some with a zone spread of their own. */
function services(seed) {
  const d = dice(seed);
  const pods = d.several(220, 220, (index) => {
    const labels = { app: `app${index}` };
    const spread = { topologyKey: ZONE, selector: selectorOf(labels), maxSkew: 1, minDomains: 1 };
    const of = shape(d.pick([1.5, 2.5, 3.5, 5]), d.pick([3, 7, 11]), { labels, spreads: d.maybe(0.4, () => spread) });
    return replicas(labels.app, d.pick([2, 3, 4, 5]), of);
  });
  return snapshot({ pools: [pool("main", types)], pods: pods.flat() });
}

test.each([
  ["equal prices", types],
  ["a lower price in a zone that is sold out", types.map(withSoldOutBargain)],
])("with %s, no zone gets more than a fifth over its share of a large service", (_, instanceTypes) => {
  for (const seed of seedRange(4)) {
    const d = dice(seed);
    const pods = d.several(12, 12, (index) => {
      const nodeSelector = selectorOf(index % 3 === 0 ? { [ZONE]: "zone-a" } : {});
      const of = shape(d.between(2, 14) / 2, d.between(2, 14), { nodeSelector });
      return replicas(`${nodeSelector.length > 0 ? "pinned" : "app"}${index}`, 60, of);
    });
    const { nodes } = solve(snapshot({ pools: [pool("main", instanceTypes)], pods: pods.flat() }), settings);
    const places = nodes.flatMap(({ pods, zone }) => pods.map((id) => `${id.replace(/-\d+$/, "")} ${zone}`));
    for (const own of groupBy(
      places.filter((place) => place.includes("app")),
      (place) => place,
    ).values())
      expect(own.length).toBeLessThanOrEqual(24);
  }
});

function withSoldOutBargain(type) {
  const [first] = type.offerings;
  const bargain = { ...first, zone: "zone-z", available: false, pricePerHour: first.pricePerHour / 2 };
  return { ...type, offerings: [...type.offerings, bargain] };
}

test("patterns take pods from other zones, and each service keeps its own spread and the default one", () => {
  const convert = vi.spyOn(PackingSolution.prototype, "convert");
  for (const seed of seedRange(6)) {
    const cluster = services(seed);
    const solution = solve(cluster, settings);
    expect(checkSolution(cluster, solution, settings)).toEqual([]);
    expect(solution.unplaced).toEqual([]);
    const zones = new Map(solution.nodes.flatMap(({ pods, zone }) => pods.map((id) => [id, zone])));
    for (const own of groupBy(cluster.pods, ({ owner }) => owner.name).values())
      expect(new Set(own.map(({ id }) => zones.get(id))).size).toBeGreaterThan(1);
  }
  expect(convert).toHaveBeenCalled();
  // A copy of a solution must know of the pods that changed zone, or it would place them twice.
  for (const solution of new Set(convert.mock.contexts)) expect(solution.keeping().left).toEqual(solution.left);
});

test("the pattern LP proves a bound beside running nodes too", () => {
  for (const seed of seedRange(4)) {
    const d = dice(seed);
    const nodes = d.several(12, 12, (index) => node(`node${index}`, d.pick(types)));
    const pods = d.several(30, 30, (index) =>
      replicas(`app${index}`, 8, shape(d.between(9, 14) / 2, d.between(8, 24))),
    );
    const cluster = snapshot({ pools: [pool("main", types)], nodes, pods: pods.flat() });
    const { lowerBoundPerHour, pricePerHour } = solve(cluster, { ...settings, spreadCostPercent: 0 });
    expect(lowerBoundPerHour).toBeGreaterThan(0.97 * pricePerHour);
  }
});
