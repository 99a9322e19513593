/** The changes that keep to no budget: forced removals, and the size of static pools. */

import type { Cloud } from "../../cloud/cloud.js";
import { scaleStatic } from "../../decide/disruption/static.js";
import { SECOND } from "../../model/duration.js";
import { isDeleting } from "../capacity-provider.js";
import { type LoopDeps, repeat } from "../loop.js";
import type { NodePools } from "../pools/node-pools.js";
import { launchNodes } from "../provision/launch-nodes.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { ForcedRemovals } from "./forced.js";
import { isKnown, snapshotOf } from "./step-check.js";

interface UpkeepDeps extends LoopDeps, Uses<"kube" | "settings" | "events"> {
  readonly cluster: Cluster;
  readonly cloud?: Cloud;
  readonly nodePools?: NodePools;
}

const POLL_MS = 5 * SECOND;

export function upkeep(deps: UpkeepDeps): Promise<void> {
  const { cluster, clock } = deps;
  const forced = new ForcedRemovals(deps);
  let done = { revision: -1, wakeAt: 0 };
  return repeat(deps, "disruption.upkeep", POLL_MS, async () => {
    const { revision } = cluster;
    if (revision === done.revision && clock.now() < done.wakeAt) return;
    if (!isKnown(cluster)) return;
    const wakeAt = await forced.advance();
    if (deps.settings.featureGates.StaticCapacity) await scaleStaticPools(deps);
    done = { revision, wakeAt };
  });
}

async function scaleStaticPools(deps: UpkeepDeps): Promise<void> {
  const { cluster, clock, settings } = deps;
  for (const pool of cluster.pools().filter(({ replicas }) => replicas !== undefined)) {
    const { launches, removals } = scaleStatic(snapshotOf(cluster), pool, clock.now(), settings.plan);
    // A node that is being replaced looks like a gap until its replacement is launched.
    const replacing = cluster
      .stateNodes()
      .some(
        (stateNode) =>
          cluster.isLeaving(stateNode.key) && !isDeleting(stateNode) && cluster.describe(stateNode).pool === pool.name,
      );
    if (!replacing && launches.length > 0) await launchNodes(deps, launches, "provisioned");
    for (const name of removals) await deps.cluster.removeNode(name, "deprovisioned");
  }
}
