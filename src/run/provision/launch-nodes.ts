import { memo } from "../../model/memo.js";
import type { PlannedNode } from "../../model/plan.js";
import type { RunSettings } from "../settings.js";
import type { Cluster } from "../state/cluster.js";
import { ChargedCapacity } from "./charged-capacity.js";

interface LaunchNodesDeps {
  readonly settings: RunSettings;
  readonly cluster: Cluster;
}

/** Provisioning and disruption launch one after the other, so that together they keep to the limits. */
const turns = new WeakMap<Cluster, { last: Promise<unknown> }>();

/**
 * Requests the nodes from their pools' capacity providers, as far as the limits allow, and nominates their pods.
 * Returns each node's key, or undefined where it was refused. `reason` is in snake case, for metrics.
 */
export function launchNodes(
  deps: LaunchNodesDeps,
  nodes: readonly PlannedNode[],
  reason: string,
): Promise<(string | undefined)[]> {
  const turn = memo(turns, deps.cluster, () => ({ last: Promise.resolve() }));
  const launched = turn.last.then(() => launch(deps, nodes, reason));
  turn.last = launched.catch(() => {});
  return launched;
}

async function launch(
  deps: LaunchNodesDeps,
  nodes: readonly PlannedNode[],
  reason: string,
): Promise<(string | undefined)[]> {
  const { cluster, settings } = deps;
  for (const provider of cluster.providers) await provider.settle();
  const usage = new ChargedCapacity(
    settings.limits,
    cluster.stateNodes().map((stateNode) => cluster.describe(stateNode)),
  );
  const keys = new Map<PlannedNode, string | undefined>();
  for (const provider of cluster.providers) {
    const pools = new Map(provider.pools().map((pool) => [pool.name, pool]));
    const allowed = nodes.filter((node) => {
      const pool = pools.get(node.pool);
      if (!pool || pool.blocked !== undefined || !usage.allows(pool, node.capacity)) return false;
      usage.charge(node);
      return true;
    });
    const made = allowed.length > 0 ? await provider.launch(allowed, reason) : [];
    for (const [index, node] of allowed.entries()) keys.set(node, made[index]);
  }
  return nodes.map((node) => keys.get(node));
}
