import { type Labels, labelOf } from "../model/labels.js";
import { memo } from "../model/memo.js";
import type { Pod, PodQuery, PodShape } from "../model/pod.js";
import { matches, type Requirement } from "../model/requirement.js";
import type { Host } from "./host.js";
import { DomainCounts } from "./tally.js";

/** The bound pods that match all of some queries. */
export interface MatchingPods {
  readonly queries: readonly PodQuery[];
  readonly members: DomainCounts;
  /** The members that are not terminating. */
  readonly staying: DomainCounts;
  /** By topology key, the pods whose required anti-affinity keeps members away. */
  readonly antiAffinityOwners: Map<string, DomainCounts>;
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
export class PodIndex {
  private readonly selections = new Map<string, MatchingPods>();
  private readonly byRule = new WeakMap<object, MatchingPods>();
  private readonly anchored = new LabelIndex<MatchingPods>();
  private readonly unanchored: MatchingPods[] = [];
  private readonly joined = new Map<PodShape, { readonly among: number; readonly found: readonly MatchingPods[] }>();
  /** Those of `first` that have been unbound. */
  private readonly gone = new Set<Pod>();
  /** The pods that were bound later. */
  private readonly later = new Map<PodShape, Map<Pod, Host>>();
  /** The shapes of `first` and `later`, by the label keys that are `indexed`. */
  private readonly shapes = new LabelIndex<PodShape>();
  private readonly indexed = new Set<string>();
  /** The selections that nobody has looked at yet, each with the anti-affinity terms of `first` that select by it. */
  private readonly uncounted = new Map<MatchingPods, { readonly shape: PodShape; readonly topologyKey: string }[]>();

  /**
   * It starts with those of `first` that are on one of `hosts`, which must not change. A cluster has many pods and a check
   * looks at few, so a selection is counted when it is first asked for.
   */
  constructor(
    private readonly namespaceLabels: (namespace: string) => Labels,
    private readonly first: ReadonlyMap<PodShape, readonly Pod[]>,
    private readonly hosts: ReadonlyMap<string | undefined, Host>,
  ) {
    for (const shape of first.keys())
      for (const term of shape.antiAffinity)
        this.uncounted.get(this.selection(term, [term]))?.push({ shape, topologyKey: term.topologyKey });
  }

  count(pod: Pod, host: Host, change: 1 | -1): void {
    for (const term of pod.shape.antiAffinity)
      ownersOf(this.matching(term, [term]), term.topologyKey).add(host, change);
    for (const matching of this.selectionsOf(pod.shape)) countIn(matching, pod, host, change);
    const pods = memo(this.later, pod.shape, () => {
      for (const key of this.indexed) this.index(pod.shape, key);
      return new Map();
    });
    if (change > 0) pods.set(pod, host);
    else if (!pods.delete(pod)) this.gone.add(pod);
  }

  /** `rule` is the object that the queries come from. Equal queries share one result. */
  matching(rule: object, queries: readonly PodQuery[]): MatchingPods {
    return this.counted(this.selection(rule, queries));
  }

  /** The selections that would include a pod of this shape. */
  selectionsOf(shape: PodShape): readonly MatchingPods[] {
    const last = this.joined.get(shape);
    if (last?.among === this.selections.size) return last.found;
    const found = this.unanchored.filter((matching) => this.includes(matching, shape));
    for (const key in shape.labels) {
      for (const matching of this.anchored.find(key, shape.labels[key] ?? "")) {
        if (this.includes(matching, shape)) found.push(matching);
      }
    }
    for (const matching of found) this.counted(matching);
    this.joined.set(shape, { among: this.selections.size, found });
    return found;
  }

  includes({ queries }: MatchingPods, { namespace, labels }: PodShape): boolean {
    return queries.every(
      ({ selector, namespaces, namespaceSelector }) =>
        matches(selector, labels) &&
        (namespaces.includes(namespace) ||
          (!!namespaceSelector && matches(namespaceSelector, this.namespaceLabels(namespace)))),
    );
  }

  private eachBound(shape: PodShape, visit: (pod: Pod, host: Host) => void): void {
    for (const pod of this.first.get(shape) ?? []) {
      const host = this.hosts.get(pod.nodeName);
      if (host && !this.gone.has(pod)) visit(pod, host);
    }
    for (const [pod, host] of this.later.get(shape) ?? []) visit(pod, host);
  }

  private selection(rule: object, queries: readonly PodQuery[]): MatchingPods {
    return memo(this.byRule, rule, () => {
      const key = JSON.stringify(queries.map((query) => [query.selector, query.namespaces, query.namespaceSelector]));
      return memo(this.selections, key, () => this.opened(queries));
    });
  }

  private opened(queries: readonly PodQuery[]): MatchingPods {
    const matching = {
      queries,
      members: new DomainCounts(),
      staying: new DomainCounts(),
      antiAffinityOwners: new Map(),
    };
    const anchor = anchorOf(queries);
    if (anchor) for (const value of anchor.values) this.anchored.at(anchor.key, value).add(matching);
    else this.unanchored.push(matching);
    this.uncounted.set(matching, []);
    return matching;
  }

  private counted(matching: MatchingPods): MatchingPods {
    const terms = this.uncounted.get(matching);
    if (!terms) return matching;
    this.uncounted.delete(matching);
    for (const shape of this.candidates(anchorOf(matching.queries))) {
      if (this.includes(matching, shape)) this.eachBound(shape, (pod, host) => countIn(matching, pod, host, 1));
    }
    for (const { shape, topologyKey } of terms)
      this.eachBound(shape, (_, host) => ownersOf(matching, topologyKey).add(host, 1));
    return matching;
  }

  private candidates(anchor: Requirement | undefined): Set<PodShape> {
    if (!anchor) return new Set([...this.first.keys(), ...this.later.keys()]);
    const { key, values } = anchor;
    if (!this.indexed.has(key)) for (const shape of this.candidates(undefined)) this.index(shape, key);
    this.indexed.add(key);
    return new Set(values.flatMap((value) => [...this.shapes.find(key, value)]));
  }

  private index(shape: PodShape, key: string): void {
    const value = labelOf(shape.labels, key);
    if (value !== undefined) this.shapes.at(key, value).add(shape);
  }
}

function anchorOf(queries: readonly PodQuery[]): Requirement | undefined {
  return queries.flatMap(({ selector }) => selector).find(({ operator }) => operator === "In");
}

function ownersOf({ antiAffinityOwners }: MatchingPods, topologyKey: string): DomainCounts {
  return memo(antiAffinityOwners, topologyKey, () => new DomainCounts());
}

function countIn(matching: MatchingPods, pod: Pod, host: Host, change: number): void {
  matching.members.add(host, change);
  if (pod.deletedAt === undefined) matching.staying.add(host, change);
}
