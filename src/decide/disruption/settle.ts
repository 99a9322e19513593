import { type Blocker, type Move, nodesOf } from "../../model/move.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { SolveHooks, Solver } from "../../model/solver.js";
import { findUnneeded } from "../groups/unneeded.js";
import { applyMove } from "./apply.js";
import type { Cursors, Decision, DisruptionInput, ExternalBlocker } from "./input.js";
import { decideDisruption } from "./pass.js";
import { startOver } from "./round-robin.js";

export interface Settlement {
  /** The moves of each pass that had any. Those of one pass run at the same time. */
  readonly rounds: readonly (readonly Move[])[];
  readonly snapshot: Snapshot;
  readonly blockers: ReadonlyMap<string, Blocker>;
  /** False if `hooks` stopped it first. */
  readonly atRest: boolean;
}

/**
 * A pass begins by looking at every pod. Over this many nodes it works for longer in proportion, so that a larger cluster
 * needs no more passes.
 */
const NODES_PER_PASS = 1000;

/**
 * An empty node that has waited for the budget is confirmed already, and a new consolidation is not. So the controller
 * removes such nodes first, and then consolidates with the budget that they have freed.
 */
const EMPTY_FIRST: ExternalBlocker = {
  reasons: ["Underutilized"],
  blocker: { rule: "turn", message: "it is waiting for empty nodes to go" },
};

/** Where the controller would bring a cluster that doesn't change: passes and their moves, until there are none. */
export function settle(solve: Solver, input: DisruptionInput, hooks?: SolveHooks): Settlement {
  const rounds: (readonly Move[])[] = [];
  let { snapshot } = input;
  const moved = new Map(input.moved);
  const workScale = Math.max(snapshot.nodes.length / NODES_PER_PASS, 1);
  for (let cursors: Cursors = {}, waits = false; ; ) {
    const externalBlockers = [...(input.externalBlockers ?? []), ...(waits ? [EMPTY_FIRST] : [])];
    const decision = decideDisruption(
      solve,
      { ...input, snapshot: withGroupBlockers(snapshot, input.now), externalBlockers, cursors, moved, workScale },
      hooks,
    );
    const { moves, blockers, finished } = decision;
    if (moves.length > 0) rounds.push(moves);
    const placements = moves.flatMap(({ steps }) => steps.flatMap((step) => step.placements));
    for (const id of placements.flatMap(({ pods }) => pods)) moved.set(id, input.now);
    snapshot = moves.reduce(applyMove, snapshot);
    cursors = moves.length > 0 ? startOver(decision.cursors) : decision.cursors;
    const stopped = hooks?.shouldStop?.() ?? false;
    if (stopped || (finished && moves.length === 0 && !waits)) return { rounds, snapshot, blockers, atRest: !stopped };
    waits = leavesEmptyNodes(decision);
  }
}

/** Whether it removes some of the empty nodes, but not all. */
function leavesEmptyNodes({ moves, eligible }: Decision): boolean {
  const removed = moves.filter(({ reason }) => reason === "Empty").flatMap(nodesOf);
  return removed.length > 0 && removed.length < (eligible.Empty?.length ?? 0);
}

/** The controller takes a group's node only once it is unneeded, which keeps the group's minimum and its zones even. */
function withGroupBlockers(snapshot: Snapshot, now: number): Snapshot {
  if (!snapshot.pools.some(({ group }) => group)) return snapshot;
  const { blockers, replaceable } = findUnneeded({ snapshot, now, unneeded: [], floors: {} });
  const free = new Set(replaceable);
  const nodes = snapshot.nodes.map((node) =>
    blockers.has(node.name) && !free.has(node.name) ? { ...node, kept: blockers.get(node.name) } : node,
  );
  return { ...snapshot, nodes };
}
