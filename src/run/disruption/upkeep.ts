/** The changes that keep to no budget and no pause: expiry, repair, and the size of static pools. */
import { decideForced } from "../../decide/disruption/forced.js";
import { scaleStatic } from "../../decide/disruption/static.js";
import { SECOND } from "../../model/duration.js";
import type { Context } from "../context.js";
import { repeat } from "../loop.js";
import { poolOf } from "../pools/node-pools.js";
import { launchNodes } from "../provision/launch-nodes.js";
import { isDeleting, removeNode } from "../source.js";
import { ownOffering } from "../termination/notices.js";
import { isKnown, snapshotOf } from "./inspect.js";
import { tell } from "./marks.js";
import { removalReason } from "./words.js";

const POLL_MS = 5 * SECOND;

export function upkeep(context: Context): Promise<void> {
  const { cluster, clock } = context;
  let done = { revision: -1, wakeAt: 0 };
  return repeat(context, "disruption.upkeep", POLL_MS, async () => {
    const { revision } = cluster;
    if (revision === done.revision && clock.now() < done.wakeAt) return;
    if (!isKnown(cluster)) return;
    const wakeAt = await removeForced(context);
    if (context.settings.featureGates.StaticCapacity) await scaleStaticPools(context);
    done = { revision, wakeAt };
  });
}

async function removeForced(context: Context): Promise<number> {
  const { cluster, clock, cloud, settings, log } = context;
  const rules = (cloud?.conditionRules ?? []).filter(
    ({ action }) => action !== "repair" || settings.featureGates.NodeRepair,
  );
  const nodes = cluster.members().map((member) => cluster.describe(member));
  const { removals, withheld, wakeAt } = decideForced({ pools: cluster.pools(), nodes }, clock.now(), rules);
  for (const { node, message } of withheld)
    tell(context, node, { type: "Warning", reason: "NodeRepairBlocked", message });
  for (const { node, reason, message } of removals) {
    const member = cluster.member(node);
    // A drain that is under way may be stuck on the very node that is unwell, so repair still forces it.
    const force = reason === "Unhealthy";
    if (!member || (isDeleting(member) && !force)) continue;
    if (reason === "Interrupted" && member.claim) {
      const soldOutForMs = rules.find(({ action }) => action === "interrupt")?.soldOutForMs;
      context.nodePools?.shortages.setAside(
        poolOf(member.claim),
        ownOffering(member.claim, { soldOutForMs, reason: message }),
      );
    }
    await removeNode(context, node, removalReason(reason), { force });
    if (isDeleting(member)) continue;
    tell(context, node, { reason: "DisruptionTerminating", message: `Disrupting node (${reason}): ${message}` });
    log.info({ node, reason, cause: message }, "removed a node");
  }
  return wakeAt;
}

async function scaleStaticPools(context: Context): Promise<void> {
  const { cluster, clock, settings } = context;
  for (const pool of cluster.pools().filter(({ replicas }) => replicas !== undefined)) {
    const { launches, removals } = scaleStatic(snapshotOf(cluster), pool, clock.now(), settings.plan);
    // A node that is being replaced looks like a gap until its replacement is launched.
    const replacing = cluster
      .members()
      .some(
        (member) => cluster.isLeaving(member.key) && !isDeleting(member) && cluster.describe(member).pool === pool.name,
      );
    if (!replacing && launches.length > 0) await launchNodes(context, launches, "provisioned");
    for (const name of removals) await removeNode(context, name, "deprovisioned");
  }
}
