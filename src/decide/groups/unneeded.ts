/** Finds the nodes of groups that the cluster could do without, all at once. Their timers run while that stays so. */
import { refusal } from "../../check/filter.js";
import type { Host } from "../../check/host.js";
import { Layout } from "../../check/layout.js";
import { groupBy } from "../../model/group-by.js";
import { ZONE } from "../../model/labels.js";
import type { Blocker } from "../../model/move.js";
import { isReady } from "../../model/node.js";
import { type Pod, successorOf } from "../../model/pod.js";
import { amountOf, type Resources, subtract, sum } from "../../model/resources.js";
import type { Snapshot } from "../../model/snapshot.js";
import { PodBlockers } from "../disruption/blockers.js";
import { type Candidate, candidatesOf } from "../disruption/candidate.js";
import { blockerOf } from "../disruption/rules.js";
import { utilizationOf } from "./scale-down.js";

export interface SurveyInput {
  readonly snapshot: Snapshot;
  readonly now: number;
  /** The last answer. These are tried first, so that their timers run on. */
  readonly unneeded: readonly string[];
  /** The capacity that the whole cluster keeps. */
  readonly floors: Resources;
}

export interface Surveyed {
  /** In an order in which they can go. */
  readonly unneeded: readonly string[];
  /** Why each other running node of a group stays. */
  readonly blockers: ReadonlyMap<string, Blocker>;
  /** The nodes of `blockers` that stay only because their pods fit nowhere else. A cheaper node could replace them. */
  readonly replaceable: readonly string[];
}

const UNEVEN: Blocker = {
  rule: "zone balance",
  message: "its group's zones would be uneven, and AZRebalance would then end a node with no drain",
};

export function findUnneeded({ snapshot, now, unneeded: earlier, floors }: SurveyInput): Surveyed {
  const groupNodes = candidatesOf(snapshot).filter(({ node, pool }) => pool.group && node.phase !== "leaving");
  const situation = {
    reason: "Underutilized",
    now,
    podBlockers: new PodBlockers(snapshot, now),
    externalBlockers: [],
  } as const;
  const blockers = new Map<string, Blocker>();
  const free = groupNodes.filter((candidate) => {
    if (candidate.node.phase !== "running") return false;
    const blocker = blockerOf({ ...candidate, node: { ...candidate.node, kept: undefined } }, situation);
    if (blocker) blockers.set(candidate.node.name, blocker);
    return !blocker;
  });
  if (free.length === 0) return { unneeded: [], blockers, replaceable: [] };

  const order = inOrder(free, earlier);
  const trial = new RemovalSimulator(snapshot, groupNodes, order, floors);
  const unneeded: string[] = [];
  // Taking a node from one zone may free one in another.
  for (let left = order, found = -1; found < unneeded.length; ) {
    found = unneeded.length;
    left = left.filter((candidate) => {
      const { name } = candidate.node;
      const blocker = trial.remove(candidate);
      if (blocker) blockers.set(name, blocker);
      else if (unneeded.push(name)) blockers.delete(name);
      return blocker === UNEVEN;
    });
  }
  const replaceable = free.filter(
    ({ node, pool }) => pool.group?.consolidates && blockers.get(node.name)?.rule === "no place",
  );
  return { unneeded, blockers, replaceable: replaceable.map(({ node }) => node.name) };
}

function inOrder(candidates: readonly Candidate[], earlier: readonly string[]): Candidate[] {
  const turns = new Map(earlier.map((name, index) => [name, index / earlier.length]));
  // Empty nodes come before the others, and in each part those of the last answer keep their order.
  const rankOf = (candidate: Candidate): number => {
    const { node, pool, movable } = candidate;
    const share = pool.group ? Math.min(utilizationOf(candidate, pool.group.scaleDown), 1) : 0;
    return (movable.length > 0 ? 3 : 0) + (turns.get(node.name) ?? 1 + share);
  };
  const ranked = candidates.map((candidate) => ({ candidate, rank: rankOf(candidate) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ candidate }) => candidate);
}

/** The cluster as the removals so far leave it. */
class RemovalSimulator {
  private readonly layout: Layout;
  /** Nodes that stay come first, and then those that are least likely to go. */
  private readonly destinations: Set<Host>;
  private readonly filled = new Set<string>();
  private readonly sizes: Map<string, Candidate[]>;
  private capacity: Resources;

  constructor(
    snapshot: Snapshot,
    groupNodes: readonly Candidate[],
    order: readonly Candidate[],
    private readonly floors: Resources,
  ) {
    this.layout = new Layout(snapshot);
    const tried = new Set(order.map(({ node }) => node));
    const staying = snapshot.nodes.filter(({ phase }) => phase !== "leaving");
    const nodes = [...staying.filter((node) => !tried.has(node)), ...[...tried].reverse()];
    this.destinations = new Set(
      nodes.flatMap(({ name, phase }) => (phase === "running" && this.layout.hosts.get(name)) || []),
    );
    this.sizes = groupBy(groupNodes, ({ pool }) => pool.name);
    this.capacity = sum(staying.map(({ capacity }) => capacity));
  }

  remove(candidate: Candidate): Blocker | undefined {
    const { node, pool } = candidate;
    const blocker = this.sizeHold(candidate) ?? this.rehouse(candidate);
    if (blocker) return blocker;
    this.sizes.set(pool.name, this.sizes.get(pool.name)?.filter((other) => other !== candidate) ?? []);
    this.capacity = subtract(this.capacity, node.capacity);
    return undefined;
  }

  private sizeHold({ node, pool }: Candidate): Blocker | undefined {
    if (this.filled.has(node.name))
      return { rule: "destination", message: "it has room for the pods of unneeded nodes" };
    const own = this.sizes.get(pool.name) ?? [];
    if (own.length <= (pool.group?.minSize ?? 0))
      return { rule: "minimum", message: `group ${pool.name} is at its minimum` };
    const left = subtract(this.capacity, node.capacity);
    const short = Object.keys(this.floors).find(
      (name) => amountOf(node.capacity, name) > 0 && amountOf(left, name) < amountOf(this.floors, name),
    );
    if (short) return { rule: "floor", message: `the cluster would have less than its minimum of ${short}` };
    if (!pool.group?.evensZones || !isReady(node)) return undefined;
    const zones = groupBy(own, (other) => other.node.labels[ZONE]);
    const here = zones.get(node.labels[ZONE])?.length ?? 0;
    return [...zones.values()].some(({ length }) => length > here) ? UNEVEN : undefined;
  }

  private rehouse({ node, pods, movable }: Candidate): Blocker | undefined {
    const { layout, destinations } = this;
    const home = layout.hosts.get(node.name);
    if (!home) return undefined;
    for (const pod of pods) layout.unbind(pod, home);
    const moved = new Map<Pod, Host>();
    const homeless = movable.map(successorOf).find((pod) => {
      for (const host of destinations) {
        if (host === home || refusal(layout, pod, host)) continue;
        layout.bind(pod, host);
        moved.set(pod, host);
        return false;
      }
      return true;
    });
    if (homeless) {
      for (const [pod, host] of moved) layout.unbind(pod, host);
      for (const pod of pods) layout.bind(pod, home);
      return { rule: "no place", pod: homeless.id, message: `pod ${homeless.id} has no other place` };
    }
    for (const { name } of moved.values()) this.filled.add(name);
    destinations.delete(home);
    layout.removeNode(node.name);
    return undefined;
  }
}
