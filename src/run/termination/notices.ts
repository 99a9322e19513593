import * as z from "zod";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { Cloud, InstanceNotice, Shortage } from "../../cloud/cloud.js";
import type { HealthNotice } from "../../decide/disruption/forced.js";
import { hasStatus } from "../../kube/api.js";
import { NODE } from "../../kube/kinds.js";
import { SECOND } from "../../model/duration.js";
import type { CapacityType } from "../../model/instance-type.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, ZONE } from "../../model/labels.js";
import { reportsReady } from "../../model/node.js";
import { deleteClaim } from "../lifecycle/delete-claim.js";
import { type LoopDeps, workOn } from "../loop.js";
import { readNote } from "../note.js";
import { type NodePools, poolOf } from "../pools/node-pools.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { markInterrupted } from "./last-replica.js";

interface NoticesDeps extends LoopDeps, Uses<"kube" | "events"> {
  readonly cluster: Cluster;
  readonly cloud: Cloud;
  readonly nodePools: NodePools;
}

/** On a NodeClaim: the cloud's last word on the health of its instance. */
export const NOTICE_ANNOTATION = "dovetail.sh/health-notice";
const healthNoticeSchema = z.object({ action: z.enum(["repair", "retire"]), message: z.string(), at: z.number() });

/** Keeps a poll that returns at once from spinning. */
const MIN_PERIOD_MS = SECOND;
/** Where Karpenter's metrics don't spell an event's reason in snake case. */
const MESSAGE_TYPES: ReadonlyMap<string, string> = new Map([
  ["SpotRebalanceRecommendation", "rebalance_recommendation"],
  ["InstanceUnhealthy", "scheduled_change"],
  ["InstanceStopping", "instance_stopped"],
  ["InstanceTerminating", "instance_terminated"],
]);

/** Acts on what the cloud says of instances, such as a spot warning. */
export async function instanceNotices(deps: NoticesDeps): Promise<void> {
  const { cloud, clock, signal } = deps;
  if (!cloud.poll) return;
  const queue = workOn(
    deps,
    "interruption",
    async () => {
      const startedAt = clock.now();
      let heard = false;
      await cloud.poll?.((notice) => {
        heard = true;
        return handle(deps, notice);
      }, signal);
      return heard ? 0 : Math.max(startedAt + MIN_PERIOD_MS - clock.now(), 0);
    },
    { backoff: { baseMs: SECOND, maxMs: 20 * SECOND } },
  );
  queue.add("poll");
  await queue.run(signal);
}

async function handle(deps: NoticesDeps, notice: InstanceNotice): Promise<void> {
  const { cluster, nodePools, events, metrics } = deps;
  const { instanceId, action, reason, message } = notice;
  metrics.count("karpenter_interruption_received_messages_total", { message_type: messageTypeOf(reason) });
  const claim = [...cluster.claims.values()].find(
    ({ status }) => status?.providerID?.split(/[/.]/).at(-1) === instanceId,
  );
  nodePools.shortages.setAside(claim ? poolOf(claim) : "", [
    ...(notice.shortages ?? []),
    ...(claim ? ownOffering(claim, notice) : []),
  ]);
  if (!claim) return;
  const { [INSTANCE_TYPE]: instanceType, [ZONE]: zone } = claim.metadata.labels ?? {};
  if (reason === "SpotInterrupted" && instanceType && zone) nodePools.interruptions.record(instanceType, zone);
  const node = cluster.stateNode(claim.metadata.name)?.node;
  const tell = (type: "Normal" | "Warning", why: string, text: string): void => {
    events.record({ kind: NODE_CLAIM_KIND, object: claim.metadata, type, reason: why, message: text });
    if (node) events.record({ kind: NODE, object: node.metadata, type, reason: why, message: text });
  };
  tell(action === "inform" ? "Normal" : "Warning", reason, message);
  if (action === "inform") return;
  if (action === "repair" || action === "retire") return keepForUpkeep(deps, claim, { action, message });
  tell("Warning", "TerminatingOnInterruption", "An interruption has started the node's termination");
  // The cloud's word alone takes no pod past its budget.
  const force = action === "force" && !(node && reportsReady(node));
  await deleteClaim(deps, claim, messageTypeOf(reason), { force });
  if (node) await markInterrupted(deps, node.metadata.name);
}

/** Many such notices may come at once, so their nodes are removed under the brake. The claim keeps each for any leader. */
async function keepForUpkeep(
  { kube, clock }: NoticesDeps,
  claim: NodeClaim,
  notice: Omit<HealthNotice, "at">,
): Promise<void> {
  if (healthNoticeOf(claim)?.action === "retire") return;
  const { name, uid } = claim.metadata;
  const annotations = { [NOTICE_ANNOTATION]: JSON.stringify({ ...notice, at: clock.now() }) };
  await kube.patch(NODE_CLAIM_KIND, { name }, { metadata: { uid, annotations } }).catch((error) => {
    if (!hasStatus(error, 404)) throw error;
  });
}

export function healthNoticeOf({ metadata }: NodeClaim): HealthNotice | undefined {
  return readNote(metadata.annotations?.[NOTICE_ANNOTATION], healthNoticeSchema);
}

export function ownOffering(
  { metadata }: NodeClaim,
  { soldOutForMs, reason }: Pick<InstanceNotice, "soldOutForMs" | "reason">,
): Shortage[] {
  const { [INSTANCE_TYPE]: instanceType, [ZONE]: zone, [CAPACITY_TYPE]: capacityType } = metadata.labels ?? {};
  if (!soldOutForMs || !instanceType) return [];
  return [
    { instanceTypes: [instanceType], zone, capacityType: capacityType as CapacityType, forMs: soldOutForMs, reason },
  ];
}

function messageTypeOf(reason: string): string {
  return MESSAGE_TYPES.get(reason) ?? reason.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
}
