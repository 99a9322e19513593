import { groupBy } from "../../model/group-by.js";
import { HOSTNAME, ZONE } from "../../model/labels.js";
import type { PlanSettings } from "../../model/plan.js";
import { ownerKeyOf, type Pod, type PodShape, type SpreadLimits } from "../../model/pod.js";
import { pendingPods, withPodsReplaced } from "../../model/pods-by-node.js";
import { isReplica, ReplicaSpread, spreadLimitsOf, UNLIMITED, wantsSpread } from "../../model/replica-spread.js";
import { runningPods } from "../../model/running-pods.js";
import type { Snapshot } from "../../model/snapshot.js";
import type { BalanceConstraint, CapConstraint } from "../problem/constraint.js";
import type { ConstraintSet, SolverRule } from "../problem/constraint-set.js";

/** Under 1, the least weight that a pod's own preference can have. */
const WEIGHTS = { node: 0.5, zone: 0.25 };

/** The limits that a workload's pending replicas could break, and the shapes of its replicas. */
interface Goal extends SpreadLimits {
  readonly pending: readonly PodShape[];
  readonly running: readonly PodShape[];
}

export interface SpreadInput {
  /** No other pod in it has a shape of the replicas, since counters count shapes and two workloads may share one. */
  readonly snapshot: Snapshot;
  readonly rule: SolverRule;
  /** Whether the pods are being moved, and came with the limits to keep. */
  readonly isMove: boolean;
}

/** What to compile so as to spread the snapshot's pending replicas. Undefined if no placement could crowd any. */
export function spreadInputOf(snapshot: Snapshot, settings: PlanSettings): SpreadInput | undefined {
  const waiting = pendingPods(snapshot).filter(isReplica);
  if (waiting.length === 0 || (snapshot.pools.length > 0 && !snapshot.pools.some(wantsSpread))) return undefined;
  const isMove = waiting.some(({ spreadLimits }) => spreadLimits);
  const limited = waiting.filter(({ spreadLimits }) => spreadLimits !== UNLIMITED);
  if (limited.length === 0) return undefined;
  const spread = new ReplicaSpread(snapshot, settings);
  const countWith = shapeCounter(snapshot);
  const reshaped = new Map<Pod, Pod>();
  const goals: Goal[] = [];
  for (const [workload, pending] of groupBy(limited.filter(wantsSpread), ownerKeyOf)) {
    const running = spread.replicasOf(workload);
    const replicas = [...running, ...pending];
    const wanted = isMove ? pending[0]?.spreadLimits : spreadLimitsOf(replicas);
    if (!wanted) continue;
    const now = spread.crowding(running);
    const ifAtRisk = (key: keyof SpreadLimits): number =>
      now[key] + pending.length > wanted[key] ? wanted[key] : Infinity;
    const [perNode, perZone] = [ifAtRisk("perNode"), ifAtRisk("perZone")];
    if (perNode === Infinity && perZone === Infinity) continue;
    const shared = [...groupBy(replicas, shapeOf)].filter(([shape, own]) => own.length < countWith(shape));
    const copies = new Map(shared.map(([shape]) => [shape, { ...shape }]));
    for (const pod of shared.flatMap(([, own]) => own)) reshaped.set(pod, { ...pod, shape: copies.get(pod.shape)! });
    const shapesOf = (pods: readonly Pod[]): PodShape[] =>
      [...new Set(pods.map(shapeOf))].map((shape) => copies.get(shape) ?? shape);
    const placeable = shapesOf(pending).filter(({ unplaceable }) => unplaceable === undefined);
    goals.push({ perNode, perZone, pending: placeable, running: shapesOf(running) });
  }
  if (goals.length === 0) return undefined;
  const indexOf = new Map(goals.map(({ pending }, at) => [pending[0], at]));
  return {
    snapshot: reshaped.size > 0 ? withPodsReplaced(snapshot, reshaped) : snapshot,
    rule: {
      ties: goals.map(({ pending }) => pending),
      acrossShapes(set) {
        const own = set.pending.shapes.flatMap((shape) => indexOf.get(shape) ?? []);
        for (const at of own.sort((a, b) => a - b)) addGoal(set, goals[at]!);
      },
    },
    isMove,
  };
}

function shapeOf({ shape }: Pick<Pod, "shape">): PodShape {
  return shape;
}

/** Says how many of the snapshot's pods and DaemonSets have a shape. */
function shapeCounter(snapshot: Snapshot): (shape: PodShape) => number {
  const all = [
    runningPods(snapshot).byShape,
    groupBy(pendingPods(snapshot), shapeOf),
    groupBy(snapshot.daemonSets, shapeOf),
  ];
  return (shape) => all.reduce((total, byShape) => total + (byShape.get(shape)?.length ?? 0), 0);
}

function addGoal(set: ConstraintSet, { perNode, perZone, pending, running }: Goal): void {
  const { everywhere } = set.eligibility;
  const prefer = (spreads: "node" | "zone", constraint: CapConstraint | BalanceConstraint): void => {
    const preference = { eligible: everywhere, rules: [set.rule(constraint)], weight: WEIGHTS[spreads], spreads };
    for (const shape of pending) set.of(shape).preferences.push(preference);
  };
  if (perNode < Infinity)
    prefer("node", { kind: "cap", counter: set.counter(HOSTNAME, pending, running), limit: perNode });
  if (perZone === Infinity) return;
  // With fewer domains than `minDomains`, the skew is measured from 0, and so is a limit on each zone's count.
  const offered = set.eligibility.labelled(ZONE);
  const counter = set.counter(ZONE, pending, running, offered);
  prefer("zone", {
    kind: "balance",
    counter,
    maxSkew: perZone,
    minDomains: Infinity,
    offered,
    text: "",
    allowsUnlabelled: true,
  });
}
