import { toNode } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import { offered } from "../../api/object.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { INITIALIZED_LABEL } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { formatDuration } from "../../model/duration.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import { reportsReady } from "../../model/node.js";
import { belongsToNode } from "../../model/pod.js";
import { amountOf } from "../../model/resources.js";
import { CORDON_TAINT, formatTaint, RESERVED_TAINT_KEY, sameTaint, withoutTaints } from "../../model/taint.js";
import type { CloudContext } from "../context.js";
import { editNode } from "../edit.js";
import { poolOf } from "../pools/node-pools.js";
import type { ConditionEdit } from "../set-conditions.js";
import { ATTEMPT_ANNOTATION, ORDER_ANNOTATION, orderOf } from "./annotations.js";
import { requestsOf } from "./choices.js";
import { deleteClaim } from "./delete-claim.js";
import { reachedAt, setStage, warn } from "./status.js";

const LEAST_SHARE = 0.9;

interface Lack {
  readonly reason: string;
  /** Follows "the node". */
  readonly message: string;
  readonly resource?: string;
}

/** Marks a registered node as usable, once it is. */
export async function initialize(
  context: CloudContext,
  claim: NodeClaim,
  node: NodeRecord,
): Promise<number | undefined> {
  const lack = lackOf(claim, node);
  if (lack) return wait(context, claim, node, lack);
  const { kube, nodePools, log } = context;
  const { name, uid } = claim.metadata;
  await editNode(context, node.metadata.name, () => ({ labels: { [INITIALIZED_LABEL]: "true" } }));
  await setStage(context, claim, { type: "Initialized", status: "True" }, {}, [consistency(context, claim, node)]);
  nodePools.duds.succeeded(poolOf(claim), node.allocatable);
  log.info({ nodeClaim: name, node: node.metadata.name }, "initialised a node");
  const annotations = { [ORDER_ANNOTATION]: null, [ATTEMPT_ANNOTATION]: null };
  await kube.patch(NODE_CLAIM_KIND, { name }, { metadata: { uid, annotations } });
}

/** A node that is much smaller than its type points to a wrong image, kubelet setting or overlay. */
function consistency(context: CloudContext, claim: NodeClaim, node: NodeRecord): ConditionEdit {
  const type = "ConsistentStateFound";
  const expected = offered.safeParse(claim.status?.capacity).data ?? {};
  const short = Object.keys(requestsOf(claim)).filter(
    (name) => amountOf(node.capacity, name) < LEAST_SHARE * amountOf(expected, name),
  );
  if (short.length === 0) return { type, status: "True" };
  const message = `The node has less than ${LEAST_SHARE * 100}% of the expected ${short.join(", ")}`;
  warn(context, claim, "FailedConsistencyCheck", message);
  return { type, status: "False", reason: "ConsistencyCheckFailed", message };
}

function lackOf(claim: NodeClaim, node: NodeRecord): Lack | undefined {
  if (!reportsReady(node)) return { reason: "NodeNotReady", message: "is not Ready" };
  // A plan's view of a starting node leaves out just those taints that are due to be lifted.
  const lasting = toNode({ node, claim }).taints;
  const passing = withoutTaints(node.taints, RESERVED_TAINT_KEY, CORDON_TAINT.key).find(
    (taint) => !lasting.some((other) => sameTaint(taint, other)),
  );
  if (passing) return { reason: "StartupTaintsExist", message: `still has the taint ${formatTaint(passing)}` };
  const requests = requestsOf(claim);
  const resource = Object.keys(requests).find(
    (name) => amountOf(requests, name) > 0 && amountOf(node.allocatable, name) <= 0,
  );
  return resource ? { reason: "ResourceNotRegistered", message: `has no ${resource}`, resource } : undefined;
}

async function wait(
  context: CloudContext,
  claim: NodeClaim,
  node: NodeRecord,
  lack: Lack,
): Promise<number | undefined> {
  const { cluster, clock, settings, nodePools } = context;
  const timeoutMs = settings.initializationTimeoutMs;
  const leftMs = reachedAt(claim, "Registered") + timeoutMs - clock.now();
  // Karpenter has no such timeout, so it may have left a node like this that serves its pods well enough.
  const serves = !orderOf(claim) && cluster.podsOn(node.metadata.name).some(({ pod }) => !belongsToNode(pod));
  if (leftMs > 0 || (serves && !cluster.isNominated(claim.metadata.name))) {
    const message = `The node ${lack.message}`;
    await setStage(context, claim, { type: "Initialized", status: "Unknown", reason: lack.reason, message });
    return leftMs > 0 ? leftMs : timeoutMs;
  }
  const reason = `${lack.message} after ${formatDuration(timeoutMs)}`;
  warn(context, claim, "InitializationTimedOut", `The node ${reason}, and is replaced`);
  nodePools.duds.failed(poolOf(claim), reachedAt(claim, "Launched"), reason, lack.resource);
  if (lack.resource) nodePools.sizes.forget(poolOf(claim), node.metadata.labels[INSTANCE_TYPE] ?? "");
  await deleteClaim(context, claim, "liveness");
}
