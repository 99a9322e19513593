/**
 * `decide/` makes every decision, as a pure function of a snapshot. This file makes a plan for pending pods, from the
 * solver and the checker. The folders beside it decide on disruption and groups, and work out savings and explanations.
 */

import { type Fault, type Placements, type ReplayedPlan, replay } from "../check/check.js";
import { explainAfter, reasonOf } from "../check/explain.js";
import { describeRefusal } from "../check/fault.js";
import { totalPrice } from "../model/objective.js";
import type { Placement, Plan, PlanSettings } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { SolveHooks, Solver } from "../model/solver.js";
import { withFallback } from "./fallback.js";
import { balanced } from "./groups/balance.js";
import { rankGroups } from "./groups/expanders.js";
import { inOtherZones, partialGroups } from "./pod-groups.js";

/** After this many plans, every group of pods that is still placed only in part is dropped at once. */
const MAX_GROUP_ROUNDS = 4;
/** How many more plans may try gangs, whose pods must start together, in other zones. */
const MAX_ZONE_ROUNDS = 12;

/**
 * The plan for a snapshot's pending pods. A group of pods that can be placed only in part is dropped whole, and the
 * rest are planned again. The group of lowest priority goes first, since its room may be what another lacks. A gang
 * that keeps to one zone is first tried in the others.
 */
export function makePlan(solve: Solver, snapshot: Snapshot, settings: PlanSettings, hooks?: SolveHooks): Plan {
  const reasons = new Map<string, string>();
  const dropped = new Set<string>();
  let { pods } = snapshot;
  for (let round = 1, zoneRounds = 0; ; ) {
    const plan = checkedPlan(solve, { ...snapshot, pods }, settings, hooks);
    const partial = partialGroups(pods, plan);
    const [first] = partial;
    if (!first) {
      const all = [...plan.unschedulable, ...[...dropped].map((pod) => ({ pod, reason: "" }))];
      return { ...plan, unschedulable: all.map(({ pod, reason }) => ({ pod, reason: reasons.get(pod) ?? reason })) };
    }
    const elsewhere = zoneRounds < MAX_ZONE_ROUNDS && inOtherZones({ ...snapshot, pods }, plan, first);
    const losers = (elsewhere || round++ < MAX_GROUP_ROUNDS ? [first] : partial).flatMap((group) => group.reasons);
    for (const { pod, reason } of losers) if (!reasons.has(pod)) reasons.set(pod, reason);
    if (elsewhere) zoneRounds++;
    else for (const { pod } of losers) dropped.add(pod);
    pods = elsewhere || pods.filter(({ id }) => !dropped.has(id));
  }
}

/**
 * Solves, keeps only what `check/` passes, finds other nodes for the refused pods, and says why each remaining pod has
 * none.
 */
function checkedPlan(solve: Solver, snapshot: Snapshot, settings: PlanSettings, hooks?: SolveHooks): Plan {
  const ranked = { ...snapshot, pools: rankGroups(solve, snapshot, settings, hooks) };
  const solution = balanced(snapshot, solve(ranked, settings, hooks), settings);
  const valid = withoutFaults(snapshot, solution, settings);
  const { faults } = valid;
  const refused = refusedPods(solution, faults);
  const { nodes, existingNodes, state } =
    refused.size > 0 ? withFallbackNodes(snapshot, valid, refused, settings) : valid;
  const placed = new Set(refused.size > 0 ? placedIn({ nodes, existingNodes }) : []);
  const unplaced = new Set([...solution.unplaced, ...refused.keys()].filter((id) => !placed.has(id)));
  const explain = explainAfter(state, settings);
  const unschedulable = (unplaced.size === 0 ? [] : snapshot.pods)
    .filter(({ id }) => unplaced.has(id))
    .map((pod) => {
      const fault = refused.get(pod.id);
      if (fault)
        return {
          pod: pod.id,
          reason: `its planned place failed the final check (${fault.rule}): ${describeRefusal(fault)}`,
        };
      const refusals = explain(pod);
      return {
        pod: pod.id,
        reason:
          refusals.length < snapshot.pools.length && refusals[0]?.rule !== "unsupported"
            ? CROWDED_OUT
            : reasonOf(refusals),
      };
    });
  if (faults.length === 0) {
    return {
      nodes,
      existingNodes,
      unschedulable,
      pricePerHour: solution.pricePerHour,
      lowerBoundPerHour: solution.lowerBoundPerHour,
      cost: solution.cost,
      boundWithPreferencesPerHour: solution.boundWithPreferencesPerHour,
    };
  }
  // The solver has been proved wrong, and its bound may be too.
  const pricePerHour = totalPrice(nodes);
  return { nodes, existingNodes, unschedulable, pricePerHour, lowerBoundPerHour: 0, refusedPods: refused.size };
}

/**
 * Adds a fallback node for each refused pod that can have one. The whole is checked again, and must lose no other pod.
 */
function withFallbackNodes(
  snapshot: Snapshot,
  valid: CheckedPlacements,
  refused: ReadonlyMap<string, Fault>,
  settings: PlanSettings,
): CheckedPlacements {
  const { nodes, existingNodes } = valid;
  const placed = new Set(placedIn(valid));
  const pods = snapshot.pods.filter(({ id, nodeName }) => nodeName === undefined && refused.has(id) && !placed.has(id));
  const fallback = withFallback(replay(snapshot, { nodes, existingNodes }, settings), valid, pods);
  const checked = withoutFaults(snapshot, fallback, settings);
  const kept = new Set(placedIn(checked));
  return [...placed].every((id) => kept.has(id)) ? checked : valid;
}

function placedIn({ nodes, existingNodes }: Placements): string[] {
  return [...nodes, ...existingNodes].flatMap(({ pods }) => pods);
}

const CROWDED_OUT = "one more node for it would break the topology rules or limits that the other pods' places rest on";

interface CheckedPlacements extends Omit<Placements, "unplaced"> {
  /** The faults of the pods and nodes that were taken out. */
  readonly faults: readonly Fault[];
  readonly state: ReplayedPlan;
}

/** Takes out the pods and nodes that `check/` refuses, and any that relied on them, until the rest is valid. */
export function withoutFaults(snapshot: Snapshot, placements: Placements, settings: PlanSettings): CheckedPlacements {
  let { nodes, existingNodes } = placements;
  let faults: Fault[] = [];
  for (;;) {
    const state = replay(snapshot, { nodes, existingNodes }, settings);
    if (state.faults.length === 0) return { nodes, existingNodes, faults, state };
    faults = faults.concat(state.faults);
    const refused = refusedPods({ nodes, existingNodes }, state.faults);
    const badNodes = new Set(state.faults.filter(({ pod }) => pod === undefined).map(({ node }) => node));
    const prune = <T extends Placement>(entries: readonly T[]): T[] =>
      entries.flatMap((entry) => {
        const pods = entry.pods.filter((id) => !refused.has(id));
        const emptied = pods.length === 0 && entry.pods.length > 0;
        return emptied || badNodes.has(entry.name) ? [] : [{ ...entry, pods }];
      });
    nodes = prune(nodes);
    existingNodes = prune(existingNodes);
  }
}

/** The fault of each refused pod, by pod id. A node's fault is that of all its pods. */
function refusedPods({ nodes, existingNodes }: Placements, faults: readonly Fault[]): Map<string, Fault> {
  const podsOn = new Map([...nodes, ...existingNodes].map(({ name, pods }) => [name, pods]));
  const podsOf = ({ pod, node = "" }: Fault): readonly string[] =>
    pod === undefined ? (podsOn.get(node) ?? []) : [pod];
  return new Map(faults.flatMap((fault) => podsOf(fault).map((id) => [id, fault] as const)));
}
