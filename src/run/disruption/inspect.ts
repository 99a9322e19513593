/** The cluster as a step finds it. */
import type { PodRecord } from "../../api/pod/record.js";
import { Blockers } from "../../decide/disruption/blockers.js";
import { type Candidate, candidateOf } from "../../decide/disruption/candidate.js";
import { budgetObjection, objectionTo } from "../../decide/disruption/confirm.js";
import { Derived } from "../../model/derived.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { Hold, MoveReason } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { Snapshot } from "../../model/snapshot.js";
import { DISRUPTED_TAINT } from "../../model/taint.js";
import type { Context } from "../context.js";
import { isDeleting } from "../source.js";
import type { Cluster } from "../state/cluster.js";
import { hasTaint } from "./marks.js";

const snapshots = new WeakMap<Cluster, Derived<Snapshot>>();

/** While a cache is behind or a pool is about to change, nothing is taken away. */
export function isKnown(cluster: Cluster): boolean {
  return cluster.problem === undefined && cluster.sources.every(({ ready }) => ready);
}

/** Moves that wait look often, and mostly at a cluster that has not changed. */
export function snapshotOf(cluster: Cluster): Snapshot {
  return memo(snapshots, cluster, () => new Derived()).get([cluster.revision], () => cluster.snapshot());
}

/** Some nodes of a move with their pods, tested against the rules and budgets as they now stand. */
export class Inspection {
  readonly candidates: readonly Candidate[];
  private readonly lost: string | undefined;
  private inspected?: Blockers;

  constructor(
    private readonly context: Context,
    private readonly names: readonly string[],
    private readonly reason: MoveReason,
    records: readonly PodRecord[] = names.flatMap((name) => context.cluster.podsOn(name)),
  ) {
    const { cluster } = context;
    const pools = cluster.pools();
    const all = records.map((record) => cluster.podOf(record));
    const pods = groupBy(all, ({ nodeName }) => nodeName);
    this.candidates = names.flatMap((name) => {
      const member = cluster.member(name);
      const node = member && cluster.describe(member);
      const pool = pools.find((each) => each.name === node?.pool);
      return node && pool ? [candidateOf(node, pool, pods.get(name) ?? [])] : [];
    });
    this.lost = names.find((name) => !this.candidates.some(({ node }) => node.name === name));
  }

  get blockers(): Blockers {
    const { cluster, clock } = this.context;
    this.inspected ??= new Blockers(snapshotOf(cluster), clock.now());
    return this.inspected;
  }

  ruleHold(): Hold | undefined {
    if (this.lost !== undefined) return { rule: "gone", message: `node ${this.lost} or its pool is gone` };
    return objectionTo(this.candidates, this.reason, this.blockers, this.context.clock.now());
  }

  budgetHold(): Hold | undefined {
    const { cluster, clock } = this.context;
    const counted = (node: Node): Node => {
      const member = node.phase === "leaving" && cluster.member(node.name);
      if (!member || isDeleting(member)) return node;
      const isAnothers = hasTaint(member, DISRUPTED_TAINT) && !this.names.includes(node.name);
      return isAnothers ? node : { ...node, phase: "running" };
    };
    return budgetObjection(this.candidates, snapshotOf(cluster).nodes.map(counted), this.reason, clock.now());
  }
}
