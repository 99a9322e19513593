import { NODE_OVERLAY_KIND } from "../../api/schema/kinds.js";
import { MINUTE } from "../../model/duration.js";
import { type LoopDeps, periodically } from "../loop.js";
import { readiness, setConditions, verdict } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import type { NodePools } from "./node-pools.js";

interface OverlayStatusDeps extends LoopDeps, Uses<"kube" | "settings"> {
  readonly cluster: Cluster;
  readonly nodePools: NodePools;
}

/** Says of each NodeOverlay whether it is in force. */
export async function overlayStatus(deps: OverlayStatusDeps): Promise<void> {
  const { cluster, nodePools, settings, signal } = deps;
  if (!settings.featureGates.NodeOverlay) return;
  const loop = periodically(deps, "nodeoverlay.status", MINUTE, async () => {
    for (const { stored, error } of [...cluster.overlays.values()]) {
      const problem = error ?? nodePools.configured.conflicts.get(stored.metadata.name);
      const valid = verdict("ValidationSucceeded", error ? "RuntimeValidation" : "Conflict", problem);
      await setConditions(deps, NODE_OVERLAY_KIND, stored, [valid, readiness([valid])]);
    }
  });
  for (const cache of [cluster.overlays, cluster.nodePools, cluster.nodeClasses]) cache.subscribe(() => loop.trigger());
  await loop.run(signal);
}
