import { groupBy } from "../../model/group-by.js";
import type { Move } from "../../model/move.js";
import type { Candidate } from "./candidate.js";
import type { PassState } from "./pass-state.js";
import { propose } from "./proposal.js";
import { type Cursor, roundRobin } from "./round-robin.js";
import { stage } from "./stage.js";

const WORK = 500;

/** Removes empty nodes, the dearest first. One whose pods cost nothing to evict goes only if they fit elsewhere. */
export function removeEmpty(pass: PassState, candidates: readonly Candidate[], from?: Cursor): Cursor | undefined {
  const bare = candidates.filter((candidate) => candidate.movable.length === 0 && pass.isOpen(candidate, "Empty"));
  const dearest = bare.sort((a, b) => b.price - a.price);
  const allowed = [...groupBy(dearest, ({ pool }) => pool)].flatMap(([pool, nodes]) =>
    nodes.slice(0, pass.allowed(pool, "Empty")),
  );
  pass.adopt(allowed.map(removal));

  const hasTime = pass.allot(WORK * pass.workScale);
  const lodged = candidates.filter(({ movable }) => movable.length > 0);
  return roundRobin(lodged, from, (candidate) => {
    if (!pass.isOpen(candidate, "Empty")) return true;
    const proposal = propose(pass, [candidate], { pools: [], effort: "fast" });
    const staged = stage(pass, proposal, "Empty");
    if ("steps" in staged) pass.adopt([staged]);
    else pass.keep(candidate, staged);
    return hasTime();
  });
}

function removal({ node, price }: Candidate): Move {
  const steps = [{ nodes: [node.name], placements: [] }];
  return { reason: "Empty", launches: [], steps, savingPerHour: price, evictions: 0 };
}
