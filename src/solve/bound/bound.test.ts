import { afterEach, describe, expect, test, vi } from "vitest";
import { seedRange } from "../../../test/generate/seeds.js";
import { cheapestPlan } from "../../../test/solver/exhaustive.js";
import { isOptimal, isSound, ruleTrial, sizeTrial, smallCluster } from "../../../test/solver/trials.js";
import { zoneTrial } from "../../../test/solver/zone-trial.js";
import { checkSolution } from "../../check/check.js";
import { DEFAULT_PLAN_SETTINGS } from "../../model/plan.js";
import { seededRandom } from "../../model/random.js";
import { Simplex } from "../lp/simplex.js";
import { loadSolver } from "../solve.js";
import { StepBudget } from "../step-budget.js";

const unchecked = await loadSolver();
const solve = (cluster, settings) => {
  const solution = unchecked(cluster, settings);
  expect(checkSolution(cluster, solution, settings)).toEqual([]);
  return solution;
};
const run = (count, trial) => seedRange(count).map((seed) => ({ seed, ...trial(seed) }));
const mean = (trials, of) => trials.reduce((total, trial) => total + Number(of(trial)), 0) / trials.length;
const tightness = ({ bound, optimum }) => bound / optimum;

const withoutTables = () => vi.spyOn(StepBudget.prototype, "tableSteps").mockReturnValue(0);

afterEach(() => vi.restoreAllMocks());

describe("exhaustive search finds no plan under the bound (SEEDS=FIRST-LAST picks other inputs)", () => {
  test("for a few pods under every rule, weight and preference", () => {
    const trials = run(100, (seed) => ruleTrial(solve, seed, "normal", seed % 2 === 0));
    expect(trials.filter((trial) => !isSound(trial))).toEqual([]);
    if (!process.env.SEEDS) expect(trials.filter(({ isExact }) => !isExact)).toEqual([]);
    // With an even seed, weights and preferences come before the price.
    const missed = trials.filter((trial) => trial.seed % 2 === 1 && !isOptimal(trial) && !trial.needsOrder);
    if (!process.env.SEEDS) expect(missed).toEqual([]);
  });

  test("and the order of binding excuses few plans that cost too much", () => {
    const dearer = (cluster, settings) => {
      const solution = solve(cluster, settings);
      return { ...solution, pricePerHour: solution.pricePerHour * 1.01 + 1e-6 };
    };
    const trials = run(30, (seed) => ruleTrial(dearer, seed, "normal"));
    expect(trials.filter(isOptimal)).toEqual([]);
    expect(mean(trials, ({ needsOrder = false }) => needsOrder)).toBeLessThan(0.15);
  });

  test("with preferences, when each is made a rule", () => {
    const hardened = ({ preferences, ...shape }) => ({
      ...shape,
      preferences,
      nodeSelector: [...shape.nodeSelector, ...preferences.nodeAffinity.flatMap(({ term }) => term)],
      antiAffinity: [...shape.antiAffinity, ...preferences.antiAffinity.map(({ term }) => term)],
      spreads: [...shape.spreads, ...preferences.spreads],
    });
    const withoutSoftTaints = (it) => ({
      ...it,
      taints: it.taints.filter(({ effect }) => effect !== "PreferNoSchedule"),
    });
    const trials = run(150, (seed) => {
      const made = smallCluster(seed, false);
      const cluster = { ...made, pools: made.pools.map(withoutSoftTaints), nodes: made.nodes.map(withoutSoftTaints) };
      const solution = solve(cluster, { ...DEFAULT_PLAN_SETTINGS, spreadCostPercent: 0 });
      const { boundWithPreferencesPerHour: bound, lowerBoundPerHour, unplaced } = solution;
      const pods = cluster.pods.map((pod) => (pod.nodeName ? pod : { ...pod, shape: hardened(pod.shape) }));
      const placed = pods.filter(({ id, nodeName }) => !nodeName && !unplaced.includes(id));
      const isTighter = bound > lowerBoundPerHour;
      return { isTighter, cheaper: isTighter && cheapestPlan({ ...cluster, pods }, placed, bound).optimum < bound };
    });
    expect(trials.filter(({ cheaper }) => cheaper)).toEqual([]);
    expect(trials.filter(({ isTighter }) => isTighter).length).toBeGreaterThan(3);
  });

  test("for replicas of three sizes", () => {
    const trials = run(300, (seed) => sizeTrial(solve, seed, "normal"));
    expect(trials.filter((trial) => !isSound(trial))).toEqual([]);
    expect(trials.filter((trial) => !isOptimal(trial))).toEqual([]);
    expect(mean(trials, tightness)).toBeCloseTo(1, 6);
  });

  test("for the same by the LPs, which a larger plan needs", () => {
    withoutTables();
    const trials = run(300, (seed) => sizeTrial(solve, seed, "normal"));
    expect(trials.filter((trial) => !isSound(trial))).toEqual([]);
    expect(mean(trials, isOptimal)).toBeGreaterThan(0.95);
    expect(mean(trials, tightness)).toBeGreaterThan(0.9);
  });
});

describe.each([false, true])("services in three zones, with the default spread %s", (spreads) => {
  test("get the optimum, and a bound within 1% of it", () => {
    const trials = run(60, (seed) => zoneTrial(solve, seed, "normal", spreads));
    expect(trials.filter((trial) => !isSound(trial) || trial.price < trial.optimum - 1e-9)).toEqual([]);
    // One node replaces several for up to 0.1% more.
    expect(trials.filter(({ price, optimum }) => price > optimum * 1.001)).toEqual([]);
    expect(trials.filter((trial) => tightness(trial) < 0.99)).toEqual([]);
  });

  test("get a sound bound by the LPs too", () => {
    withoutTables();
    const trials = run(60, (seed) => zoneTrial(solve, seed, "normal", spreads));
    expect(trials.filter((trial) => !isSound(trial))).toEqual([]);
    expect(mean(trials, tightness)).toBeGreaterThan(0.8);
  });
});

describe("when the LP solver", () => {
  const random = seededRandom(1);
  const real = Simplex.prototype.solve;

  test.each([
    ["fails", () => false],
    [
      "gives wrong prices",
      function () {
        const solved = real.call(this);
        this.duals.set(this.duals.map((dual) => dual * 4 * (random() - 0.2)));
        return solved;
      },
    ],
  ])("%s, the plan is valid and the bound is weaker but sound", (_, fault) => {
    withoutTables();
    const healthy = run(40, (seed) => sizeTrial(solve, seed, "normal"));
    vi.spyOn(Simplex.prototype, "solve").mockImplementation(fault);
    const trials = run(40, (seed) => sizeTrial(solve, seed, "normal"));
    expect(trials.filter((trial) => !isSound(trial) || trial.price < trial.optimum - 1e-9)).toEqual([]);
    expect(mean(trials, tightness)).toBeLessThan(mean(healthy, tightness));
    expect(mean(trials, tightness)).toBeGreaterThan(0.3);
  });
});
