/** A move's state, which its nodes carry, so that any leader can finish it or undo it. */
import * as z from "zod";
import { MOVE_ANNOTATION } from "../../model/annotations.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import { readNote } from "../note.js";
import type { Member } from "../source.js";
import type { Cluster } from "../state/cluster.js";

const recordSchema = z.object({
  id: z.string(),
  reason: z.enum(["Empty", "Underutilized", "Drifted", "Expired"]),
  startedAt: z.number(),
  savingPerHour: z.number(),
  evictions: z.number(),
  /** Pools by member key. */
  launches: z.record(z.string(), z.string()),
  /** The rest is this node's own. */
  step: z.int(),
  /** Pod ids by member key. */
  places: z.record(z.string(), z.array(z.string())),
});

export type MoveRecord = z.output<typeof recordSchema>;

export interface Mover {
  readonly member: Member;
  readonly record: MoveRecord;
}

/** A move, and those of its nodes that are not gone yet. */
export interface MoveUnderWay extends Omit<MoveRecord, "step" | "places"> {
  readonly movers: readonly Mover[];
}

export function movesUnderWay(cluster: Cluster): MoveUnderWay[] {
  const movers = [...cluster.nodes.values()].flatMap(({ metadata }) => {
    const member = MOVE_ANNOTATION in metadata.annotations ? cluster.member(metadata.name) : undefined;
    const record = member && recordOf(member);
    return record && member?.source ? [{ member, record }] : [];
  });
  return [...groupBy(movers, ({ record }) => record.id).values()].flatMap((own) =>
    own[0] ? [{ ...own[0].record, movers: own }] : [],
  );
}

const records = new WeakMap<object, { readonly record?: MoveRecord }>();

export function recordOf({ node }: Member): MoveRecord | undefined {
  const read = (): { record?: MoveRecord } => ({
    record: readNote(node?.metadata.annotations[MOVE_ANNOTATION], recordSchema),
  });
  return node && memo(records, node, read).record;
}
