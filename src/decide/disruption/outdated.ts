/** Replaces drifted and expired nodes, one move for each, so that one that is stuck holds up no other. */
import { explainer, reasonOf } from "../../check/explain.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import type { Blocker, Move, MoveReason } from "../../model/move.js";
import type { PlannedNode } from "../../model/plan.js";
import { vacate, withLaunches } from "./apply.js";
import type { Candidate } from "./candidate.js";
import type { PassState } from "./pass-state.js";
import { namesOf, propose } from "./proposal.js";
import { type Cursor, roundRobin } from "./round-robin.js";
import { stage } from "./stage.js";
import { opened, staticLaunches } from "./static.js";

const WORK = 2000;

export function replaceOutdated(
  pass: PassState,
  candidates: readonly Candidate[],
  reason: MoveReason,
  from?: Cursor,
): Cursor | undefined {
  const since = ({ node }: Candidate): number =>
    (reason === "Drifted" ? node.claim?.drift?.since : node.claim?.expiresAt) ?? 0;
  const queue = candidates.toSorted((a, b) => Math.sign(a.evictions) - Math.sign(b.evictions) || since(a) - since(b));
  const hasTime = pass.allot(WORK * pass.workScale);
  return roundRobin(queue, from, (candidate) => {
    if (!pass.isOpen(candidate, reason)) return true;
    const staged = (candidate.pool.replicas === undefined ? replace : replaceStatic)(pass, candidate, reason);
    if ("steps" in staged) pass.adopt([staged]);
    else pass.keep(candidate, staged);
    return hasTime();
  });
}

function replace(pass: PassState, candidate: Candidate, reason: MoveReason): Move | Blocker {
  const { snapshot, settings } = pass;
  const terms = { pools: snapshot.pools, effort: settings.plan.effort };
  const staged = stage(pass, propose(pass, [candidate], terms), reason);
  if ("steps" in staged) return staged;
  const proposal = propose(pass, [candidate], { ...terms, relaxed: true });
  const displaced = candidate.movable.find(({ id }) => proposal.unplaced.includes(id));
  if (!displaced) return stage(pass, proposal, reason);
  const problem = vacate(snapshot, namesOf([candidate]), candidate.movable);
  const why = reasonOf(explainer(problem, { ...proposal, nodes: proposal.launches }, settings.plan)(displaced));
  return { rule: "no place", pod: displaced.id, message: `pod ${displaced.id} has no other place${why && `: ${why}`}` };
}

/**
 * Replaces a static pool's node one for one: by the pool's cheapest node if the pods then fit, or else by one of the
 * same type.
 */
function replaceStatic(pass: PassState, candidate: Candidate, reason: MoveReason): Move | Blocker {
  const { node, pool, movable } = candidate;
  const { snapshot, settings } = pass;
  const launches = (type?: string): PlannedNode[] => staticLaunches(snapshot, pool, 1, settings.plan, type);
  const pools = snapshot.pools.map((each) => (each === pool ? opened(pool) : each));
  let staged: Move | Blocker = { rule: "limit", message: `pool ${pool.name} can't launch a node to take its place` };
  for (const launch of [...launches(), ...launches(node.labels[INSTANCE_TYPE])]) {
    const problem = vacate(withLaunches(snapshot, [launch], "starting"), namesOf([candidate]), movable);
    const { existingNodes, unplaced } = pass.solve({ ...problem, pools: [] }, "fast");
    const pods = existingNodes.find(({ name }) => name === launch.name)?.pods ?? [];
    // The alternatives were not chosen for these pods.
    const replacement = pods.length === 0 ? launch : { ...launch, pods, alternatives: [] };
    const others = existingNodes.filter(({ name }) => name !== launch.name);
    const proposal = { removed: [candidate], launches: [replacement], existingNodes: others, unplaced };
    staged = stage(pass, proposal, reason, { ...snapshot, pools });
    if ("steps" in staged) break;
  }
  return staged;
}
