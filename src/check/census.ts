import type { Labels } from "../model/labels.js";
import { memo } from "../model/memo.js";
import type { AffinityTerm, Pod, PodShape } from "../model/pod.js";
import { matches, type Requirement } from "../model/requirement.js";
import type { Host } from "./host.js";
import { Tally } from "./tally.js";

export type PodQuery = Omit<AffinityTerm, "topologyKey">;

/** The bound pods that match all of some queries. */
export interface Population {
  readonly queries: readonly PodQuery[];
  readonly members: Tally;
  /** The members that are not terminating. */
  readonly staying: Tally;
  /** By topology key, the pods whose required anti-affinity keeps members away. */
  readonly repellers: Map<string, Tally>;
}

/** Sets of things by label, so that neither a new pod nor a new selector is compared with all the others. */
class LabelIndex<T> {
  private readonly byKey = new Map<string, Map<string, Set<T>>>();

  at(key: string, value: string): Set<T> {
    return memo(
      memo(this.byKey, key, () => new Map()),
      value,
      () => new Set(),
    );
  }

  find(key: string, value: string): Iterable<T> {
    return this.byKey.get(key)?.get(value) ?? [];
  }
}

/** Keeps count of the pods that each selector in use matches, as pods come and go. */
export class Census {
  private readonly populations = new Map<string, Population>();
  private readonly byRule = new WeakMap<object, Population>();
  private readonly anchored = new LabelIndex<Population>();
  private readonly unanchored: Population[] = [];
  private readonly joined = new Map<PodShape, { readonly among: number; readonly found: readonly Population[] }>();
  private readonly bound = new Map<PodShape, Map<Pod, Host>>();
  private readonly shapes = new LabelIndex<PodShape>();

  constructor(private readonly namespaceLabels: (namespace: string) => Labels) {}

  count(pod: Pod, host: Host, change: 1 | -1): void {
    for (const term of pod.shape.antiAffinity) {
      memo(this.population(term, [term]).repellers, term.topologyKey, () => new Tally()).add(host, change);
    }
    for (const population of this.populationsOf(pod.shape)) enrol(population, pod, host, change);
    const pods = memo(this.bound, pod.shape, () => {
      for (const [key, value] of Object.entries(pod.shape.labels)) this.shapes.at(key, value).add(pod.shape);
      return new Map();
    });
    if (change > 0) pods.set(pod, host);
    else pods.delete(pod);
  }

  /** `rule` is the object that the queries come from. Equal queries share one population. */
  population(rule: object, queries: readonly PodQuery[]): Population {
    return memo(this.byRule, rule, () => {
      const key = JSON.stringify(queries.map((query) => [query.selector, query.namespaces, query.namespaceSelector]));
      return memo(this.populations, key, () => this.found(queries));
    });
  }

  /** The populations that such a pod would join. */
  populationsOf(shape: PodShape): readonly Population[] {
    const last = this.joined.get(shape);
    if (last?.among === this.populations.size) return last.found;
    const found = this.unanchored.filter((population) => this.includes(population, shape));
    for (const key in shape.labels) {
      for (const population of this.anchored.find(key, shape.labels[key] ?? "")) {
        if (this.includes(population, shape)) found.push(population);
      }
    }
    this.joined.set(shape, { among: this.populations.size, found });
    return found;
  }

  includes({ queries }: Population, { namespace, labels }: PodShape): boolean {
    return queries.every(
      ({ selector, namespaces, namespaceSelector }) =>
        matches(selector, labels) &&
        (namespaces.includes(namespace) ||
          (!!namespaceSelector && matches(namespaceSelector, this.namespaceLabels(namespace)))),
    );
  }

  private found(queries: readonly PodQuery[]): Population {
    const population = { queries, members: new Tally(), staying: new Tally(), repellers: new Map() };
    const anchor = queries.flatMap(({ selector }) => selector).find(({ operator }) => operator === "In");
    if (anchor) for (const value of anchor.values) this.anchored.at(anchor.key, value).add(population);
    else this.unanchored.push(population);
    for (const shape of this.candidates(anchor)) {
      if (!this.includes(population, shape)) continue;
      for (const [pod, host] of this.bound.get(shape) ?? []) enrol(population, pod, host, 1);
    }
    return population;
  }

  private candidates(anchor: Requirement | undefined): Iterable<PodShape> {
    return anchor
      ? new Set(anchor.values.flatMap((value) => [...this.shapes.find(anchor.key, value)]))
      : this.bound.keys();
  }
}

function enrol(population: Population, pod: Pod, host: Host, change: number): void {
  population.members.add(host, change);
  if (pod.deletedAt === undefined) population.staying.add(host, change);
}
