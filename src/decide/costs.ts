/** Splits the price of the pools' nodes between their pods, by requests. What no pod requests is idle. */

import { groupBy } from "../model/group-by.js";
import { labelOf } from "../model/labels.js";
import type { Pod } from "../model/pod.js";
import { podsByNode } from "../model/pods-by-node.js";
import { idleOf, priceShareOf } from "../model/price-share.js";
import type { CostShare } from "../model/savings.js";
import type { Snapshot } from "../model/snapshot.js";
import { total } from "./disruption/candidate.js";
import { usageOf } from "./savings/usage.js";

/** OpenCost's name for the pods that lack the label. */
const UNALLOCATED = "__unallocated__";

export interface CostAllocation {
  /** The dearest first. With `idlePerHour` they add up to the price of the nodes. */
  readonly rows: readonly CostShare[];
  readonly idlePerHour: number;
}

export type IdleSharing = "show" | "proportional" | "even";

export type Grouping = (pod: Pod) => string;

export const byNamespace: Grouping = ({ shape }) => shape.namespace;

/** A pod that lacks the label has its namespace's value. */
export function byLabel(key: string, namespaces: Snapshot["namespaces"]): Grouping {
  return ({ shape }) =>
    labelOf(shape.labels, key) || labelOf(namespaces.get(shape.namespace) ?? {}, key) || UNALLOCATED;
}

export function allocate({ nodes, pods }: Pick<Snapshot, "nodes" | "pods">, nameOf: Grouping): CostAllocation {
  const podsOn = podsByNode({ pods });
  const priced = nodes.filter(({ pool, pricePerHour }) => pool !== undefined && pricePerHour !== undefined);
  return merge(
    priced.map((node) => {
      const own = podsOn.get(node.name) ?? [];
      const usage = usageOf(node, own);
      const shareOf = priceShareOf(usage);
      const rows = own.map((pod) => ({ name: nameOf(pod), pods: 1, pricePerHour: shareOf(pod.shape.requests) }));
      return { rows, idlePerHour: idleOf(usage) };
    }),
  );
}

/** One allocation for several nodes or clusters, with the rows of one name added up. */
export function merge(parts: readonly CostAllocation[]): CostAllocation {
  const byName = groupBy(
    parts.flatMap(({ rows }) => rows),
    ({ name }) => name,
  );
  const rows = [...byName].map(([name, own]) => ({
    name,
    pods: total(own, ({ pods }) => pods),
    pricePerHour: total(own, ({ pricePerHour }) => pricePerHour),
  }));
  return {
    rows: rows.sort((a, b) => b.pricePerHour - a.pricePerHour),
    idlePerHour: total(parts, ({ idlePerHour }) => idlePerHour),
  };
}

/** Leaves the idle cost as it is, or shares it out in proportion to each row's own, or evenly. With no pod it stays idle. */
export function shareIdle({ rows, idlePerHour }: CostAllocation, sharing: IdleSharing): CostAllocation {
  const weightOf = (row: CostShare): number => (sharing === "even" ? 1 : row.pricePerHour);
  const whole = total(rows, weightOf);
  if (sharing === "show" || whole === 0) return { rows, idlePerHour };
  const shared = rows.map((row) => ({
    ...row,
    pricePerHour: row.pricePerHour + (idlePerHour * weightOf(row)) / whole,
  }));
  return { rows: shared, idlePerHour: 0 };
}
