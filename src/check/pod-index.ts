import { groupBy } from "../model/group-by.js";
import type { Labels } from "../model/labels.js";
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
  /** The pods that were bound at the start. A cluster has many, and a check looks at few. */
  private readonly first: ReadonlyMap<PodShape, readonly Pod[]>;
  /** Those of `first` that have been unbound. */
  private readonly gone = new Set<Pod>();
  /** The pods that were bound later. It has every shape of `first` too. */
  private readonly later = new Map<PodShape, Map<Pod, Host>>();
  private readonly shapes = new LabelIndex<PodShape>();

  /** It starts with those of `pods` that are on one of `hosts`, which must not change. */
  constructor(
    private readonly namespaceLabels: (namespace: string) => Labels,
    pods: readonly Pod[],
    private readonly hosts: ReadonlyMap<string | undefined, Host>,
  ) {
    this.first = groupBy(pods, ({ shape }) => shape);
    for (const shape of this.first.keys()) this.laterOf(shape);
    for (const shape of this.first.keys())
      if (shape.antiAffinity.length > 0) this.eachBound(shape, (pod, host) => this.countTerms(pod, host, 1));
  }

  count(pod: Pod, host: Host, change: 1 | -1): void {
    this.countTerms(pod, host, change);
    for (const matching of this.selectionsOf(pod.shape)) countIn(matching, pod, host, change);
    const pods = this.laterOf(pod.shape);
    if (change > 0) pods.set(pod, host);
    else if (!pods.delete(pod)) this.gone.add(pod);
  }

  /** `rule` is the object that the queries come from. Equal queries share one result. */
  matching(rule: object, queries: readonly PodQuery[]): MatchingPods {
    return memo(this.byRule, rule, () => {
      const key = JSON.stringify(queries.map((query) => [query.selector, query.namespaces, query.namespaceSelector]));
      return memo(this.selections, key, () => this.found(queries));
    });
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

  private countTerms(pod: Pod, host: Host, change: 1 | -1): void {
    for (const term of pod.shape.antiAffinity) {
      memo(this.matching(term, [term]).antiAffinityOwners, term.topologyKey, () => new DomainCounts()).add(
        host,
        change,
      );
    }
  }

  private laterOf(shape: PodShape): Map<Pod, Host> {
    return memo(this.later, shape, () => {
      for (const [key, value] of Object.entries(shape.labels)) this.shapes.at(key, value).add(shape);
      return new Map();
    });
  }

  private eachBound(shape: PodShape, visit: (pod: Pod, host: Host) => void): void {
    for (const pod of this.first.get(shape) ?? []) {
      const host = this.hosts.get(pod.nodeName);
      if (host && !this.gone.has(pod)) visit(pod, host);
    }
    for (const [pod, host] of this.laterOf(shape)) visit(pod, host);
  }

  private found(queries: readonly PodQuery[]): MatchingPods {
    const matching = {
      queries,
      members: new DomainCounts(),
      staying: new DomainCounts(),
      antiAffinityOwners: new Map(),
    };
    const anchor = queries.flatMap(({ selector }) => selector).find(({ operator }) => operator === "In");
    if (anchor) for (const value of anchor.values) this.anchored.at(anchor.key, value).add(matching);
    else this.unanchored.push(matching);
    for (const shape of this.candidates(anchor)) {
      if (this.includes(matching, shape)) this.eachBound(shape, (pod, host) => countIn(matching, pod, host, 1));
    }
    return matching;
  }

  private candidates(anchor: Requirement | undefined): Iterable<PodShape> {
    return anchor
      ? new Set(anchor.values.flatMap((value) => [...this.shapes.find(anchor.key, value)]))
      : this.later.keys();
  }
}

function countIn(matching: MatchingPods, pod: Pod, host: Host, change: number): void {
  matching.members.add(host, change);
  if (pod.deletedAt === undefined) matching.staying.add(host, change);
}
