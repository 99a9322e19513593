import { groupBy } from "../../model/group-by.js";
import type { Move } from "../../model/move.js";
import type { Candidate } from "./candidate.js";
import type { Draft } from "./draft.js";
import { propose } from "./proposal.js";
import { type Turn, takeTurns } from "./rota.js";
import { stage } from "./stage.js";

const WORK = 500;

/** Removes empty nodes, the dearest first. One whose pods cost nothing to evict goes only if they fit elsewhere. */
export function removeEmpty(draft: Draft, candidates: readonly Candidate[], from?: Turn): Turn | undefined {
  const bare = candidates.filter((candidate) => candidate.movable.length === 0 && draft.isOpen(candidate, "Empty"));
  const dearest = bare.sort((a, b) => b.price - a.price);
  const allowed = [...groupBy(dearest, ({ pool }) => pool)].flatMap(([pool, nodes]) =>
    nodes.slice(0, draft.allowed(pool, "Empty")),
  );
  draft.adopt(allowed.map(removal));

  const hasTime = draft.allot(WORK);
  const lodged = candidates.filter(({ movable }) => movable.length > 0);
  return takeTurns(lodged, from, (candidate) => {
    if (!draft.isOpen(candidate, "Empty")) return true;
    const proposal = propose(draft, [candidate], { pools: [], effort: "fast" });
    const staged = stage(draft, proposal, "Empty");
    if ("steps" in staged) draft.adopt([staged]);
    else draft.keep(candidate, staged);
    return hasTime();
  });
}

function removal({ node, price }: Candidate): Move {
  const steps = [{ nodes: [node.name], placements: [] }];
  return { reason: "Empty", launches: [], steps, savingPerHour: price, evictions: 0 };
}
