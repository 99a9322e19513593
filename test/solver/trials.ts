/** Small generated problems whose optimum can be found by other means. */
import { checkSolution } from "../../src/check/check.js";
import { destinationsOf, withLaunches } from "../../src/decide/disruption/apply.js";
import { HOSTNAME } from "../../src/model/labels.js";
import { DEFAULT_PLAN_SETTINGS, type Effort } from "../../src/model/plan.js";
import { selectorOf } from "../../src/model/requirement.js";
import type { Snapshot } from "../../src/model/snapshot.js";
import type { Solver } from "../../src/model/solver.js";
import { instanceType, pool, replicas, shape, snapshot } from "../build.js";
import { generateCluster } from "../generate/cluster.js";
import { dice } from "../generate/dice.js";
import { cheapestPlan, type Search } from "./exhaustive.js";

/** The optimum knows nothing of the default spread, which may cost a little. */
const CHEAPEST = { ...DEFAULT_PLAN_SETTINGS, spreadCostPercent: 0 };

/** The optimum is for the pods that the plan places. */
export interface Trial extends Search {
  readonly price: number;
  readonly bound: number;
  /** Whether every cheaper plan fails unless the scheduler binds some pod before the others. */
  readonly needsOrder?: boolean;
}

/**
 * Up to five pods under every rule, on running and new nodes. Unless `weighted`, no weight or preference comes before
 * the price.
 */
export function ruleTrial(solve: Solver, seed: number, effort: Effort, weighted = false): Trial {
  const cluster = smallCluster(seed, weighted);
  const settings = { ...CHEAPEST, effort, preferencePolicy: weighted ? "Respect" : "Ignore" } as const;
  const { pricePerHour: price, lowerBoundPerHour: bound, unplaced } = solve(cluster, settings);
  const placed = cluster.pods.filter(({ id, nodeName }) => !nodeName && !unplaced.includes(id));
  const search = cheapestPlan(cluster, placed, price);
  const safe = search.plan && cheapestPlan(cluster, placed, price, (plan) => bindsInAnyOrder(cluster, plan));
  return { price, bound, ...search, needsOrder: safe?.isExact && !safe.plan };
}

/** Whether each new pod could still be bound in its place if it were the last. */
function bindsInAnyOrder(cluster: Snapshot, { nodes, existingNodes }: NonNullable<Search["plan"]>): boolean {
  const grown = withLaunches(cluster, nodes, "running");
  const places = destinationsOf([...nodes, ...existingNodes]);
  return [...places].every(([last, name]) => {
    const pods = grown.pods.map((pod) =>
      pod.id === last ? pod : { ...pod, nodeName: pod.nodeName ?? places.get(pod.id) },
    );
    const placements = { nodes: [], existingNodes: [{ name, pods: [last] }] };
    return checkSolution({ ...grown, pods }, placements, DEFAULT_PLAN_SETTINGS).length === 0;
  });
}

export function smallCluster(seed: number, weighted: boolean): Snapshot {
  const cluster = generateCluster(seed);
  const pending = dice(seed).shuffle(cluster.pods.filter(({ nodeName }) => !nodeName));
  const pools = cluster.pools.slice(0, 2).map((it) => ({
    ...it,
    weight: weighted ? it.weight : 0,
    instanceTypes: it.instanceTypes.slice(0, 3),
    requirements: it.requirements.filter(({ minValues }) => !minValues),
  }));
  return { ...cluster, pools, pods: [...cluster.pods.filter(({ nodeName }) => nodeName), ...pending.slice(0, 5)] };
}

/** Up to 27 pods of three sizes, some with a hostname spread. Dynamic programming tries every filling of every type. */
export function sizeTrial(solve: Solver, seed: number, effort: Effort): Trial {
  const d = dice(seed);
  const types = d.several(2, 6, (index) => {
    const cpu = index === 0 ? 8 : d.pick([2, 4, 8, 16]);
    const memory = index === 0 ? 32 : cpu * d.pick([1, 2, 4, 8]);
    return { cpu, memory, price: (cpu * d.between(20, 40) + memory * 4) / 1000 };
  });
  const apps = d.several(3, 3, () => ({
    ...{ cpu: d.between(1, 24) / 4, memory: d.between(1, 40) / 2 },
    ...{ count: d.between(2, 9), perNode: d.pick([1, 2, 99, 99, 99]) },
  }));
  const offered = types.map(({ cpu, memory, price }, index) => instanceType(`type-${index}`, cpu, memory, price));
  const pods = apps.flatMap(({ cpu, memory, count, perNode }, index) => {
    const labels = { app: `app-${index}` };
    const spread = { topologyKey: HOSTNAME, selector: selectorOf(labels), maxSkew: perNode, minDomains: 1 };
    const spreads = [{ ...spread, honorsNodeAffinity: true, honorsTaints: false }];
    return replicas(labels.app, count, shape(cpu, memory, { labels, spreads: perNode < 99 ? spreads : [] }));
  });
  const solution = solve(snapshot({ pools: [pool("main", offered)], pods }), { ...CHEAPEST, effort });

  // The digits of a number are a count of each app.
  const countsOf = (number: number): number[] => [number % 10, Math.floor(number / 10) % 10, Math.floor(number / 100)];
  const within = (part: number, whole: number): boolean =>
    countsOf(part).every((n, at) => n <= (countsOf(whole)[at] ?? 0));
  const all = apps.reduce((number, { count }, at) => number + count * 10 ** at, 0);
  const states = Array.from({ length: all }, (_, at) => at + 1).filter((state) => within(state, all));
  const fillings = states.flatMap((state) => {
    const counts = countsOf(state);
    const need = (of: "cpu" | "memory"): number =>
      apps.reduce((total, app, at) => total + app[of] * (counts[at] ?? 0), 0);
    const holding = types.filter(({ cpu, memory }) => need("cpu") <= cpu && need("memory") <= memory);
    const isSpread = apps.every(({ perNode }, at) => (counts[at] ?? 0) <= perNode);
    return isSpread && holding.length > 0 ? [{ state, price: Math.min(...holding.map(({ price }) => price)) }] : [];
  });
  const best = new Map([[0, 0]]);
  for (const whole of states) {
    const ways = fillings.filter(({ state }) => within(state, whole));
    best.set(whole, Math.min(...ways.map(({ state, price }) => price + (best.get(whole - state) ?? Infinity))));
  }
  const optimum = best.get(all) ?? Infinity;
  return { price: solution.pricePerHour, bound: solution.lowerBoundPerHour, optimum, isExact: true };
}

export function isOptimal({ price, optimum, isExact }: Trial): boolean {
  return isExact && price <= optimum + 1e-9;
}

export function isSound({ bound, optimum }: Trial): boolean {
  return bound <= optimum + 1e-9;
}
