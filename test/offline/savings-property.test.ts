import { expect, test } from "vitest";
import { settle } from "../../src/decide/disruption/settle.js";
import { makePlan } from "../../src/decide/plan.js";
import { findSavings } from "../../src/decide/savings/savings.js";
import { withPlan } from "../../src/decide/savings/usage.js";
import { DEFAULT_PLAN_SETTINGS } from "../../src/model/plan.js";
import { loadSolver } from "../../src/solve/solve.js";
import { generateCluster } from "../generate/cluster.js";
import { dice } from "../generate/dice.js";
import { seedRange } from "../generate/seeds.js";

const solve = await loadSolver();
const plan = { ...DEFAULT_PLAN_SETTINGS, effort: "fast" as const };
const sum = (items, field: string) => items.reduce((total, item) => total + (item[field] ?? 0), 0);

const settings = { plan, minSaving: 0.02, evictionCostMs: 480_000, spotToSpot: true };

function halfEmpty(seed: number) {
  const empty = generateCluster(seed);
  const full = withPlan(empty, makePlan(solve, empty, plan));
  return {
    ...full,
    nodes: full.nodes.map((node) => ({ ...node, phase: "running" as const })),
    pods: full.pods.filter(({ owner }, index) => owner?.kind === "DaemonSet" || index % 2 === 0),
  };
}

test.each(seedRange(25))("the order of the pods and nodes of generated cluster %i changes no move", (seed) => {
  const snapshot = halfEmpty(seed);
  const movesOf = (changes) => settle(solve, { snapshot: { ...snapshot, ...changes }, now: 0, settings }).rounds;
  const { shuffle } = dice(seed);
  expect(movesOf({ pods: shuffle(snapshot.pods), nodes: shuffle(snapshot.nodes) })).toEqual(movesOf({}));
});

test.each(seedRange(25))("the savings of generated cluster %i add up, and lose no pod", (seed) => {
  const snapshot = halfEmpty(seed);
  const savings = findSavings(solve, { snapshot, now: 0, settings });
  const { currentPricePerHour: current, pricePerHour, lowerBoundPerHour, moves, before, after, costs } = savings;
  expect(lowerBoundPerHour).toBeLessThanOrEqual(pricePerHour);
  expect(sum(moves, "savingPerHour")).toBeCloseTo(current - pricePerHour, 6);
  expect(sum(after, "pricePerHour")).toBeCloseTo(pricePerHour, 6);
  for (const shares of [costs.namespaces, costs.workloads])
    expect(sum(shares, "pricePerHour") + costs.idlePerHour).toBeCloseTo(current, 6);

  // Taken in their order, the moves lead from the first picture to the second.
  const homesOf = (nodes) => new Map(nodes.flatMap(({ name, pods }) => pods.map(({ id }) => [id, name])));
  const homes = homesOf(before);
  for (const { pod, from, to } of moves.toSorted((a, b) => a.step - b.step).flatMap(({ evictions }) => evictions)) {
    expect(homes.get(pod)).toBe(from);
    homes.set(pod, to);
  }
  const unpooled = new Set(snapshot.nodes.filter(({ pool }) => pool === undefined).map(({ name }) => name));
  const final = homesOf(after);
  for (const { id, owner, deletedAt } of snapshot.pods) {
    const isMovable = owner?.kind !== "DaemonSet" && deletedAt === undefined;
    if (isMovable && !unpooled.has(homes.get(id))) expect(final.get(id), id).toBe(homes.get(id));
  }
});
