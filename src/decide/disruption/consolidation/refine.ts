import type { Candidate } from "../candidate.js";
import type { Draft } from "../draft.js";
import type { Appraisal, Appraiser } from "./appraiser.js";
import { withinReach } from "./neighbourhoods.js";

/** How many nodes of a set are tried outside it, and how many others inside. */
const BREADTH = 8;

/**
 * Improves a set one node at a time. A node that adds less than its own threshold is left out, which is what keeps a
 * move from swapping a node for its like and from evicting more than it must.
 */
export function refine(
  draft: Draft,
  appraiser: Appraiser,
  start: Appraisal,
  lane: readonly Candidate[],
  hasTime: () => boolean,
): Appraisal {
  if (start.gain < 0) return start;
  let best = start;
  const attempt = (set: readonly Candidate[]): void => {
    if (set.length === 0 || !hasTime()) return;
    const appraisal = appraiser.appraise(set, "fast");
    if (appraisal.gain > best.gain) best = appraisal;
  };
  const others = lane.filter((node) => !start.proposal.removed.includes(node) && draft.isOpen(node, "Underutilized"));
  for (const added of others.slice(0, BREADTH)) {
    const set = lane.filter((node) => node === added || best.proposal.removed.includes(node));
    if (withinReach(draft, set).length === set.length) attempt(set);
  }
  for (const spared of best.proposal.removed.slice(-BREADTH).reverse()) {
    attempt(best.proposal.removed.filter((node) => node !== spared));
  }
  const thorough = appraiser.appraise(best.proposal.removed, draft.settings.plan.effort);
  return thorough.gain > best.gain ? thorough : best;
}
