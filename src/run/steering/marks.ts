/** What steering writes on nodes and pods. */
import { createHash } from "node:crypto";
import { CORDON_ANNOTATION } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import { timestamp } from "../../kube/conditions.js";
import { MINUTE } from "../../model/duration.js";
import { CORDON_TAINT, RESERVED_TAINT_KEY, type Taint, withoutTaints } from "../../model/taint.js";
import type { NodeEdit } from "../edit.js";

/** Long enough for a GPU's driver to load. */
const CORDON_MS = 5 * MINUTE;
const MAX_VALUE_LENGTH = 63;

/** The value of a member's reserved taint, and of its pods' tolerations. */
export function reservationOf(key: string): string {
  return key.length <= MAX_VALUE_LENGTH ? key : createHash("sha1").update(key).digest("hex");
}

export function reservedTaint(key: string): Taint {
  return { key: RESERVED_TAINT_KEY, value: reservationOf(key), effect: "NoSchedule" };
}

export function isReserved(node: NodeRecord | undefined): boolean {
  return node?.taints.some(({ key }) => key === RESERVED_TAINT_KEY) ?? false;
}

/** When our own cordon must be lifted. Undefined where there is none, or it is an operator's. */
export function cordonDeadline(node: NodeRecord | undefined): number | undefined {
  const until = node?.metadata.annotations?.[CORDON_ANNOTATION];
  return until === undefined ? undefined : Date.parse(until) || 0;
}

export function cordon(now: number): Required<Pick<NodeEdit, "unschedulable" | "annotations">> {
  return { unschedulable: true, annotations: { [CORDON_ANNOTATION]: timestamp(now + CORDON_MS) } };
}

/** Lifts our cordon, if it is there, and leaves the node with this reservation or with none. */
export function open(node: NodeRecord, reservation?: Taint): NodeEdit {
  const cordoned = cordonDeadline(node) !== undefined;
  if (!cordoned && isReserved(node) === (reservation !== undefined)) return {};
  // The node controller would lift the cordon's taint too, but later.
  const others = withoutTaints(node.taints, RESERVED_TAINT_KEY, ...(cordoned ? [CORDON_TAINT.key] : []));
  const taints = reservation ? [...others, reservation] : others;
  return cordoned ? { taints, unschedulable: false, annotations: { [CORDON_ANNOTATION]: null } } : { taints };
}
