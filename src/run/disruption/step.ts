/** The last checks before a step's nodes are drained. */
import type { PodRecord } from "../../api/pod/record.js";
import { asksForSurge } from "../../decide/disruption/blockers.js";
import { isMovable } from "../../decide/disruption/candidate.js";
import { confirmPlaces } from "../../decide/disruption/confirm.js";
import { overridesPods } from "../../decide/disruption/rules.js";
import { hasStatus } from "../../kube/api.js";
import { type Hold, type Move, nodesOf } from "../../model/move.js";
import type { Pod } from "../../model/pod.js";
import { DISRUPTED_TAINT } from "../../model/taint.js";
import type { Context } from "../context.js";
import { readPodsOn } from "../state/read-pods.js";
import { Inspection, snapshotOf } from "./inspect.js";
import { hasTaint, stateReason, taint, tell } from "./marks.js";
import type { Mover, MoveUnderWay } from "./record.js";
import type { Surges } from "./surge.js";

/** A hold that may pass is `patient`. Any other calls the move off. */
export type Obstacle = Hold & { readonly patient?: boolean };

/** What can be told while the replacements are still starting, when calling the move off costs least. */
export function lastingHold(context: Context, move: MoveUnderWay, movers: readonly Mover[]): Hold | undefined {
  const inspection = new Inspection(
    context,
    movers.map(({ member }) => member.name),
    move.reason,
  );
  const hold = inspection.budgetHold() ?? inspection.ruleHold();
  return hold && !patientWithBudgets(hold).patient ? hold : undefined;
}

/** A pod whose PodDisruptionBudget only a surge would satisfy, and which can't have one. */
export async function surgeHold(context: Context, surges: Surges, move: Move): Promise<Hold | undefined> {
  const { candidates, blockers } = new Inspection(context, nodesOf(move), move.reason);
  for (const { pool, movable } of candidates.filter(({ node }) => !overridesPods(node, move.reason))) {
    for (const pod of movable.filter((each) => blockers.surges(each, pool))) {
      const hold = blockers.budgetHold(pod);
      const record = context.cluster.pods.get(pod.id);
      const refusal = hold && record && (await surges.refusalOf(record));
      if (refusal) return { ...hold, message: `${hold.message}, and it gets no surge: ${refusal}` };
    }
  }
  return undefined;
}

/** Gives nothing once the step's pods all have places, and their evictions can begin. */
export async function clearStep(
  context: Context,
  surges: Surges,
  move: MoveUnderWay,
  movers: readonly Mover[],
): Promise<Obstacle | undefined> {
  const names = movers.map(({ member }) => member.name);
  const cached = new Inspection(context, names, move.reason);
  const overBudget = cached.budgetHold();
  // A move that has begun to drain has paid for its new nodes, and is worth a wait.
  if (overBudget) return { ...overBudget, patient: movers.some(({ record }) => record.step > 0) };
  for (const { member } of movers)
    if (!hasTaint(member, DISRUPTED_TAINT)) await taint(context, member.name, DISRUPTED_TAINT);
  for (const name of names) await stateReason(context, name, move.reason);

  const surged = await surgedOn(context, surges, cached);
  const unready = surged.find((record) => !surges.hasReadySuccessor(record));
  if (unready) return awaitSuccessor(context, unready.pod);
  const early = cached.ruleHold();
  if (early) return patientWithBudgets(early);

  const records = await readPodsOn(context, names);
  const fresh = new Inspection(context, names, move.reason, records);
  const homeless = fresh.candidates
    .flatMap(({ movable }) => movable)
    .filter(({ id }) => !surged.some(({ pod }) => pod.id === id));
  const hold = fresh.ruleHold() ?? place(context, move, names, homeless);
  if (hold) return patientWithBudgets(hold);
  return (await startSurges(context, surges, move, fresh, records)) ?? (await finishSurges(surges, surged));
}

/** The pods that an earlier step evicted may still be getting Ready. */
function patientWithBudgets(hold: Hold): Obstacle {
  return { ...hold, patient: hold.rule === "pdb" };
}

function place(context: Context, move: MoveUnderWay, names: readonly string[], pods: readonly Pod[]): Hold | undefined {
  const { cluster, steering, settings } = context;
  if (pods.length === 0) return undefined;
  // The snapshot shows each pod of the move on its place, but those of later steps are still where they were.
  const actual = new Map(
    move.movers.flatMap(({ member }) => cluster.podsOn(member.name)).map(({ pod }) => [pod.id, pod.nodeName]),
  );
  const snapshot = snapshotOf(cluster);
  const planned = new Map(pods.flatMap(({ id }) => [steering.placeOf(id) ?? []].flat().map((to) => [id, to] as const)));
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

async function surgedOn({ cluster }: Context, surges: Surges, { candidates }: Inspection): Promise<PodRecord[]> {
  const surged: PodRecord[] = [];
  for (const { node, pool } of candidates) {
    for (const record of cluster.podsOn(node.name)) {
      if (isMovable(record.pod) && asksForSurge(record.pod, pool) && (await surges.isOn(record))) surged.push(record);
    }
  }
  return surged;
}

async function startSurges(
  context: Context,
  surges: Surges,
  { reason }: MoveUnderWay,
  inspection: Inspection,
  records: readonly PodRecord[],
): Promise<Obstacle | undefined> {
  const { candidates, blockers } = inspection;
  let started: Pod | undefined;
  for (const { node, pool, movable } of candidates) {
    for (const pod of movable.filter((each) => blockers.surges(each, pool))) {
      const record = records.find((each) => each.pod.id === pod.id);
      if (!record || (await surges.isOn(record))) continue;
      await context.steering.reserveDestinations();
      const refusal = await surges.start(record);
      if (refusal === undefined) {
        started = pod;
        continue;
      }
      tell(context, node.name, {
        type: "Warning",
        reason: "SurgeSkipped",
        message: `No surge for pod ${pod.id}: ${refusal}`,
      });
      const hold = blockers.budgetHold(pod);
      if (hold && !overridesPods(node, reason)) return hold;
    }
  }
  return started && awaitSuccessor(context, started);
}

async function awaitSuccessor({ steering }: Context, { id }: Pod): Promise<Obstacle> {
  await steering.reserveDestinations();
  return { rule: "surge", patient: true, pod: id, message: `the successor of pod ${id} is not Ready` };
}

async function finishSurges(surges: Surges, surged: readonly PodRecord[]): Promise<Obstacle | undefined> {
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
