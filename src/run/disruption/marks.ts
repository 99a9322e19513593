/** What a move writes on its nodes and claims, and tells of them. */
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { findCondition } from "../../kube/conditions.js";
import { NODE } from "../../kube/kinds.js";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { type MoveReason, RETIRING_TAINT } from "../../model/move.js";
import { DISRUPTED_TAINT, type Taint, withoutTaints, withTaints } from "../../model/taint.js";
import type { StateNode } from "../capacity-provider.js";
import { editNode } from "../edit.js";
import { type ConditionEdit, setConditions } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";

interface MarksDeps extends Uses<"kube" | "clock" | "events"> {
  readonly cluster: Cluster;
}

export const DISRUPTION_REASON = "DisruptionReason";

/**
 * Gives the node one of a move's two taints, in place of the other. Karpenter lifts its taint from any node that it is
 * not disrupting itself, so beside it a node keeps both.
 */
export function taint(deps: Pick<MarksDeps, "kube" | "cluster">, name: string, wanted: Taint): Promise<void> {
  const other = wanted === DISRUPTED_TAINT ? RETIRING_TAINT : DISRUPTED_TAINT;
  const all = deps.cluster.isBesideKarpenter ? [wanted, RETIRING_TAINT] : [wanted];
  return editNode(deps, name, ({ taints }) => ({ taints: withTaints(withoutTaints(taints, other.key), all) }));
}

export function hasTaint({ node }: StateNode, { key }: Taint): boolean {
  return node?.taints.some((each) => each.key === key) ?? false;
}

export function stateReason(
  deps: Pick<MarksDeps, "kube" | "clock" | "cluster">,
  name: string,
  reason: MoveReason,
): Promise<void> {
  return editClaim(deps, name, { type: DISRUPTION_REASON, status: "True", reason });
}

/** By a move of ours or of Karpenter's. */
export function isMarked(stateNode: StateNode): boolean {
  return (
    hasTaint(stateNode, DISRUPTED_TAINT) ||
    hasTaint(stateNode, RETIRING_TAINT) ||
    stateNode.node?.metadata.annotations[MOVE_ANNOTATION] !== undefined ||
    findCondition(stateNode.claim?.status?.conditions, DISRUPTION_REASON) !== undefined
  );
}

export async function unmark(deps: Pick<MarksDeps, "kube" | "clock" | "cluster">, name: string): Promise<void> {
  const { nominations } = deps.cluster;
  await editNode(deps, name, ({ taints }) => ({
    taints: withoutTaints(taints, DISRUPTED_TAINT.key, RETIRING_TAINT.key),
    annotations: { [MOVE_ANNOTATION]: null },
  }));
  for (const nomination of [...nominations.all()]) if (nomination.from === name) nominations.delete(nomination);
  await editClaim(deps, name, { type: DISRUPTION_REASON });
}

async function editClaim(
  deps: Pick<MarksDeps, "kube" | "clock" | "cluster">,
  name: string,
  edit: ConditionEdit,
): Promise<void> {
  const claim = deps.cluster.stateNode(name)?.claim;
  if (claim) await setConditions(deps, NODE_CLAIM_KIND, claim, [edit]);
}

interface NodeEvent {
  readonly reason: string;
  readonly message: string;
  readonly type?: "Warning";
  readonly dedupeMs?: number;
}

/** Leaves an event on the Node, or on the claim while it has none. */
export function tell({ cluster, events }: Pick<MarksDeps, "events" | "cluster">, name: string, word: NodeEvent): void {
  const { node, claim } = cluster.stateNode(name) ?? {};
  const object = (node ?? claim)?.metadata;
  if (object) events.record({ kind: node ? NODE : NODE_CLAIM_KIND, object, type: "Normal", ...word });
}
