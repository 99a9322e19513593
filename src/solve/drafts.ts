import { isWithinRoom } from "./pack/packing.js";
import { Assignment, compareAims } from "./place/assignment.js";
import { type GreedyOptions, placeGreedily } from "./place/greedy.js";
import { firstTier } from "./place/launch-choice.js";
import { has } from "./problem/bits.js";
import type { ClassVariant, PodClass } from "./problem/classes.js";
import { type Problem, podCountOf } from "./problem/problem.js";
import type { StepBudget } from "./step-budget.js";
import { watcherAmong } from "./translate/quotas.js";

/** With more pods than this, one order is about as good as another. */
const MAX_PODS_FOR_RESTARTS = 40;
/** So many steps of search are enough for one draft of so few pods. */
const AMPLE_STEPS = 2e5;

/** Greedy plans from several orders of the pods. Only those that best meet the aims before price are returned. */
export function draftsOf(problem: Problem, budget: StepBudget): Assignment[] {
  let drafts = [placeGreedily(new Assignment(problem))];
  for (const strategy of otherStrategies(drafts[0]!, budget)) {
    if (budget.stopped) break;
    const draft = placeGreedily(new Assignment(problem), strategy);
    const order = compareAims(draft, drafts[0]!);
    if (order < 0) drafts = [draft];
    else if (order === 0 && strategy.random) drafts.push(draft);
  }
  return drafts;
}

function otherStrategies(first: Assignment, budget: StepBudget): GreedyOptions[] {
  const { limits, random } = budget;
  const { problem } = first;
  const leavesOut = crowdsOut(first);
  const joins = problem.rules.some(({ kind }) => kind === "join");
  const pods = podCountOf(problem);
  const choosesDomains = first.launched.length > 0 && problem.rules.some(({ kind }) => kind !== "cap");
  // Drafts share the search's steps. Where the search can change domains itself, it needs those more.
  const isAmple = budget.searchSteps(pods) >= AMPLE_STEPS * limits.restarts;
  const isWorthwhile = leavesOut || (choosesDomains && (isAmple || joins || isEntangled(first)));
  const restarts = pods <= MAX_PODS_FOR_RESTARTS && isWorthwhile ? limits.restarts : 0;
  return [
    ...(leavesOut && problem.classes.length > 1 ? [{ smallFirst: true }] : []),
    ...(leavesOut && joins ? [{ leadersOnNewNodes: true }] : []),
    ...Array.from({ length: restarts }, () => ({ random })),
  ];
}

/** Whether the packing can't move some pod between domains, as it can one that only its own spread counts. */
function isEntangled({ launched }: Assignment): boolean {
  const variants = [...new Set(launched.flatMap(({ pods }) => [...pods.keys()]))];
  const watchedBy = watcherAmong(variants);
  const isStuck = (variant: ClassVariant): boolean => {
    const [counter, other] = watchedBy(variant);
    if (!counter) return false;
    const isOwn = variant.of.counters.includes(counter) && variant.rules.some((rule) => rule.counter === counter);
    return other !== undefined || !isOwn;
  };
  return variants.some(isStuck);
}

/** Whether the assignment leaves out a pod that some other plan might place. */
export function crowdsOut({ problem, unplaced }: Assignment): boolean {
  return problem.classes.some((it) => unplaced[it.id]! > 0 && hasPlaceAlone(problem, it));
}

/** Whether some node would suit one pod of the class, were there no others. */
export function hasPlaceAlone(problem: Problem, { size, required: { eligible } }: PodClass): boolean {
  return (
    firstTier(problem, { size, eligibleSets: [eligible] }) !== undefined ||
    problem.existingNodes.some(({ node, room }) => has(eligible.nodes, node) && isWithinRoom(size, room))
  );
}
