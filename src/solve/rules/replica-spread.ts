import { groupBy } from "../../model/group-by.js";
import { HOSTNAME, ZONE } from "../../model/labels.js";
import { memo } from "../../model/memo.js";
import type { PlanSettings } from "../../model/plan.js";
import { ownerKeyOf, type Pod, type PodShape, type SpreadLimits } from "../../model/pod.js";
import { pendingPods, withPodsReplaced } from "../../model/pods-by-node.js";
import { isReplica, ReplicaSpread, spreadLimitsOf, UNLIMITED, wantsSpread } from "../../model/replica-spread.js";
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
  /** The replicas have shapes of their own in it, since counters count shapes and two workloads may share one. */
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
    const copies = new Map<PodShape, PodShape>();
    for (const pod of replicas) reshaped.set(pod, { ...pod, shape: memo(copies, pod.shape, () => ({ ...pod.shape })) });
    const shapesOf = (pods: readonly Pod[]): PodShape[] => [...new Set(pods.map(({ shape }) => copies.get(shape)!))];
    const placeable = shapesOf(pending).filter(({ unplaceable }) => unplaceable === undefined);
    goals.push({ perNode, perZone, pending: placeable, running: shapesOf(running) });
  }
  if (goals.length === 0) return undefined;
  const indexOf = new Map(goals.map(({ pending }, at) => [pending[0], at]));
  return {
    snapshot: withPodsReplaced(snapshot, reshaped),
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
