import { HOSTNAME } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { PodShape } from "../../model/pod.js";
import {
  type AvoidConstraint,
  type BalanceConstraint,
  type CapConstraint,
  type Constraint,
  type Demands,
  type JoinConstraint,
  PER_NODE,
  type PodCounter,
  type Preference,
} from "./constraint.js";
import type { Eligibility, EligibleNodes } from "./eligibility.js";
import type { ShapeIndex } from "./shape-index.js";

/** How one scheduling rule becomes sets of eligible nodes and constraints on counters. Later phases see only those. */
export interface SolverRule {
  required?(shape: PodShape, set: ConstraintSet): Demands[];
  preferred?(shape: PodShape, set: ConstraintSet): Preference[];
  /** For what depends on several shapes. It runs after the other two, and calls `set.demand`. */
  acrossShapes?(set: ConstraintSet): void;
  /** Pending shapes that it counts together across nodes, though no term of theirs says so. They are solved together. */
  readonly ties?: readonly (readonly PodShape[])[];
}

interface ShapeConstraints {
  eligible: EligibleNodes;
  readonly rules: Set<Constraint>;
  readonly preferences: Preference[];
  readonly counters: PodCounter[];
}

/** What the scheduling rules demand of each pending shape, with the counters and constraints that they made for it. */
export class ConstraintSet {
  /** The topology keys in use, but for the hostname. */
  readonly axes: string[] = [];
  readonly counters: PodCounter[] = [];
  readonly rules: Constraint[] = [];
  private readonly entries = new Map<PodShape, ShapeConstraints>();
  private readonly countersByKey = new Map<string, PodCounter>();
  private readonly rulesByKey = new Map<string, Constraint>();

  constructor(
    registry: readonly SolverRule[],
    readonly eligibility: Eligibility,
    readonly pending: ShapeIndex,
    /** The shapes of running and DaemonSet pods. */
    readonly residents: ShapeIndex,
    readonly daemons: readonly PodShape[],
    /** Whether pods' preferences count. */
    readonly prefers: boolean,
  ) {
    for (const shape of pending.shapes)
      this.entries.set(shape, { eligible: eligibility.everywhere, rules: new Set(), preferences: [], counters: [] });
    for (const shape of pending.shapes) {
      for (const rule of registry)
        for (const demands of rule.required?.(shape, this) ?? []) this.demand(shape, demands);
      if (prefers)
        for (const rule of registry) this.of(shape).preferences.push(...(rule.preferred?.(shape, this) ?? []));
    }
    for (const rule of registry) rule.acrossShapes?.(this);
  }

  /** A pending shape's demands, its preferences, and the counters that count it. */
  of(shape: PodShape): Readonly<ShapeConstraints> {
    return this.entries.get(shape)!;
  }

  /** Adds to what a pending shape demands, or with a `weight` to what it prefers. */
  demand(shape: PodShape, { eligible, rules }: Demands, weight?: number): void {
    const entry = this.entries.get(shape)!;
    if (weight !== undefined) {
      entry.preferences.push({ eligible, rules, weight });
      return;
    }
    entry.eligible = this.eligibility.both(entry.eligible, eligible);
    for (const rule of rules) entry.rules.add(rule);
  }

  /** The counter with this name and topology key, made on first use from the shapes that `select` picks. */
  counting(
    name: string,
    key: string,
    select: (index: ShapeIndex) => PodShape[],
    countedOn?: EligibleNodes,
  ): PodCounter {
    return memo(this.countersByKey, `${key} ${name}`, () =>
      this.counter(key, select(this.pending), select(this.residents), countedOn),
    );
  }

  counter(
    key: string,
    pending: Iterable<PodShape>,
    residents: Iterable<PodShape>,
    countedOn?: EligibleNodes,
  ): PodCounter {
    if (key !== HOSTNAME && !this.axes.includes(key)) this.axes.push(key);
    const axis = key === HOSTNAME ? PER_NODE : this.axes.indexOf(key);
    const counter = {
      id: this.counters.length,
      axis,
      pending: new Set(pending),
      residents: new Set(residents),
      countedOn,
    };
    this.counters.push(counter);
    for (const shape of counter.pending) this.entries.get(shape)!.counters.push(counter);
    return counter;
  }

  /** Equal constraints are one object. */
  rule(rule: CapConstraint | AvoidConstraint | JoinConstraint | BalanceConstraint): Constraint {
    return memo(this.rulesByKey, `${rule.kind} ${rule.counter.id} ${detailOf(rule)}`, () => {
      const made = { id: this.rules.length, ...rule };
      this.rules.push(made);
      return made;
    });
  }
}

function detailOf(rule: CapConstraint | AvoidConstraint | JoinConstraint | BalanceConstraint): string {
  switch (rule.kind) {
    case "cap":
      return `${rule.limit} ${rule.guard?.id}`;
    case "avoid":
      return "";
    case "join":
      return `${rule.bootstrapsIfZero?.map(({ id }) => id)}`;
    case "balance":
      return `${rule.maxSkew} ${rule.minDomains} ${rule.offered.id} ${rule.text}`;
  }
}
