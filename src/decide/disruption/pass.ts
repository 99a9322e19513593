/** One pass over a cluster: its voluntary moves, and why each other node stays. */
import { memo } from "../../model/memo.js";
import { type Blocker, type MoveReason, nodesOf } from "../../model/move.js";
import type { Pod } from "../../model/pod.js";
import { podsOn } from "../../model/pods-by-node.js";
import type { SolveHooks, Solver } from "../../model/solver.js";
import { type Candidate, candidatesOf, isEmpty, onlyShrinks } from "./candidate.js";
import { consolidate } from "./consolidation/consolidate.js";
import { removeEmpty } from "./empty.js";
import { expiryOf } from "./expiry.js";
import type { Decision, DisruptionInput, ExternalBlocker } from "./input.js";
import { replaceOutdated } from "./outdated.js";
import { PassState } from "./pass-state.js";
import type { Cursor } from "./round-robin.js";
import { blockerOf } from "./rules.js";

interface Method {
  readonly reason: MoveReason;
  concerns(candidate: Candidate, now: number): boolean;
  search(pass: PassState, candidates: readonly Candidate[], from?: Cursor): Cursor | undefined;
}

/** In the order that they draw on the budgets. */
const METHODS: readonly Method[] = [
  { reason: "Empty", concerns: (each) => isEmpty(each) && each.pool.replicas === undefined, search: removeEmpty },
  {
    reason: "Drifted",
    concerns: ({ node }) => node.claim?.drift !== undefined,
    search: (pass, candidates, from) => replaceOutdated(pass, candidates, "Drifted", from),
  },
  {
    reason: "Expired",
    concerns: (candidate, now) => gracefulExpiry(candidate) <= now,
    search: (pass, candidates, from) => replaceOutdated(pass, candidates, "Expired", from),
  },
  {
    reason: "Underutilized",
    // A node that holds only headroom may still be replaced by a cheaper one.
    concerns: (each) =>
      !isEmpty(each) || (each.evictions === 0 && each.movable.length > 0) || each.pool.replicas !== undefined,
    search: consolidate,
  },
];

/** The same input gives the same decision, unless `hooks` cut the pass short. It then keeps the moves that it has. */
export function decideDisruption(solve: Solver, input: DisruptionInput, hooks?: SolveHooks): Decision {
  const { now } = input;
  const externalBlockersOn = byNode([...(input.externalBlockers ?? []), justMoved(input)]);
  const pass = new PassState(solve, input, hooks);
  const { podBlockers } = pass;
  const running = candidatesOf(pass.before).filter(({ node }) => node.phase === "running");
  const eligible: Partial<Record<MoveReason, string[]>> = {};
  const cursors: Partial<Record<MoveReason, Cursor>> = {};
  let wakeAt = [...pass.budgets.values()].reduce((first, { changesAt }) => Math.min(first, changesAt), Infinity);
  for (const at of running.map(gracefulExpiry)) if (at > now) wakeAt = Math.min(wakeAt, at);

  for (const { reason, concerns, search } of METHODS) {
    const free = running.filter((candidate) => {
      if (!concerns(candidate, now)) return false;
      const externalBlockers = externalBlockersOn(candidate.node.name);
      const blocker = blockerOf(candidate, { reason, now, podBlockers, externalBlockers });
      if (blocker) pass.keep(candidate, blocker);
      wakeAt = Math.min(wakeAt, blocker?.until ?? Infinity);
      return !blocker;
    });
    eligible[reason] = free.map(({ node }) => node.name);
    const turn = search(pass, free, input.cursors?.[reason]);
    if (turn) cursors[reason] = turn;
    for (const candidate of free) pass.keep(candidate, leftOver(pass, candidate, reason));
  }
  for (const name of pass.moves.flatMap(nodesOf)) pass.blockers.delete(name);
  const finished = Object.keys(cursors).length === 0;
  const placedHeadroom = pass.placedHeadroom.map(({ id }) => id);
  return { moves: pass.moves, blockers: pass.blockers, eligible, placedHeadroom, cursors, finished, wakeAt };
}

/** Gives the blockers that name a node or match all nodes, in their order. */
function byNode(blockers: readonly ExternalBlocker[]): (name: string) => readonly ExternalBlocker[] {
  const general: ExternalBlocker[] = [];
  const named = new Map<string, ExternalBlocker[]>();
  for (const blocker of blockers) {
    const lists = blocker.nodes?.map((name) => memo(named, name, () => [...general])) ?? [general, ...named.values()];
    for (const list of lists) list.push(blocker);
  }
  return (name) => named.get(name) ?? general;
}

/** No pod is moved twice for one change of the workload. */
function justMoved({ snapshot, now, quietMs = Infinity, moved = new Map() }: DisruptionInput): ExternalBlocker {
  const shrinking = new Set(snapshot.pools.filter(onlyShrinks).map(({ name }) => name));
  const isJustMoved = ({ id }: Pod): boolean => (moved.get(id) ?? -Infinity) > now - quietMs;
  const nodes = (moved.size > 0 ? snapshot.nodes : []).flatMap(({ name, pool = "" }) =>
    !shrinking.has(pool) && podsOn(snapshot, name).some(isJustMoved) ? name : [],
  );
  const message = "pods were moved to it within the last hour, and the workload has not changed since";
  return { nodes, reasons: ["Underutilized"], blocker: { rule: "just moved", message } };
}

function gracefulExpiry({ node, pool }: Candidate): number {
  return expiryOf(node, pool).replaceAt;
}

/** Why a node stays that no rule keeps, and that its search gave no reason for. */
function leftOver(pass: PassState, { node, pool }: Candidate, reason: MoveReason): Blocker {
  const problem = pass.budgets.get(pool.name)?.problem;
  if (problem !== undefined) return { rule: "budget", message: `in pool ${pool.name}, ${problem}` };
  if (pass.isTouched(node.name)) return { rule: "destination", message: "pods are on their way to it" };
  if (pass.allowed(pool, reason) === 0) {
    return { rule: "budget", message: `the budgets of pool ${pool.name} allow no more disruption now (${reason})` };
  }
  if (reason !== "Underutilized") return { rule: "turn", message: `it is waiting for its turn (${reason})` };
  return { rule: "saving", message: "no cheaper place for its pods saves enough to be worth evicting them" };
}
