import { NODE_OVERLAY_KIND } from "../../api/schema/kinds.js";
import { MINUTE } from "../../model/duration.js";
import type { CloudContext } from "../context.js";
import { periodically } from "../loop.js";
import { readiness, setConditions, verdict } from "../set-conditions.js";

/** Says of each NodeOverlay whether it is in force. */
export async function overlayStatus(context: CloudContext): Promise<void> {
  const { cluster, nodePools, settings, signal } = context;
  if (!settings.featureGates.NodeOverlay) return;
  const loop = periodically(context, "nodeoverlay.status", MINUTE, async () => {
    for (const { stored, error } of [...cluster.overlays.values()]) {
      const problem = error ?? nodePools.configured.conflicts.get(stored.metadata.name);
      const valid = verdict("ValidationSucceeded", error ? "RuntimeValidation" : "Conflict", problem);
      await setConditions(context, NODE_OVERLAY_KIND, stored, [valid, readiness([valid])]);
    }
  });
  for (const cache of [cluster.overlays, cluster.nodePools, cluster.nodeClasses]) cache.subscribe(() => loop.trigger());
  await loop.run(signal);
}
