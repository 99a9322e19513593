import { memo } from "../../model/memo.js";
import type { AffinityTerm, PodShape } from "../../model/pod.js";
import { PER_NODE, type PodCounter } from "../problem/constraint.js";
import type { ConstraintSet, SolverRule } from "../problem/constraint-set.js";

/** One anti-affinity term, and the shapes that carry it. */
interface CarriedTerm {
  readonly term: AffinityTerm;
  readonly weight?: number;
  readonly pending: Set<PodShape>;
  readonly residents: Set<PodShape>;
}

/** Running pods' terms bind pending pods too, so this rule looks at all shapes at once. */
export const podAntiAffinity: SolverRule = { acrossShapes: addAntiAffinity };

function addAntiAffinity(set: ConstraintSet): void {
  const terms = new Map<string, CarriedTerm>();
  const carried = (term: AffinityTerm, weight?: number): CarriedTerm =>
    memo(terms, `${weight} ${JSON.stringify(term)}`, () => ({
      term,
      weight,
      pending: new Set(),
      residents: new Set(),
    }));
  for (const shape of set.pending.shapes) {
    for (const term of shape.antiAffinity) carried(term).pending.add(shape);
    if (!set.prefers) continue;
    for (const { term, weight } of shape.preferences.antiAffinity) carried(term, weight).pending.add(shape);
  }
  const ofPending = [...terms.keys()];
  for (const shape of set.residents.shapes) {
    for (const term of shape.antiAffinity) if (set.pending.select(term).length > 0) carried(term).residents.add(shape);
  }
  // The shapes of running pods are in no set order, and a plan depends on the order of its counters.
  for (const key of [...ofPending, ...[...terms.keys()].slice(ofPending.length).sort()]) repel(set, terms.get(key)!);
}

/** Anti-affinity works both ways: carriers avoid the pods that they select, and those avoid the carriers. */
function repel(set: ConstraintSet, { term, weight, pending, residents }: CarriedTerm): void {
  const avoid = (shapes: Iterable<PodShape>, counter: PodCounter): void => {
    for (const shape of shapes) {
      const limit = counter.pending.has(shape) ? 1 : 0;
      const rule = set.rule(counter.axis === PER_NODE ? { kind: "cap", counter, limit } : { kind: "avoid", counter });
      set.demand(shape, { eligible: set.eligibility.everywhere, rules: [rule] }, weight);
    }
  };
  const selected = set.pending.select(term);
  const around = pending.size > 0 ? set.residents.select(term) : [];
  if (selected.length === pending.size && selected.every((shape) => pending.has(shape))) {
    avoid(pending, set.counter(term.topologyKey, pending, [...around, ...residents]));
    return;
  }
  if (pending.size > 0) avoid(pending, set.counter(term.topologyKey, selected, around));
  if (selected.length > 0) avoid(selected, set.counter(term.topologyKey, pending, residents));
}
