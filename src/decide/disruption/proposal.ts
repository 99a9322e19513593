import { idOf } from "../../model/identity.js";
import type { Effort, Placement, PlannedNode } from "../../model/plan.js";
import type { Pod } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { markLeaving, vacate } from "./apply.js";
import { type Candidate, total } from "./candidate.js";
import type { PassState } from "./pass-state.js";

/** Where the pods of some nodes could go instead. */
export interface Proposal {
  readonly removed: readonly Candidate[];
  readonly launches: readonly PlannedNode[];
  readonly existingNodes: readonly Placement[];
  /** Pod ids. */
  readonly unplaced: readonly string[];
}

/** A proposal, or those of its nodes that share no new node with the rest. */
export type ProposalPart = Pick<Proposal, "removed" | "launches"> & Partial<Pick<Proposal, "existingNodes">>;

interface Terms {
  /** The pools that may launch nodes. */
  readonly pools: readonly Pool[];
  readonly effort: Effort;
  /** Leaves preferences to the solver, which gives them up where it must. */
  readonly relaxed?: boolean;
  /** The names of running nodes that are to take none of the pods. */
  readonly closed?: ReadonlySet<string>;
}

export function propose(
  pass: PassState,
  removed: readonly Candidate[],
  { pools, effort, relaxed, closed }: Terms,
): Proposal {
  const pods = movableOf(removed);
  if (pods.length === 0) return { removed, launches: [], existingNodes: [], unplaced: [] };
  const names = namesOf(removed);
  const key = JSON.stringify([[...names], pools.map(idOf), Boolean(relaxed), [...(closed ?? [])]]);
  const { nodes, existingNodes, unplaced } = pass.place(key, effort, () => {
    const problem = vacate(pass.snapshot, names, pass.harden(pods, relaxed));
    return { ...problem, nodes: closed?.size ? markLeaving(problem.nodes, closed) : problem.nodes, pools };
  });
  return { removed, launches: nodes, existingNodes, unplaced };
}

export function savingOf({ removed, launches }: ProposalPart): number {
  return total(removed, ({ price }) => price) - total(launches, ({ pricePerHour }) => pricePerHour);
}

export function movableOf(candidates: readonly Candidate[]): Pod[] {
  return candidates.flatMap(({ movable }) => movable);
}

export function namesOf(candidates: readonly Candidate[]): Set<string> {
  return new Set(candidates.map(({ node }) => node.name));
}
