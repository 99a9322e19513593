/**
 * How a NodePool is handed over while Karpenter runs. A limit of no pods stops Karpenter from buying for the pool, and a
 * first budget of no nodes stops it from disrupting the pool. An annotation tells Dovetail to disregard both. None of
 * the three is in the drift hash, so handing a pool over or back replaces no node.
 */
import type { NodePool } from "../schema/node-pool.js";

/** On a NodePool: `true`, or `false` for the moment that it takes to hand the pool back. */
export const HANDED_OVER = "dovetail.sh/handed-over";
/** A NodePool's condition, which is true while Dovetail serves the pool beside Karpenter. */
export const BESIDE_KARPENTER = "BesideKarpenter";

type BudgetSpecs = NodePool["spec"]["disruption"]["budgets"];
type Marked = Pick<NodePool, "metadata" | "spec">;

const NO_NODES = { nodes: "0" };
const DEFAULT_BUDGETS = [{ nodes: "10%" }];

export function isMarked({ metadata }: Marked): boolean {
  return metadata.annotations?.[HANDED_OVER] !== undefined;
}

/** Whether all three marks are there. With any of them missing, Karpenter may be acting on the pool. */
export function isHandedOver(pool: Marked): boolean {
  const { metadata, spec } = pool;
  const isStopped = hasNoPodsLimit(pool) && allowsNothing(spec.disruption.budgets[0]) && spec.replicas === undefined;
  return metadata.annotations?.[HANDED_OVER] === "true" && isStopped;
}

/** The pool's limits and budgets, without those that are there only to stop Karpenter. */
export function ownRulesOf(pool: Marked): { limits: NodePool["spec"]["limits"]; budgets: BudgetSpecs } {
  const { limits, disruption } = pool.spec;
  if (!isMarked(pool)) return { limits, budgets: disruption.budgets };
  const { pods: _, ...others } = limits ?? {};
  const [first, ...rest] = disruption.budgets;
  return {
    limits: hasNoPodsLimit(pool) ? others : limits,
    budgets: allowsNothing(first) ? (rest.length > 0 ? rest : DEFAULT_BUDGETS) : disruption.budgets,
  };
}

/** Why the marks can't be put on the pool, if so. */
export function handOverProblem(pool: Marked): string | undefined {
  if (pool.spec.replicas !== undefined) return "spec.replicas: Karpenter can't be stopped from sizing a static pool";
  if (ownRulesOf(pool).limits?.pods === undefined) return undefined;
  return "spec.limits.pods: a handover needs this limit to stop Karpenter; limit another resource instead";
}

/** The merge patch that hands the pool over. */
export function handOverPatch(pool: Marked): Record<string, unknown> {
  const { budgets } = ownRulesOf(pool);
  return {
    metadata: { resourceVersion: pool.metadata.resourceVersion, annotations: { [HANDED_OVER]: "true" } },
    spec: {
      limits: { pods: "0" },
      disruption: { budgets: [NO_NODES, ...(budgets.length > 0 ? budgets : [{ nodes: "100%" }])] },
    },
  };
}

/** The merge patch that takes the marks off. */
export function handBackPatch(pool: Marked): Record<string, unknown> {
  const { limits = {}, budgets } = ownRulesOf(pool);
  return {
    metadata: { resourceVersion: pool.metadata.resourceVersion, annotations: { [HANDED_OVER]: null } },
    spec: { limits: Object.keys(limits).length > 0 ? { pods: limits.pods ?? null } : null, disruption: { budgets } },
  };
}

function hasNoPodsLimit({ spec }: Marked): boolean {
  return String(spec.limits?.pods) === "0";
}

function allowsNothing(budget: BudgetSpecs[number] | undefined): boolean {
  return budget?.nodes === NO_NODES.nodes && !budget.reasons && !budget.schedule && !budget.duration;
}
