import { addTo } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { isWithinRoom, keepsCaps } from "../pack/packing.js";
import type { Assignment } from "../place/assignment.js";
import { filtersFor, type LaunchChoice, type Needs, withMinValues } from "../place/launch-choice.js";
import { firstInAll, has } from "../problem/bits.js";
import type { ClassVariant } from "../problem/classes.js";
import type { PodCounter } from "../problem/constraint.js";
import { affords, amountCharged } from "../problem/limits.js";
import type { ExistingNode, Problem } from "../problem/problem.js";
import type { OptionGroup, TopologySite } from "../problem/sites.js";
import type { StepBudget } from "../step-budget.js";
import { devicesOf, hostRulesOf, type PackingUnit, sizeOf } from "../translate/units.js";

/** A pod, with the preferences that it keeps and the last tier of pools that it may be launched in. */
export interface Guest {
  readonly variant: ClassVariant;
  readonly tier: number;
}

/** A node for exactly the pods of a set. */
export type Home = { readonly set: number; readonly site: TopologySite; readonly cost: number } & (
  | { readonly existing: ExistingNode; readonly launch?: undefined }
  | { readonly existing?: undefined; readonly launch: LaunchChoice }
);

/** Where limits bind, a dearer type may leave more of them for the other nodes. So many are tried for each node. */
const MAX_LAUNCHES = 8;

/** The members of a set of guests, which is a bit mask. */
export function membersOf<T>(all: readonly T[], set: number): T[] {
  return all.filter((_, at) => set & (1 << at));
}

/** For each set of the guests, the nodes under `maxCost` that could hold it, the cheapest first. */
export function homesOf(empty: Assignment, guests: readonly Guest[], maxCost: number, budget: StepBudget): Home[][] {
  const { problem } = empty;
  const running = problem.existingNodes.filter((node) =>
    guests.some(({ variant }) => holds(problem, node, [[variant, 1]])),
  );
  const known = new Map<string, Home[]>();
  return Array.from({ length: 2 ** guests.length }, (_, set) => {
    const members = membersOf(guests, set);
    if (members.length === 0) return [];
    const alike = memo(known, members.map(({ variant, tier }) => `${variant.id}/${tier}`).join(), () => {
      budget.steps += 20 * running.length + 200 * problem.sites.optionGroups.length;
      const unit = members.map(({ variant }) => [variant, 1] as const);
      const tier = Math.min(...members.map((it) => it.tier));
      const groups = problem.sites.optionGroups.filter((it) => it.tier <= tier && mayJoin(unit, it.site.daemons));
      const needs = {
        size: sizeOf(problem, unit),
        eligibleSets: [...new Set(members.map(({ variant }) => variant.eligible))],
        devices: devicesOf(unit),
      };
      const launched = groups.flatMap((group) =>
        launchesOf(problem, group, needs, maxCost, guests.length).map(
          (launch): Home => ({ set, site: group.site, cost: problem.market.costs[launch.option]!, launch }),
        ),
      );
      const free = runningHomes(empty, running, unit, guests.length);
      return [
        ...free.map((existing): Home => ({ set, site: existing.site, cost: 0, existing })),
        ...launched.sort((a, b) => a.cost - b.cost),
      ];
    });
    return alike.map((home) => ({ ...home, set }));
  });
}

/** The running nodes that hold the pods. Of those that the rules can't tell apart, one for each guest is enough. */
function runningHomes(
  { problem, affinityHosts }: Assignment,
  nodes: readonly ExistingNode[],
  unit: PackingUnit,
  most: number,
): ExistingNode[] {
  const taken = new Map<string, number>();
  return nodes.filter((node) => {
    if (!holds(problem, node, unit)) return false;
    const kind = `${node.site.id} ${[...affinityHosts.keys()].map((counter) => node.counts.has(counter))}`;
    addTo(taken, kind, 1);
    return taken.get(kind)! <= most;
  });
}

function holds(problem: Problem, { node, room, counts, volumes, devices }: ExistingNode, unit: PackingUnit): boolean {
  if (!unit.every(([{ eligible, of }]) => has(eligible.nodes, node) && isWithinRoom(of.size, room))) return false;
  if (!isWithinRoom(sizeOf(problem, unit, volumes), room) || !mayJoin(unit, counts)) return false;
  const load = devicesOf(unit);
  return !load || (devices?.holds(load) ?? false);
}

/** Whether the pods' caps hold with all of them on a node that has these counts already. */
function mayJoin(unit: PackingUnit, present: ReadonlyMap<PodCounter, number>): boolean {
  const { counts, caps } = hostRulesOf(unit);
  const totals = new Map(counts.map(({ counter, amount }) => [counter, amount]));
  for (const [{ id }, count] of present) addTo(totals, id, count);
  return keepsCaps(caps, (counter) => totals.get(counter) ?? 0);
}

/** The cheapest launch for the needs, and each dearer one that takes less of some limit which could run out. */
function launchesOf(
  problem: Problem,
  group: OptionGroup,
  needs: Needs,
  maxCost: number,
  nodes: number,
): LaunchChoice[] {
  const { limits, market } = problem;
  const filters = filtersFor(problem, group, needs);
  const isAffordable = (option: number): boolean => affords(limits.headroom, limits.charges(option));
  const launches: LaunchChoice[] = [];
  for (let option = firstInAll(filters); option >= 0; option = firstInAll(filters, option + 1)) {
    if (market.costs[option]! > maxCost || launches.length === MAX_LAUNCHES) break;
    if (!isAffordable(option)) continue;
    const launch = withMinValues(problem, option, filters, isAffordable);
    if (launch.relaxed) break;
    const takesNoMore = ({ charges }: LaunchChoice): boolean =>
      charges.every(({ limit, amount }) => amount <= amountCharged(launch.charges, limit));
    if (!launches.some(takesNoMore)) launches.push(launch);
    if (launch.charges.every(({ limit, amount }) => amount * nodes <= limits.headroom[limit]!)) break;
  }
  return launches;
}
