import { HOSTNAME } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { AffinityTerm, HostPort, PodShape, Spread } from "../../model/pod.js";
import type { Reach, Reaches } from "./reach.js";
import {
  type Avoid,
  type Balance,
  type Cap,
  type Demands,
  type Join,
  PER_NODE,
  type Preference,
  type Rule,
  type Tally,
} from "./rule.js";
import type { ShapeIndex } from "./shape-index.js";

/** Kubernetes weighs a preferred term from 1 to 100, and gives none to these two. */
const SPREAD_WEIGHT = 50;
const TAINT_WEIGHT = 101;

interface Entry {
  reach: Reach;
  readonly rules: Set<Rule>;
  readonly preferences: Preference[];
  readonly tallies: Tally[];
}

/** One anti-affinity term or spread, and the shapes that carry it. */
interface Carried<T> {
  readonly term: T;
  readonly weight?: number;
  readonly pending: Set<PodShape>;
  readonly residents: Set<PodShape>;
}

/** Turns the rules of all pending pods, and the anti-affinity of those around them, into conditions on tallies. */
export class RuleBook {
  /** The topology keys in use, but for the hostname. */
  readonly axes: string[] = [];
  readonly tallies: Tally[] = [];
  readonly rules: Rule[] = [];
  private readonly entries = new Map<PodShape, Entry>();
  private readonly talliesByKey = new Map<string, Tally>();
  private readonly rulesByKey = new Map<string, Rule>();

  constructor(
    private readonly reaches: Reaches,
    private readonly pending: ShapeIndex,
    private readonly residents: ShapeIndex,
    private readonly daemons: readonly PodShape[],
    private readonly prefers: boolean,
  ) {
    for (const shape of pending.shapes) {
      let reach = reaches.both(reaches.wantedBy(shape), reaches.toleratedBy(shape));
      for (const terms of shape.volumeTopology) reach = reaches.both(reach, reaches.matching(terms));
      this.entries.set(shape, { reach, rules: new Set(), preferences: [], tallies: [] });
    }
    for (const shape of pending.shapes) {
      this.addRequired(shape);
      if (prefers) this.addPreferred(shape);
    }
    this.addAntiAffinity();
    this.guardHostSpreads();
  }

  /** A pending shape's demands, its preferences, and the tallies that count it. */
  of(shape: PodShape): Readonly<Entry> {
    return this.entries.get(shape)!;
  }

  private addRequired(shape: PodShape): void {
    for (const port of shape.hostPorts) this.demand(shape, this.portFree(port));
    if (shape.affinity.length > 0) this.demand(shape, this.joining(shape, shape.affinity));
    for (const spread of shape.spreads) this.demand(shape, this.spreading(shape, spread, true));
  }

  private addPreferred(shape: PodShape): void {
    const { nodeAffinity, affinity, spreads } = shape.preferences;
    const welcoming = this.reaches.welcoming(shape);
    if (welcoming !== this.reaches.everywhere) this.demand(shape, { reach: welcoming, rules: [] }, TAINT_WEIGHT);
    for (const { term, weight } of nodeAffinity)
      this.demand(shape, { reach: this.reaches.matching([term]), rules: [] }, weight);
    for (const { term, weight } of affinity) this.demand(shape, this.joining(shape, [term]), weight);
    for (const spread of spreads) this.demand(shape, this.spreading(shape, spread, false), SPREAD_WEIGHT);
  }

  /** With a weight it is a preference. */
  private demand(shape: PodShape, { reach, rules }: Demands, weight?: number): void {
    const entry = this.entries.get(shape)!;
    if (weight !== undefined) {
      entry.preferences.push({ reach, rules, weight });
      return;
    }
    entry.reach = this.reaches.both(entry.reach, reach);
    for (const rule of rules) entry.rules.add(rule);
  }

  private portFree(port: HostPort): Demands {
    const clashes = (other: HostPort): boolean =>
      other.port === port.port &&
      other.protocol === port.protocol &&
      (other.ip === port.ip || other.ip === "0.0.0.0" || port.ip === "0.0.0.0");
    const tally = this.counting(JSON.stringify(port), HOSTNAME, ({ shapes }) =>
      shapes.filter(({ hostPorts }) => hostPorts.some(clashes)),
    );
    return { reach: this.reaches.everywhere, rules: [this.rule({ kind: "cap", tally, limit: 1 })] };
  }

  /** kube-scheduler counts only the pods that match all of a pod's terms at once. */
  private joining(shape: PodShape, terms: readonly AffinityTerm[]): Demands {
    const matchingAll = (all: readonly AffinityTerm[], key: string): Tally =>
      this.counting(`join ${JSON.stringify(all)}`, key, (index) =>
        index.select(all[0]!).filter((other) => all.every((term) => index.selects(term, other))),
      );
    const together = terms.map(({ topologyKey }) => matchingAll(terms, topologyKey));
    const each = together[0]!.pending.has(shape)
      ? terms.map((term) => matchingAll([term], term.topologyKey))
      : undefined;
    // A DaemonSet pod may come up on any new node before the founder is bound.
    const founds = each?.some(({ residents }) => this.daemons.some((daemon) => residents.has(daemon)))
      ? undefined
      : each;
    return {
      reach: this.labelledAll(terms),
      rules: together.map((tally) => this.rule({ kind: "join", tally, founds })),
    };
  }

  private spreading(shape: PodShape, spread: Spread, required: boolean): Demands {
    const { reaches } = this;
    const { topologyKey, selector, maxSkew, minDomains } = spread;
    const query = { selector, namespaces: [shape.namespace] };
    const name = `spread ${JSON.stringify(query)}`;
    const tallyOn = (eligible: Reach): Tally =>
      this.counting(`${name} ${eligible.id}`, topologyKey, (index) => index.select(query), eligible);
    if (topologyKey === HOSTNAME) {
      const cap = this.rule({ kind: "cap", tally: tallyOn(reaches.everywhere), limit: maxSkew });
      return { reach: reaches.everywhere, rules: [cap] };
    }
    const tolerated = reaches.toleratedBy(shape);
    const reach = reaches.labelled(topologyKey);
    let eligible = reaches.both(reach, spread.honorsNodeAffinity ? reaches.wantedBy(shape) : reach);
    if (spread.honorsTaints) eligible = reaches.both(eligible, tolerated);
    const text = required ? shape.namespace + JSON.stringify(spread) : "";
    // kube-scheduler also passes over nodes that lack the key of another constraint. The spread holds either way.
    const views = new Set([eligible, reaches.both(eligible, required ? this.labelledAll(shape.spreads) : reach)]);
    const rules = [...views].map((view) => {
      const offered = reaches.both(view, tolerated);
      return this.rule({ kind: "balance", tally: tallyOn(view), maxSkew, minDomains, offered, text });
    });
    return { reach, rules };
  }

  private labelledAll(terms: readonly { readonly topologyKey: string }[]): Reach {
    const { reaches } = this;
    return terms
      .filter(({ topologyKey }) => topologyKey !== HOSTNAME)
      .reduce((reach, { topologyKey }) => reaches.both(reach, reaches.labelled(topologyKey)), reaches.everywhere);
  }

  private addAntiAffinity(): void {
    const terms = new Map<string, Carried<AffinityTerm>>();
    const carried = (term: AffinityTerm, weight?: number): Carried<AffinityTerm> =>
      memo(terms, `${weight} ${JSON.stringify(term)}`, () => ({
        term,
        weight,
        pending: new Set(),
        residents: new Set(),
      }));
    for (const shape of this.pending.shapes) {
      for (const term of shape.antiAffinity) carried(term).pending.add(shape);
      if (!this.prefers) continue;
      for (const { term, weight } of shape.preferences.antiAffinity) carried(term, weight).pending.add(shape);
    }
    for (const shape of this.residents.shapes) {
      for (const term of shape.antiAffinity)
        if (this.pending.select(term).length > 0) carried(term).residents.add(shape);
    }
    for (const term of terms.values()) this.repel(term);
  }

  /** Anti-affinity works both ways: carriers avoid the pods that they select, and those avoid the carriers. */
  private repel({ term, weight, pending, residents }: Carried<AffinityTerm>): void {
    const avoid = (shapes: Iterable<PodShape>, tally: Tally): void => {
      for (const shape of shapes) {
        const limit = tally.pending.has(shape) ? 1 : 0;
        const rule = this.rule(tally.axis === PER_NODE ? { kind: "cap", tally, limit } : { kind: "avoid", tally });
        this.demand(shape, { reach: this.reaches.everywhere, rules: [rule] }, weight);
      }
    };
    const selected = this.pending.select(term);
    const around = pending.size > 0 ? this.residents.select(term) : [];
    if (selected.length === pending.size && selected.every((shape) => pending.has(shape))) {
      avoid(pending, this.tally(term.topologyKey, pending, [...around, ...residents]));
      return;
    }
    if (pending.size > 0) avoid(pending, this.tally(term.topologyKey, selected, around));
    if (selected.length > 0) avoid(selected, this.tally(term.topologyKey, pending, residents));
  }

  /** Keeps pods that a hostname spread counts from overfilling a node of its carriers, so that order never matters. */
  private guardHostSpreads(): void {
    const carriers = new Map<Rule & Cap, Set<PodShape>>();
    for (const [shape, { rules }] of this.entries) {
      for (const rule of rules)
        if (rule.kind === "cap" && rule.tally.eligible) memo(carriers, rule, () => new Set()).add(shape);
    }
    for (const [{ tally, limit }, shapes] of carriers) {
      const others = [...tally.pending].filter((shape) => !shapes.has(shape));
      if (others.length === 0) continue;
      const rule = this.rule({ kind: "cap", tally, limit, guard: this.tally(HOSTNAME, shapes, []) });
      for (const shape of others) this.entries.get(shape)!.rules.add(rule);
    }
  }

  private counting(name: string, key: string, select: (index: ShapeIndex) => PodShape[], eligible?: Reach): Tally {
    return memo(this.talliesByKey, `${key} ${name}`, () =>
      this.tally(key, select(this.pending), select(this.residents), eligible),
    );
  }

  private tally(key: string, pending: Iterable<PodShape>, residents: Iterable<PodShape>, eligible?: Reach): Tally {
    if (key !== HOSTNAME && !this.axes.includes(key)) this.axes.push(key);
    const axis = key === HOSTNAME ? PER_NODE : this.axes.indexOf(key);
    const tally = { id: this.tallies.length, axis, pending: new Set(pending), residents: new Set(residents), eligible };
    this.tallies.push(tally);
    for (const shape of tally.pending) this.entries.get(shape)!.tallies.push(tally);
    return tally;
  }

  private rule(rule: Cap | Avoid | Join | Balance): Rule {
    return memo(this.rulesByKey, `${rule.kind} ${rule.tally.id} ${detailOf(rule)}`, () => {
      const made = { ...rule, id: this.rules.length };
      this.rules.push(made);
      return made;
    });
  }
}

function detailOf(rule: Cap | Avoid | Join | Balance): string {
  switch (rule.kind) {
    case "cap":
      return `${rule.limit} ${rule.guard?.id}`;
    case "avoid":
      return "";
    case "join":
      return `${rule.founds?.map(({ id }) => id)}`;
    case "balance":
      return `${rule.maxSkew} ${rule.minDomains} ${rule.offered.id} ${rule.text}`;
  }
}
