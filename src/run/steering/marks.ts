/**
 * The taints and annotations that steering writes. A new node starts with a startup hold, which keeps all ordinary pods
 * off (see `startup.ts`). It is then reserved for its nominated pods, and at last open to any pod.
 */
import { createHash } from "node:crypto";
import { CORDON_ANNOTATION } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import { timestamp } from "../../kube/conditions.js";
import { MINUTE } from "../../model/duration.js";
import { CORDON_TAINT, RESERVED_TAINT_KEY, type Taint, withoutTaints } from "../../model/taint.js";
import type { NodeEdit } from "../edit.js";

/** Marks a node that is under its startup hold. The value is the time at which the hold ends in any case. */
export const HOLD_ANNOTATION = "dovetail.sh/held-until";
/** The reserved taint with no value, which no steered pod tolerates. */
export const HOLD_TAINT: Taint = { key: RESERVED_TAINT_KEY, effect: "NoSchedule" };

/** The longest startup hold, which is long enough for a GPU's driver to load. */
const HOLD_MS = 5 * MINUTE;
const MAX_VALUE_LENGTH = 63;

/** What keeps pods off a node: the reserved taint, the brief cordon that `startup.ts` explains, or nothing. */
export type Barrier = Taint | "cordon" | undefined;

/** The value of a node's reserved taint, and of the tolerations of its nominated pods. */
export function reservationOf(key: string): string {
  return key.length <= MAX_VALUE_LENGTH ? key : createHash("sha1").update(key).digest("hex");
}

export function reservedTaint(key: string): Taint {
  return { key: RESERVED_TAINT_KEY, value: reservationOf(key), effect: "NoSchedule" };
}

export function isReserved(node: NodeRecord | undefined): boolean {
  return node?.taints.some(({ key }) => key === RESERVED_TAINT_KEY) ?? false;
}

/** When a node's startup hold ends, or undefined if it has none. */
export function holdDeadline(node: NodeRecord | undefined): number | undefined {
  const { [HOLD_ANNOTATION]: until = node?.metadata.annotations[CORDON_ANNOTATION] } = node?.metadata.annotations ?? {};
  return until === undefined ? undefined : Date.parse(until) || 0;
}

export function hasOurCordon({ metadata }: NodeRecord): boolean {
  return CORDON_ANNOTATION in metadata.annotations;
}

/** The node's taints, less those that steering caused. The node controller would lift our cordon's too, but later. */
export function otherTaints(node: NodeRecord): Taint[] {
  return withoutTaints(node.taints, RESERVED_TAINT_KEY, ...(hasOurCordon(node) ? [CORDON_TAINT.key] : []));
}

/** The edit that begins the startup hold of a node that has just joined. */
export function hold(node: NodeRecord, now: number): NodeEdit {
  const { annotations, ...edit } = setBarrier(node, HOLD_TAINT);
  return { ...edit, annotations: { ...annotations, [HOLD_ANNOTATION]: timestamp(now + HOLD_MS) } };
}

/** The edit that replaces the node's barrier with another, in a single write. An operator's cordon stays. */
export function setBarrier(node: NodeRecord, barrier: Barrier): NodeEdit {
  if (barrier === "cordon") {
    const taints = withoutTaints(node.taints, RESERVED_TAINT_KEY);
    if (node.unschedulable) return { taints };
    return { taints, unschedulable: true, annotations: { [CORDON_ANNOTATION]: timestamp(holdDeadline(node) ?? 0) } };
  }
  const current = node.taints.find(({ key }) => key === RESERVED_TAINT_KEY);
  const isSet = barrier ? current && (current.value ?? "") === (barrier.value ?? "") : !current;
  if (isSet && !hasOurCordon(node)) return {};
  const taints = [...otherTaints(node), ...(barrier ? [barrier] : [])];
  return hasOurCordon(node) ? { taints, unschedulable: false, annotations: { [CORDON_ANNOTATION]: null } } : { taints };
}

/** The edit that ends any startup hold, and leaves the node with this reserved taint or with none. */
export function open(node: NodeRecord, reservation?: Taint): NodeEdit {
  const { annotations, ...edit } = setBarrier(node, reservation);
  return { ...edit, annotations: { ...annotations, [HOLD_ANNOTATION]: null } };
}
