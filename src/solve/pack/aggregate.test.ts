import { expect, test, vi } from "vitest";
import { instanceType, node, pool, replicas, shape, snapshot, ZONES } from "../../../test/build.js";
import { dice } from "../../../test/generate/dice.js";
import { seedRange } from "../../../test/generate/seeds.js";
import { checkSolution } from "../../check/check.js";
import { groupBy } from "../../model/group-by.js";
import { HOSTNAME, ZONE } from "../../model/labels.js";
import { DEFAULT_PLAN_SETTINGS as settings } from "../../model/plan.js";
import { selectorOf } from "../../model/requirement.js";
import { loadSolver } from "../solve.js";
import { Aggregate } from "./aggregate.js";

const solve = await loadSolver();
const types = [8, 32].flatMap((cpu) =>
  [2, 4].map((each) => instanceType(`t${cpu}x${each}`, cpu, cpu * each, cpu * (0.03 + 0.004 * each))),
);

/** 450 services of a few sizes. Some keep their replicas on different nodes, and some have one running. */
function services(seed) {
  const d = dice(seed);
  const nodes = ZONES.map((zone) => node(zone, instanceType("big", 96, 384, 4), { labels: { [ZONE]: zone } }));
  const pods = d.several(450, 450, (index) => {
    const labels = { app: `app${index}` };
    const term = { selector: selectorOf(labels), namespaces: ["default"], topologyKey: HOSTNAME };
    const of = shape(d.pick([0.25, 0.5, 1]), d.pick([1, 2]), { labels, antiAffinity: d.maybe(0.15, () => term) });
    const [first, ...others] = replicas(labels.app, d.pick([2, 3, 3, 4, 7, 12]), of);
    return [d.chance(0.2) ? { ...first, nodeName: d.pick(ZONES) } : first, ...others];
  });
  return snapshot({ pools: [pool("main", types)], nodes, pods: pods.flat() });
}

test("many services are packed as a few items, and each keeps its rules and its spread", () => {
  const made = vi.spyOn(Aggregate, "of");
  for (const seed of seedRange(3)) {
    made.mockClear();
    const cluster = services(seed);
    const solution = solve(cluster, settings);
    expect(made.mock.results[0].value.packing.items.length).toBeLessThan(300);
    expect(checkSolution(cluster, solution, settings)).toEqual([]);
    expect(solution.unplaced).toEqual([]);
    expect(solution.pricePerHour).toBeLessThan(1.02 * solution.lowerBoundPerHour);
    const hosts = [...solution.nodes, ...solution.existingNodes.map((it) => ({ ...it, zone: it.name }))];
    const places = new Map(hosts.flatMap((host) => host.pods.map((id) => [id, host])));
    for (const own of groupBy(cluster.pods, ({ owner }) => owner.name).values()) {
      const at = own.map(({ id, nodeName }) => places.get(id) ?? { name: nodeName, zone: nodeName });
      const most = (key) => Math.max(...[...groupBy(at, (host) => host[key]).values()].map(({ length }) => length));
      expect(most("name"), `seed ${seed}`).toBeLessThanOrEqual(Math.ceil(own.length / 2));
      expect(most("zone"), `seed ${seed}`).toBeLessThan(own.length);
    }
  }
});

test.each([
  ["its items are too few to reach it", { limit: 2 }, 0, 1],
  ["its items could reach it", { limit: 1 }, 0, 2],
  ["they could with what a node has already", { limit: 2 }, 1, 2],
  ["it is the guard of another", { limit: 2, guard: 0 }, 0, 2],
])("a cap counts only if a node could be over it: %s", (_, cap, already, expected) => {
  const [size, bins] = [Float64Array.of(1), Uint32Array.of(1)];
  const items = Array.from({ length: 1001 }, (_, id) => ({ id, size, bins, count: 2, counts: [], caps: [] }));
  Object.assign(items[0], { counts: [{ counter: 0, amount: 1 }], caps: [{ counter: 0, own: 1, guard: -1, ...cap }] });
  const binTypes = [{ id: 0, site: 0, counts: new Map([[0, already]]) }];
  const { packing } = Aggregate.of({ items, binTypes, running: [], counters: 1 });
  expect(packing.items).toHaveLength(expected);
  expect(packing.items.reduce((total, { count }) => total + count, 0)).toBe(2002);
});
