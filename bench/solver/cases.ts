/** Inputs in the shapes that real clusters have: many pools, many teams, a mix of topology rules. */
import { HOSTNAME, ZONE } from "../../src/model/labels.js";
import { type Dice, dice } from "../../test/generate/dice.js";
import { affinity, deployment, pod, spread, steadyPool, teamPool } from "./manifests.js";
import { AGENTS, usualRules, usualSize, ZONES } from "./workloads.js";

function teamNames(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `team-${index}`);
}

function onPoolOf(team: string): object {
  return { nodeSelector: { team }, tolerations: [{ key: "team", value: team }] };
}

/** Three pods that any of the pools could take. */
function pools(d: Dice, count: number): object[] {
  return [
    ...teamNames(count).map((team) => teamPool(team, { isTainted: false })),
    ...d.several(3, 3, (index) => pod(`pod-${index}`, usualSize(d))),
  ];
}

/** Each team has a pool of its own, and 15 pods of three services. */
function teams(d: Dice, count: number): object[] {
  return teamNames(count).flatMap((team) => [
    teamPool(team, { isTainted: true }),
    ...[8, 5, 2].map((replicas) => {
      const name = `${team}-app-${replicas}`;
      return deployment(name, replicas, usualSize(d), { ...usualRules(d, name), ...onPoolOf(team) });
    }),
  ]);
}

/** Each department has a pool of its own, and 1,000 pods of 100 services. */
function departments(d: Dice, count: number): object[] {
  return teamNames(count).flatMap((team) => [
    teamPool(team, { isTainted: true, cpu: 10_000 }),
    ...d.several(100, 100, (index) => {
      const name = `${team}-app-${index}`;
      return deployment(name, [2, 3, 5, 30][index % 4] ?? 0, usualSize(d), {
        ...usualRules(d, name),
        ...onPoolOf(team),
      });
    }),
  ]);
}

/** A fifth each with no rule, a zone spread, a hostname spread, zone affinity and hostname anti-affinity. */
function diverse(d: Dice, pods: number): object[] {
  const rules: ((app: string) => object)[] = [
    () => ({}),
    (app) => ({ topologySpreadConstraints: [spread(app, ZONE)] }),
    (app) => ({ topologySpreadConstraints: [spread(app, HOSTNAME)] }),
    (app) => ({ affinity: affinity("podAffinity", app, ZONE) }),
    (app) => ({ affinity: affinity("podAntiAffinity", app, HOSTNAME) }),
  ];
  const made = d.several(pods, pods, (index) => {
    const kind = index % rules.length;
    const app = `app-${kind}-${kind === 4 ? 0 : d.between(1, 7)}`;
    const size = { cpu: d.pick([100, 250, 500, 1000, 1500]), memory: d.pick([100, 256, 512, 1024, 2048, 4096]) };
    return pod(`pod-${index}`, size, rules[kind]?.(app), { app });
  });
  return [steadyPool(ZONES), ...made];
}

const SHAPES: Readonly<Record<string, (d: Dice) => object[]>> = {
  "pools-20": (d) => pools(d, 20),
  "pools-200": (d) => pools(d, 200),
  "teams-20": (d) => teams(d, 20),
  "teams-200": (d) => teams(d, 200),
  "departments-8": (d) => departments(d, 8),
  "diverse-2k": (d) => diverse(d, 2000),
};

/** The objects of each case, by its name. */
export function cases(): [name: string, objects: object[]][] {
  return Object.entries(SHAPES).map(([name, shape]) => [name, [...AGENTS, ...shape(dice(1))]]);
}
