import type { Budget } from "./budget.js";
import { isWithinRoom } from "./pack/packing.js";
import { firstTier } from "./place/fitting.js";
import { placeGreedily, type Tactics } from "./place/greedy.js";
import { Layout } from "./place/layout.js";
import { compareAims } from "./place/merit.js";
import { has } from "./problem/bits.js";
import type { PodClass } from "./problem/classes.js";
import type { Problem } from "./problem/problem.js";

/** With more pods than this, one order is about as good as another. */
const MAX_PODS_FOR_RESTARTS = 40;

/** Valid plans that meet the aims before price equally, and as well as any order of the pods that was tried. */
export function draftsOf(problem: Problem, budget: Budget): Layout[] {
  let drafts = [placeGreedily(new Layout(problem))];
  for (const tactics of otherTactics(drafts[0]!, budget)) {
    if (budget.stopped) break;
    const draft = placeGreedily(new Layout(problem), tactics);
    const order = compareAims(draft, drafts[0]!);
    if (order < 0) drafts = [draft];
    else if (order === 0 && tactics.random) drafts.push(draft);
  }
  return drafts;
}

function otherTactics(first: Layout, { zeal, random }: Budget): Tactics[] {
  const { problem } = first;
  const leavesOut = problem.classes.some((it) => first.unplaced[it.id]! > 0 && hasPlaceAlone(problem, it));
  const joins = problem.rules.some(({ kind }) => kind === "join");
  const isSmall = problem.classes.reduce((total, { pods }) => total + pods.length, 0) <= MAX_PODS_FOR_RESTARTS;
  // The packing can't move the pods of such rules between domains, or can only within narrow bounds.
  const choosesDomains = first.launched.length > 0 && problem.rules.some(({ kind }) => kind !== "cap");
  const restarts = isSmall && (leavesOut || choosesDomains) ? zeal.restarts : 0;
  return [
    ...(leavesOut && problem.classes.length > 1 ? [{ smallFirst: true }] : []),
    ...(leavesOut && joins ? [{ leadersOnNewNodes: true }] : []),
    ...Array.from({ length: restarts }, () => ({ random })),
  ];
}

/** Whether some node would suit one pod of the class, were there no others. */
function hasPlaceAlone(problem: Problem, { size, required: { reach } }: PodClass): boolean {
  return (
    firstTier(problem, { size, reaches: [reach] }) !== undefined ||
    problem.vacancies.some(({ node, room }) => has(reach.nodes, node) && isWithinRoom(size, room))
  );
}
