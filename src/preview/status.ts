import type { Inventory } from "../api/inventory.js";
import { total } from "../decide/disruption/candidate.js";
import type { DisruptionInput } from "../decide/disruption/input.js";
import { decideDisruption } from "../decide/disruption/pass.js";
import { holdOf } from "../decide/explain/budget.js";
import { karpenterPoolFor } from "../decide/karpenter-pools.js";
import { makePlan } from "../decide/plan.js";
import { storyOf } from "../decide/savings/moves.js";
import { usageOf, workloadOf } from "../decide/savings/usage.js";
import { groupBy } from "../model/group-by.js";
import type { MoveReason } from "../model/move.js";
import { isReady } from "../model/node.js";
import { pendingPods, podsByNode } from "../model/pods-by-node.js";
import type { Pool } from "../model/pool.js";
import { sum } from "../model/resources.js";
import type { SolveHooks, Solver } from "../model/solver.js";
import type { ClusterStatus, MoveStatus, NodeStatus, PendingWorkload, PoolStatus } from "../model/status.js";
import { recordOf } from "../run/disruption/record.js";
import type { Holds } from "./holds.js";

interface StatusInput {
  readonly inventory: Inventory;
  /** With the blockers of `holds`. */
  readonly input: DisruptionInput;
  readonly holds: Holds;
  readonly hooks: SolveHooks;
}

const BUDGET_REASONS: readonly MoveReason[] = ["Empty", "Underutilized", "Drifted"];

/** It is worked out from the cluster's objects alone, by the controller's own code, so it needs no controller to answer. */
export function statusOf(solve: Solver, reading: StatusInput): ClusterStatus {
  const { input, holds, hooks } = reading;
  const { snapshot, now } = input;
  const pending = pendingOf(solve, reading);
  const pools = snapshot.pools.filter((pool) => !holds.karpenterPools.includes(pool));
  const {
    moves,
    blockers: found,
    finished,
  } = decideDisruption(solve, { ...input, snapshot: { ...snapshot, pools } }, hooks);
  const searchedAll = finished && !hooks.shouldStop?.();
  // A node that the search never reached is not known to have no saving.
  const blockers = new Map([...found].filter(([, { rule }]) => searchedAll || rule !== "saving"));
  const podsOn = podsByNode(snapshot);
  const nodes = groupBy(snapshot.nodes, ({ pool }) => pool);
  const nodesOf = ({ name }: Pool): NodeStatus[] =>
    (nodes.get(name) ?? []).map((node) => ({
      ...usageOf(node, podsOn.get(node.name) ?? []),
      phase: node.phase,
      ready: isReady(node),
      drift: node.claim?.drift?.reason,
      blocker: blockers.get(node.name),
    }));
  return {
    now,
    pause: holds.pause,
    pools: snapshot.pools.map((pool) => poolStatusOf(reading, pool, nodesOf(pool))),
    pending,
    moves: movesOf(reading),
    next: storyOf(snapshot, moves).moves,
    searchedAll,
  };
}

function poolStatusOf({ input, holds }: StatusInput, pool: Pool, nodes: readonly NodeStatus[]): PoolStatus {
  const isOurs = !holds.karpenterPools.includes(pool);
  const full = (isOurs ? BUDGET_REASONS : []).flatMap((reason) => {
    const hold = holdOf(pool, input.snapshot.nodes, reason, input.now);
    return hold ? [{ hold, reason }] : [];
  });
  const budgets = [...groupBy(full, ({ hold }) => JSON.stringify(hold)).values()].flatMap((same) =>
    same[0] ? [{ ...same[0].hold, reasons: same.map(({ reason }) => reason) }] : [],
  );
  const halts = holds.blockers.flatMap(({ pool: name, blocker, reasons = [] }) =>
    name === pool.name && blocker.rule === "halted" ? [{ ...blocker, reasons }] : [],
  );
  return {
    name: pool.name,
    servedBy: isOurs ? "Dovetail" : "Karpenter",
    nodes,
    pricePerHour: total(nodes, ({ pricePerHour = 0 }) => pricePerHour),
    allocatable: sum(nodes.map(({ allocatable }) => allocatable)),
    requested: sum(nodes.map(({ requested }) => requested)),
    holds: [...halts, ...budgets],
  };
}

function pendingOf(solve: Solver, { input: { snapshot, settings }, holds, hooks }: StatusInput): PendingWorkload[] {
  const waiting = pendingPods(snapshot);
  if (waiting.length === 0) return [];
  const fates = new Map<string, Pick<PendingWorkload, "state" | "reason">>();
  for (const pod of waiting) {
    const pool = karpenterPoolFor(holds.karpenterPools, pod);
    if (pool) fates.set(pod.id, { state: "karpenter", reason: `left to Karpenter's pool ${pool}` });
  }
  const ours = {
    ...snapshot,
    pools: snapshot.pools.filter((pool) => !holds.karpenterPools.includes(pool)),
    pods: snapshot.pods.filter(({ id }) => !fates.has(id)),
  };
  const plan = makePlan(solve, ours, { ...settings.plan, effort: "fast" }, hooks);
  const starting = new Set(snapshot.nodes.flatMap(({ name, phase }) => (phase === "starting" ? name : [])));
  for (const { name, pods } of plan.existingNodes) {
    const reason = starting.has(name) ? "waiting for a node that is starting" : "there is room on a running node";
    for (const id of pods) fates.set(id, { state: "fits", reason });
  }
  for (const { pool, pods } of plan.nodes)
    for (const id of pods) fates.set(id, { state: "launches", reason: `needs a new node of pool ${pool}` });
  for (const { pod, reason } of plan.unschedulable) fates.set(pod, { state: "unschedulable", reason });
  const rows = waiting.flatMap((pod) => {
    const fate = fates.get(pod.id);
    return fate ? [{ id: pod.id, workload: workloadOf(pod), ...fate }] : [];
  });
  return [...groupBy(rows, ({ workload, reason }) => `${workload} ${reason}`).values()]
    .flatMap((same) => same.slice(0, 1).map(({ id: _, ...row }) => ({ ...row, pods: same.map(({ id }) => id) })))
    .sort((a, b) => Number(b.state === "unschedulable") - Number(a.state === "unschedulable"));
}

function movesOf({ inventory, input }: StatusInput): MoveStatus[] {
  const byKey = new Map(input.snapshot.nodes.map((node) => [node.claim?.name ?? node.name, node]));
  const members = inventory.all("Node").flatMap((node) => {
    const { name, deletionTimestamp } = node.metadata;
    const record = recordOf({ name, key: name, node });
    return record ? [{ name, record, isDraining: deletionTimestamp !== undefined }] : [];
  });
  return [...groupBy(members, ({ record }) => record.id).values()].flatMap((own): MoveStatus[] => {
    if (!own[0]) return [];
    const { id, reason, startedAt, savingPerHour, evictions, launches } = own[0].record;
    const keys = Object.keys(launches);
    const isLaunching = keys.some((key) => byKey.get(key)?.phase === "starting");
    return [
      {
        ...{ id, reason, startedAt, savingPerHour, evictions },
        nodes: own.map(({ name }) => name),
        replacements: keys.map((key) => byKey.get(key)?.name ?? key),
        stage: own.some(({ isDraining }) => isDraining) ? "draining" : isLaunching ? "launching" : "checking",
      },
    ];
  });
}
