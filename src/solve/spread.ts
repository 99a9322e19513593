/** Holds the default spread of replicas to its price cap. `rules/replica-spread.ts` says what the spread demands. */
import { priceOfPools } from "../model/objective.js";
import type { PlanSettings } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Bounded } from "./bound/relaxation.js";
import { crowdsOut } from "./drafts.js";
import { type Assignment, compareUnplaced, totalCost } from "./place/assignment.js";
import { cheapestLaunch } from "./place/launch-choice.js";
import type { PodClass } from "./problem/classes.js";
import { compile, type Problem } from "./problem/problem.js";
import { spreadInputOf } from "./rules/replica-spread.js";

export interface Solved {
  /** One for each of the problems. */
  readonly parts: readonly Assignment[];
  /** A lower bound, worked out on first use. Those on the cost and the price hold for plans with no default spread too. */
  bound(bounded: Bounded): number;
}

/**
 * The best-spread plan that places as many pods as the plan with no spread, and whose extra cost is within the cap: a
 * share of what the whole cluster would cost with that plan. Most calls solve once, because the bound already shows
 * that the spread is within the cap.
 */
export function solveWithSpread(
  snapshot: Snapshot,
  settings: PlanSettings,
  solve: (problems: readonly Problem[]) => Solved,
  shouldStop: () => boolean,
): Solved {
  const input = settings.spreadCostPercent > 0 ? spreadInputOf(snapshot, settings) : undefined;
  if (!input) return solve(compile(snapshot, settings));
  const problems = compile(input.snapshot, settings, [input.rule]);
  const full = solve(problems);
  if (input.isMove) return full;
  const running = priceOfPools(snapshot);
  const capOver = (cost: number): number => ((running + cost) * settings.spreadCostPercent) / 100;
  const isWithinCap = ({ parts }: Solved, cost: number): boolean => totalCost(parts) <= cost + capOver(cost);
  if (!full.parts.some(crowdsOut) && (isWithinCap(full, 0) || isWithinCap(full, full.bound("cost")))) return full;

  const plain = solve(compile(snapshot, settings));
  const placesAsMany = ({ parts }: Solved): boolean => compareUnplaced(parts, plain.parts) <= 0;
  const isAcceptable = (solved: Solved): boolean => placesAsMany(solved) && isWithinCap(solved, totalCost(plain.parts));
  if (isAcceptable(full)) return full;
  // Where the spread keeps a pod out, a limit is to blame and not the price, so no new node is shaped for it.
  const policies = placesAsMany(full) ? cheaperPolicies(problems, capOver(totalCost(plain.parts))) : [];
  // Spreading over the running nodes alone is most often free.
  if (problems.some(({ existingNodes }) => existingNodes.length > 0)) policies.push(() => false);
  for (const paysForSpread of policies) {
    if (shouldStop()) break;
    const solved = solve(problems.map((problem) => ({ ...problem, paysForSpread })));
    if (isAcceptable(solved)) return solved;
  }
  return plain;
}

/** Ever less to pay for, so that one workload of large pods doesn't cost all the others their spread. */
function cheaperPolicies(problems: readonly Problem[], cap: number): NonNullable<Problem["paysForSpread"]>[] {
  const prices = new Map(
    problems.flatMap((problem) =>
      problem.classes
        .filter(({ preferences }) => preferences.some(({ spreads }) => spreads))
        .map((podClass) => [podClass, costAlone(problem, podClass)] as const),
    ),
  );
  const countUnder = (ceiling: number): number => [...prices.values()].filter((price) => price <= ceiling).length;
  // A ceiling that covers the same classes as the one before it, or none, is not worth a solve.
  const ceilings = [Infinity, cap, cap / 4].filter(
    (price, at, all) => at > 0 && countUnder(price) > 0 && countUnder(price) < countUnder(all[at - 1]!),
  );
  return [
    ...ceilings.map((ceiling) => (podClass: PodClass) => prices.get(podClass)! <= ceiling),
    (_, { spreads }) => spreads === "node",
  ];
}

/** The cost of the cheapest node that holds one pod of the class. */
function costAlone(problem: Problem, { size, required }: PodClass): number {
  const [needs, allowed] = [
    { size, eligibleSets: [required.eligible] },
    { headroom: problem.limits.headroom, lenient: true },
  ];
  return problem.sites.optionGroups.reduce((least, group) => {
    const launch = cheapestLaunch(problem, group, needs, allowed);
    return launch ? Math.min(least, problem.market.costs[launch.option]!) : least;
  }, Infinity);
}
