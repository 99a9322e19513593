/** A move's state, which its nodes carry, so that any leader can finish it or undo it. */
import * as z from "zod";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { StateNode } from "../capacity-provider.js";
import { readNote } from "../note.js";
import type { Cluster } from "../state/cluster.js";

const recordSchema = z.object({
  id: z.string(),
  reason: z.enum(["Empty", "Underutilized", "Drifted", "Expired"]),
  startedAt: z.number(),
  savingPerHour: z.number(),
  evictions: z.number(),
  /** The pool of each replacement node, by its `StateNode.key`. */
  launches: z.record(z.string(), z.string()),
  /** The fields above are the same on every node of the move. This one and those below are the node's own. */
  step: z.int(),
  /** The ids of this node's pods, by the `StateNode.key` of the node that they move to. */
  places: z.record(z.string(), z.array(z.string())),
});

export type MoveRecord = z.output<typeof recordSchema>;

export interface MoveNode {
  readonly stateNode: StateNode;
  readonly record: MoveRecord;
}

/** A move, and those of its nodes that are not gone yet. */
export interface MoveUnderWay extends Omit<MoveRecord, "step" | "places"> {
  readonly moveNodes: readonly MoveNode[];
}

export function movesUnderWay(cluster: Cluster): MoveUnderWay[] {
  const moveNodes = cluster.nodes.byIndex("moving", "").flatMap(({ metadata }) => {
    const stateNode = cluster.stateNode(metadata.name);
    const record = stateNode && recordOf(stateNode);
    return record && stateNode?.provider ? [{ stateNode, record }] : [];
  });
  return [...groupBy(moveNodes, ({ record }) => record.id).values()].flatMap((own) =>
    own[0] ? [{ ...own[0].record, moveNodes: own }] : [],
  );
}

const records = new WeakMap<object, { readonly record?: MoveRecord }>();

export function recordOf({ node }: StateNode): MoveRecord | undefined {
  const read = (): { record?: MoveRecord } => ({
    record: readNote(node?.metadata.annotations[MOVE_ANNOTATION], recordSchema),
  });
  return node && memo(records, node, read).record;
}
