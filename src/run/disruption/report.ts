/** Tells operators what disruption is doing, and why each node stays. */
import { allowedDisruptions, budgetsAt, consumesBudget } from "../../decide/disruption/budgets/budgets.js";
import type { Decision } from "../../decide/disruption/input.js";
import { MINUTE } from "../../model/duration.js";
import { groupBy } from "../../model/group-by.js";
import { type Blocker, type Move, nodesOf } from "../../model/move.js";
import type { GaugeSample } from "../metrics/metrics.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { tell } from "./marks.js";
import { removalReason } from "./words.js";

interface DisruptionReportDeps extends Uses<"clock" | "events" | "metrics"> {
  readonly cluster: Cluster;
}

/** The API server keeps an event for an hour. */
const REPEAT_MS = 30 * MINUTE;
/** The blockers that mean there is nothing to save, as against something in the way. */
const UNCONSOLIDATABLE: ReadonlySet<Blocker["rule"]> = new Set([
  "saving",
  "just moved",
  "spread",
  "policy",
  "static",
  "spot",
  "no place",
  "headroom",
  "consolidateAfter",
  "utilization",
  "minimum",
  "cooldown",
  "next scan",
]);
const BUDGET_REASONS = ["Empty", "Underutilized", "Drifted"] as const;

export function reportBlockers(
  deps: Pick<DisruptionReportDeps, "events" | "cluster">,
  blockers: ReadonlyMap<string, Blocker>,
): void {
  for (const [name, { rule, message }] of blockers) {
    const reason = UNCONSOLIDATABLE.has(rule) ? "Unconsolidatable" : "DisruptionBlocked";
    tell(deps, name, { reason, message: `Node stays: ${message}`, dedupeMs: REPEAT_MS });
  }
}

export function countMove({ metrics }: Pick<DisruptionReportDeps, "metrics">, move: Move): void {
  const width = nodesOf(move).length > 1 ? "multi" : "single";
  metrics.count("karpenter_voluntary_disruption_decisions_total", {
    decision: move.launches.length > 0 ? "replace" : "delete",
    reason: removalReason(move.reason),
    consolidation_type: { Empty: "empty", Underutilized: width, Drifted: "", Expired: "" }[move.reason],
  });
}

export function registerGauges(
  { metrics, cluster, clock }: Pick<DisruptionReportDeps, "clock" | "metrics" | "cluster">,
  last: () => Decision | undefined,
): void {
  const byBudget = (value: (...args: Parameters<typeof allowedDisruptions>) => number): GaugeSample[] => {
    const nodes = groupBy(
      cluster.stateNodes().map((stateNode) => cluster.describe(stateNode)),
      ({ pool }) => pool,
    );
    return cluster.pools().flatMap((pool) => {
      const budgets = budgetsAt(pool, clock.now());
      return BUDGET_REASONS.map(
        (reason): GaugeSample => [{ nodepool: pool.name, reason }, value(budgets, nodes.get(pool.name) ?? [], reason)],
      );
    });
  };
  metrics.gauge("karpenter_nodepools_allowed_disruptions", () => byBudget(allowedDisruptions));
  metrics.gauge("karpenter_nodepools_nodes_consuming_budgets", () =>
    byBudget((_, nodes) => nodes.filter(consumesBudget).length),
  );
  metrics.gauge("karpenter_voluntary_disruption_eligible_nodes", () =>
    Object.entries(last()?.eligible ?? {}).map(([reason, names]) => [{ reason: reason.toLowerCase() }, names.length]),
  );
  metrics.gauge("dovetail_disruption_held_nodes", () =>
    [...groupBy(last()?.blockers.values() ?? [], ({ rule }) => rule)].map(([rule, blockers]) => [
      { rule },
      blockers.length,
    ]),
  );
  metrics.gauge("dovetail_disruption_paused", () => [[{}, cluster.pause ? 1 : 0]]);
}
