/** Removals that keep to no budget and launch nothing first: expiry, repair and interruption. */
import { formatDuration } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import type { Node, NodeCondition } from "../../model/node.js";
import type { Snapshot } from "../../model/snapshot.js";
import { expiresGracefully } from "./rules.js";

export interface HealthRule extends Pick<NodeCondition, "type" | "status"> {
  readonly afterMs: number;
  readonly action: "repair" | "interrupt";
}

export interface Removal {
  readonly node: string;
  readonly reason: "Expired" | "Unhealthy" | "Interrupted";
  readonly message: string;
}

interface Forced {
  readonly removals: readonly Removal[];
  /** Repairs that wait, because so much of the pool is unwell that the fault is unlikely to be the node's. */
  readonly withheld: readonly Removal[];
  readonly wakeAt: number;
}

const MAX_UNHEALTHY_PERCENT = 20;

export function decideForced(
  snapshot: Pick<Snapshot, "pools" | "nodes">,
  now: number,
  rules: readonly HealthRule[],
): Forced {
  const removals: Removal[] = [];
  const withheld: Removal[] = [];
  let wakeAt = Infinity;
  const repairRules = rules.filter(({ action }) => action === "repair");
  const claimed = snapshot.nodes.filter(({ claim }) => claim !== undefined);
  for (const [name, nodes] of groupBy(claimed, ({ pool }) => pool)) {
    const pool = snapshot.pools.find((each) => each.name === name);
    const unwell = nodes.filter((node) => ailments(node, repairRules).length > 0).length;
    const tooMany = unwell > Math.ceil((nodes.length * MAX_UNHEALTHY_PERCENT) / 100);
    for (const node of nodes) {
      const causes = [...ailments(node, rules), ...(pool && expiresGracefully(pool) ? [] : expiry(node))];
      wakeAt = Math.min(wakeAt, ...causes.map(({ at }) => at).filter((at) => at > now));
      const due = causes.filter(({ at }) => at <= now);
      const allowed = due.find(({ reason }) => reason !== "Unhealthy" || !tooMany);
      if (allowed) removals.push(allowed);
      else if (due[0])
        withheld.push({ ...due[0], message: `${unwell} of the ${nodes.length} nodes of pool ${name} are unhealthy` });
    }
  }
  return { removals, withheld, wakeAt };
}

type Cause = Removal & { readonly at: number };

function expiry({ name, claim }: Node): Cause[] {
  const at = claim?.expiresAt;
  return at === undefined ? [] : [{ node: name, reason: "Expired", message: "it has reached its expireAfter", at }];
}

function ailments({ name, conditions = [] }: Node, rules: readonly HealthRule[]): Cause[] {
  return rules.flatMap(({ type, status, afterMs, action }) => {
    const condition = conditions.find((each) => each.type === type && each.status === status);
    if (!condition) return [];
    const message = `${type} is ${status}${afterMs > 0 ? `, and has been for ${formatDuration(afterMs)}` : ""}`;
    const reason = action === "repair" ? "Unhealthy" : "Interrupted";
    return [{ node: name, reason, message, at: condition.since + afterMs } as const];
  });
}
