/** The last checks before a step's nodes are drained. */
import type { PodRecord } from "../../api/pod/record.js";
import { asksForSurge } from "../../decide/disruption/blockers.js";
import { isMovable } from "../../decide/disruption/candidate.js";
import { confirmPlaces } from "../../decide/disruption/confirm.js";
import { overridesPods } from "../../decide/disruption/rules.js";
import { hasStatus } from "../../kube/api.js";
import { type Blocker, type Move, nodesOf } from "../../model/move.js";
import type { Pod } from "../../model/pod.js";
import { DISRUPTED_TAINT } from "../../model/taint.js";
import type { Cluster } from "../state/cluster.js";
import { readPodsOn } from "../state/uncached.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { hasTaint, stateReason, taint, tell } from "./marks.js";
import type { MoveNode, MoveUnderWay } from "./record.js";
import { StepCheck, snapshotOf } from "./step-check.js";
import type { Surges } from "./surge.js";

interface StepDeps extends Uses<"kube" | "clock" | "settings" | "events"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
}

/** The move waits for a blocker that is `patient`, since it may pass. Any other calls the move off. */
export type StepBlocker = Blocker & { readonly patient?: boolean };

/** Finds a blocker that shows while the replacements are still starting, when calling the move off costs least. */
export function lastingBlocker(
  deps: Pick<StepDeps, "clock" | "cluster">,
  move: MoveUnderWay,
  moveNodes: readonly MoveNode[],
): Blocker | undefined {
  const stepCheck = new StepCheck(
    deps,
    moveNodes.map(({ stateNode }) => stateNode.name),
    move.reason,
  );
  const blocker = stepCheck.budgetBlocker() ?? stepCheck.ruleBlocker();
  return blocker && !patientWithBudgets(blocker).patient ? blocker : undefined;
}

/** A pod whose PodDisruptionBudget only a surge would satisfy, and which can't have one. */
export async function surgeBlocker(
  deps: Pick<StepDeps, "clock" | "cluster">,
  surges: Surges,
  move: Move,
): Promise<Blocker | undefined> {
  const { candidates, podBlockers } = new StepCheck(deps, nodesOf(move), move.reason);
  for (const { pool, movable } of candidates.filter(({ node }) => !overridesPods(node, move.reason))) {
    for (const pod of movable.filter((each) => podBlockers.surges(each, pool))) {
      const blocker = podBlockers.budgetBlocker(pod);
      const record = deps.cluster.pods.get(pod.id);
      const refusal = blocker && record && (await surges.refusalOf(record));
      if (refusal) return { ...blocker, message: `${blocker.message}, and it gets no surge: ${refusal}` };
    }
  }
  return undefined;
}

/** Returns undefined once each of the step's pods has a node to go to, so that evictions can begin. */
export async function clearStep(
  deps: StepDeps,
  surges: Surges,
  move: MoveUnderWay,
  moveNodes: readonly MoveNode[],
): Promise<StepBlocker | undefined> {
  const names = moveNodes.map(({ stateNode }) => stateNode.name);
  const cached = new StepCheck(deps, names, move.reason);
  const overBudget = cached.budgetBlocker();
  // A move that has begun to drain has paid for its new nodes, and is worth a wait.
  if (overBudget) return { ...overBudget, patient: moveNodes.some(({ record }) => record.step > 0) };
  for (const { stateNode } of moveNodes)
    if (!hasTaint(stateNode, DISRUPTED_TAINT)) await taint(deps, stateNode.name, DISRUPTED_TAINT);
  for (const name of names) await stateReason(deps, name, move.reason);

  const surged = await surgedOn(deps, surges, cached);
  const unready = surged.find((record) => !surges.hasReadySuccessor(record));
  if (unready) return awaitSuccessor(deps, unready.pod);
  const early = cached.ruleBlocker();
  if (early) return patientWithBudgets(early);

  const records = await readPodsOn(deps, names);
  const fresh = new StepCheck(deps, names, move.reason, records);
  const displaced = fresh.candidates
    .flatMap(({ movable }) => movable)
    .filter(({ id }) => !surged.some(({ pod }) => pod.id === id));
  const blocker = fresh.ruleBlocker() ?? place(deps, move, names, displaced);
  if (blocker) return patientWithBudgets(blocker);
  return (await startSurges(deps, surges, move, fresh, records)) ?? (await finishSurges(surges, surged));
}

/** The pods that an earlier step evicted may still be getting Ready. */
function patientWithBudgets(blocker: Blocker): StepBlocker {
  return { ...blocker, patient: blocker.rule === "pdb" || blocker.rule === "last replica" };
}

function place(
  deps: StepDeps,
  move: MoveUnderWay,
  names: readonly string[],
  pods: readonly Pod[],
): Blocker | undefined {
  const { cluster, steering, settings } = deps;
  if (pods.length === 0) return undefined;
  // The snapshot shows each pod of the move on its new node, but those of later steps are still where they were.
  const actual = new Map(
    move.moveNodes.flatMap(({ stateNode }) => cluster.podsOn(stateNode.name)).map(({ pod }) => [pod.id, pod.nodeName]),
  );
  const snapshot = snapshotOf(cluster);
  const planned = new Map(
    pods.flatMap(({ id }) => [steering.nominatedNodeOf(id) ?? []].flat().map((to) => [id, to] as const)),
  );
  const standing = snapshot.pods.map((pod) =>
    actual.has(pod.id) && pod.deletedAt === undefined ? { ...pod, nodeName: actual.get(pod.id) } : pod,
  );
  const placements = confirmPlaces({ ...snapshot, pods: standing }, names, pods, planned, settings.plan);
  if ("rule" in placements) return placements;
  for (const { name, pods: ids } of placements)
    steering.assign(
      ids.filter((id) => planned.get(id) !== name),
      name,
    );
  return undefined;
}

async function surgedOn({ cluster }: StepDeps, surges: Surges, { candidates }: StepCheck): Promise<PodRecord[]> {
  const surged: PodRecord[] = [];
  for (const { node, pool } of candidates) {
    for (const record of cluster.podsOn(node.name)) {
      if (isMovable(record.pod) && asksForSurge(record.pod, pool) && (await surges.isOn(record))) surged.push(record);
    }
  }
  return surged;
}

async function startSurges(
  deps: StepDeps,
  surges: Surges,
  { reason }: MoveUnderWay,
  stepCheck: StepCheck,
  records: readonly PodRecord[],
): Promise<StepBlocker | undefined> {
  const { candidates, podBlockers } = stepCheck;
  let started: Pod | undefined;
  for (const { node, pool, movable } of candidates) {
    for (const pod of movable.filter((each) => podBlockers.surges(each, pool))) {
      const record = records.find((each) => each.pod.id === pod.id);
      if (!record || (await surges.isOn(record))) continue;
      await deps.steering.reserveDestinations();
      const refusal = await surges.start(record);
      if (refusal === undefined) {
        started = pod;
        continue;
      }
      tell(deps, node.name, {
        type: "Warning",
        reason: "SurgeSkipped",
        message: `No surge for pod ${pod.id}: ${refusal}`,
      });
      const blocker = podBlockers.budgetBlocker(pod);
      if (blocker && !overridesPods(node, reason)) return blocker;
    }
  }
  return started && awaitSuccessor(deps, started);
}

async function awaitSuccessor({ steering }: StepDeps, { id }: Pod): Promise<StepBlocker> {
  await steering.reserveDestinations();
  return { rule: "surge", patient: true, pod: id, message: `the successor of pod ${id} is not Ready` };
}

async function finishSurges(surges: Surges, surged: readonly PodRecord[]): Promise<StepBlocker | undefined> {
  for (const record of surged) {
    try {
      await surges.finish(record);
    } catch (error) {
      if (!hasStatus(error, 429)) throw error;
      return {
        rule: "pdb",
        patient: true,
        message: `a PodDisruptionBudget allows no eviction of pod ${record.pod.id}`,
      };
    }
  }
  return undefined;
}
