import { memo } from "../../model/memo.js";
import type { Random } from "../../model/random.js";
import type { PodClass } from "../problem/classes.js";
import type { PodCounter } from "../problem/constraint.js";
import type { EligibleNodes } from "../problem/eligibility.js";
import type { Problem } from "../problem/problem.js";

export interface Ordering {
  /** Under a tight limit, more pods fit if the small ones go first. */
  readonly smallFirst?: boolean;
  /** Shuffles classes of equal priority. */
  readonly random?: Random;
}

/**
 * The order in which classes take their places: by priority, then those that others must join or balance against,
 * then those with the fewest places to go, then by size.
 */
export function classOrder(problem: Problem, { smallFirst, random }: Ordering = {}): PodClass[] {
  const { classes, dimensions } = problem;
  const totals = Array.from({ length: dimensions.count }, (_, at) =>
    classes.reduce((total, { size, pods }) => total + size[at]! * pods.length, 0),
  );
  const isScarce = dimensions.resources.map((resource, at) => problem.limits.leastOf(resource) < totals[at]!);
  const shareOf = (size: Float64Array, counts: (dimension: number) => boolean): number =>
    size.reduce((total, amount, at) => total + (amount > 0 && counts(at) ? amount / totals[at]! : 0), 0);
  const watched = new Set<PodCounter>();
  for (const { kind, counter } of problem.rules) if (kind === "join" || kind === "balance") watched.add(counter);
  const breadths = new Map<EligibleNodes, number>();
  const keys = classes.map((podClass) => {
    const { size, counters, required, preferences } = podClass;
    const own = [required, ...preferences].flatMap(({ rules }) => rules.map(({ counter }) => counter));
    const leads = counters.some((counter) => watched.has(counter) && !own.includes(counter));
    // A limit parts the pods by this order. Were other resources to count, one pool would get all that need most of them.
    const bulk = shareOf(size, (at) => isScarce[at]!) || shareOf(size, () => true);
    if (random) return [leads && random() < 0.8 ? 0 : 1, 0, random()];
    const breadth = memo(breadths, required.eligible, () => breadthOf(required.eligible));
    return smallFirst ? [leads ? 0 : 1, bulk, breadth] : [leads ? 0 : 1, breadth, -bulk];
  });
  return classes.toSorted((a, b) => {
    const [first, second] = [keys[a.id]!, keys[b.id]!];
    return b.priority - a.priority || first[0]! - second[0]! || first[1]! - second[1]! || first[2]! - second[2]!;
  });
}

function breadthOf({ options, nodes }: EligibleNodes): number {
  let count = 0;
  for (const bits of [options, nodes]) for (let word of bits) for (; word !== 0; word &= word - 1) count++;
  return count;
}
