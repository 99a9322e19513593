/** The status conditions that say whether a claim or a pool may be disrupted. */
import { NODE_CLAIM_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { budgetsAt } from "../../decide/disruption/budgets/budgets.js";
import { consolidatableAt } from "../../decide/disruption/rules.js";
import { HOUR, SECOND } from "../../model/duration.js";
import { NODE_POOL } from "../../model/labels.js";
import type { Pool } from "../../model/pool.js";
import { isDeleting } from "../capacity-provider.js";
import { type LoopDeps, workOn } from "../loop.js";
import { type ConditionEdit, setConditions } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { haltOf } from "./rollout.js";

interface ConditionsDeps extends LoopDeps, Uses<"kube" | "events"> {
  readonly cluster: Cluster;
}

/** Dovetail's own condition on a NodePool. */
export const DISRUPTION_ALLOWED = "DisruptionAllowed";
const BATCH_MS = 5 * SECOND;

export function keepConditions(deps: ConditionsDeps): Promise<unknown> {
  const { cluster, signal } = deps;
  const claims = workOn(deps, "nodeclaim.disruption", (name) => judgeClaim(deps, name), { concurrency: 4 });
  const pools = workOn(deps, "nodepool.disruption", (name) => judgePool(deps, name));
  const everyPool = (): void => {
    for (const name of cluster.nodePools.keys()) pools.add(name);
  };
  cluster.claims.subscribe((name, claim) => {
    claims.add(name);
    // A claim that joins can end its pool's halt.
    pools.addAfter(claim?.metadata.labels?.[NODE_POOL] ?? "", BATCH_MS);
  });
  cluster.nodePools.subscribe((name, pool, previous) => {
    pools.add(name);
    if (pool?.stored.metadata.generation === previous?.stored.metadata.generation) return;
    for (const { metadata } of cluster.claims.byIndex("pool", name)) claims.add(metadata.name);
  });
  cluster.namespaces.subscribe(everyPool);
  cluster.nodeClasses.subscribe(everyPool);
  everyPool();
  for (const name of cluster.claims.keys()) claims.add(name);
  return Promise.all([claims.run(signal), pools.run(signal)]);
}

async function judgeClaim(deps: ConditionsDeps, name: string): Promise<number | undefined> {
  const { cluster, clock } = deps;
  const stateNode = cluster.stateNode(name);
  if (!stateNode?.claim || isDeleting(stateNode) || cluster.isBesideKarpenter) return undefined;
  const node = cluster.describe(stateNode);
  const pool = cluster.pools().find((each) => each.name === node.pool);
  if (!pool || node.phase === "starting") return undefined;
  const wait = consolidatableAt(node, pool) - clock.now();
  await setConditions(deps, NODE_CLAIM_KIND, stateNode.claim, [
    { type: "Consolidatable", status: wait <= 0 ? "True" : undefined },
  ]);
  return wait > 0 && wait < Infinity ? wait : undefined;
}

async function judgePool(deps: ConditionsDeps, name: string): Promise<number | undefined> {
  const { cluster, clock, events } = deps;
  const stored = cluster.nodePools.get(name)?.stored;
  const pool = cluster.pools().find((each) => each.name === name);
  if (!stored || !pool) return undefined;
  const condition = { type: DISRUPTION_ALLOWED, ...verdictOn(deps, pool) };
  await setConditions(deps, NODE_POOL_KIND, stored, [condition]);
  const { status, reason = "", message = "" } = condition;
  if (status === "False")
    events.record({ kind: NODE_POOL_KIND, object: stored.metadata, type: "Warning", reason, message, dedupeMs: HOUR });
  const until = cluster.pause?.until;
  return until && Math.min(until - clock.now(), HOUR);
}

function verdictOn({ cluster, clock }: ConditionsDeps, pool: Pool): Omit<ConditionEdit, "type"> {
  const obstacles = {
    BudgetUnreadable: budgetsAt(pool, clock.now()).problem,
    RolloutHalted: haltOf(cluster, pool.name)?.message,
    Paused: cluster.pause?.message,
  };
  const [reason, message] = Object.entries(obstacles).find(([, why]) => why !== undefined) ?? [];
  return reason === undefined ? { status: "True" } : { status: "False", reason, message };
}
