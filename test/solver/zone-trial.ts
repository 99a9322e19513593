/** A few services in three zones, whose optimum is found by trying every count of each in each zone. */
import { HOSTNAME, ZONE } from "../../src/model/labels.js";
import { memo } from "../../src/model/memo.js";
import { DEFAULT_PLAN_SETTINGS, type Effort } from "../../src/model/plan.js";
import type { Pod } from "../../src/model/pod.js";
import { selectorOf } from "../../src/model/requirement.js";
import type { Solver } from "../../src/model/solver.js";
import { instanceType, pool, replicas, shape, snapshot } from "../build.js";
import { dice } from "../generate/dice.js";
import type { Trial } from "./trials.js";

interface Service {
  readonly cpu: number;
  readonly memory: number;
  readonly count: number;
  readonly rule: "none" | "spread" | "one a zone" | "one a node";
}

/** With `spreads`, the plan, the bound and the optimum are all of plans that keep the default spread at any price. */
export function zoneTrial(solve: Solver, seed: number, effort: Effort, spreads = true): Trial {
  const d = dice(seed);
  const differs = d.chance(0.5);
  const types = d.several(2, 5, (index) => {
    const cpu = index === 0 ? 8 : d.pick([2, 4, 8, 16]);
    const memory = index === 0 ? 32 : cpu * d.pick([1, 2, 4, 8]);
    const price = (cpu * d.between(20, 40) + memory * 4) / 1000;
    const type = instanceType(`type-${index}`, cpu, memory, price);
    const offerings = type.offerings.map((it) => ({
      ...it,
      pricePerHour: price * (differs ? d.between(8, 12) / 10 : 1),
    }));
    return { ...type, offerings, cpu, memory };
  });
  const services = d.several(3, 3, (): Service => {
    const rule = d.pick(["none", "none", "spread", "spread", "one a zone", "one a node"] as const);
    return {
      cpu: d.between(1, 16) / 4,
      memory: d.between(1, 24) / 2,
      count: d.between(2, rule === "one a zone" ? 3 : 6),
      rule,
    };
  });
  const cluster = snapshot({ pools: [pool("main", types)], pods: services.flatMap(podsOf) });
  const solution = solve(cluster, { ...DEFAULT_PLAN_SETTINGS, effort, spreadCostPercent: spreads ? 1e4 : 0 });

  const mostOnNode = ({ rule, count }: Service): number =>
    rule === "one a node" ? 1 : spreads ? Math.ceil(count / 2) : count;
  const nodePrice = (zone: number, counts: readonly number[]): number => {
    const need = (of: "cpu" | "memory"): number =>
      services.reduce((total, it, at) => total + it[of] * (counts[at] ?? 0), 0);
    const holding = types.filter(({ cpu, memory }) => need("cpu") <= cpu && need("memory") <= memory);
    return Math.min(...holding.map(({ offerings }) => offerings[zone]?.pricePerHour ?? Infinity));
  };
  const known = new Map<string, number>();
  const zonePrice = (zone: number, counts: readonly number[]): number =>
    memo(known, `${zone} ${counts}`, () => {
      const [, ...fillings] = choices(services.map((it, at) => upTo(Math.min(counts[at] ?? 0, mostOnNode(it)))));
      const rest = (filling: readonly number[]): number[] => counts.map((count, at) => count - (filling[at] ?? 0));
      return fillings.length === 0
        ? 0
        : Math.min(...fillings.map((it) => nodePrice(zone, it) + zonePrice(zone, rest(it))));
    });
  const splitsOf = ({ count, rule }: Service): number[][] =>
    choices([upTo(count), upTo(count), upTo(count)]).filter((split) => {
      const [least, most] = [Math.min(...split), Math.max(...split)];
      const keepsRule = rule === "spread" ? most - least <= 1 : rule !== "one a zone" || most <= 1;
      return split.reduce((total, pods) => total + pods) === count && keepsRule && !(spreads && most === count);
    });
  const optimum = choices(services.map(splitsOf))
    .map((splits) =>
      upTo(2).reduce(
        (total, zone) =>
          total +
          zonePrice(
            zone,
            splits.map((it) => it[zone] ?? 0),
          ),
        0,
      ),
    )
    .reduce((least, price) => Math.min(least, price));
  const bound = spreads ? (solution.boundWithPreferencesPerHour ?? 0) : solution.lowerBoundPerHour;
  return { price: solution.pricePerHour, bound, optimum, isExact: true };
}

function podsOf({ cpu, memory, count, rule }: Service, index: number): Pod[] {
  const labels = { app: `app-${index}` };
  const term = { topologyKey: rule === "one a node" ? HOSTNAME : ZONE, selector: selectorOf(labels) };
  const spread = { ...term, maxSkew: 1, minDomains: 1, honorsNodeAffinity: true, honorsTaints: false };
  const antiAffinity = rule.startsWith("one") ? [{ ...term, namespaces: ["default"] }] : [];
  return replicas(
    labels.app,
    count,
    shape(cpu, memory, { labels, antiAffinity, spreads: rule === "spread" ? [spread] : [] }),
  );
}

function upTo(most: number): number[] {
  return Array.from({ length: most + 1 }, (_, count) => count);
}

/** Every way to take one from each list. */
function choices<T>(lists: readonly (readonly T[])[]): T[][] {
  return lists.reduce((made: T[][], list) => made.flatMap((some) => list.map((next) => [...some, next])), [[]]);
}
