import type { NodeRecord } from "../../api/node/record.js";
import { apiVersionOf, NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { DO_NOT_SYNC_TAINTS_LABEL, REGISTERED_LABEL, TERMINATION_FINALIZER } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { formatDuration, MINUTE } from "../../model/duration.js";
import { ZONE } from "../../model/labels.js";
import { UNREGISTERED_TAINT, withoutTaints, withTaints } from "../../model/taint.js";
import { editNode, type NodeEdit } from "../edit.js";
import { type NodePools, poolOf } from "../pools/node-pools.js";
import type { Cluster } from "../state/cluster.js";
import { hold } from "../steering/marks.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { ATTEMPT_ANNOTATION, PLAN_ANNOTATION } from "./annotations.js";
import { deleteClaim } from "./delete-claim.js";
import { reachedAt, setStage, warn } from "./status.js";

interface RegisterDeps extends Uses<"kube" | "clock" | "log" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly nodePools: NodePools;
}

const REGISTRATION_TIMEOUT_MS = 15 * MINUTE;

/** Joins a claim to its Node, once the kubelet has made it. */
export async function register(deps: RegisterDeps, claim: NodeClaim, node?: NodeRecord): Promise<number | undefined> {
  if (!node) return awaitNode(deps, claim);
  const { name, labels } = node.metadata;
  if (labels[REGISTERED_LABEL] !== "true" && !node.taints.some(({ key }) => key === UNREGISTERED_TAINT.key)) {
    const message = `Node ${name} joined without the taint ${UNREGISTERED_TAINT.key}, so pods may have reached it too early`;
    warn(deps, claim, "UnregisteredTaintMissing", message);
  }
  await editNode(deps, name, (fresh) => registration(deps, claim, fresh));
  await setStage(deps, claim, { type: "Registered", status: "True" }, { nodeName: name });
  deps.metrics.count("karpenter_nodes_created_total", {
    nodepool: poolOf(claim),
    zone: claim.metadata.labels?.[ZONE] ?? "",
  });
  deps.log.info({ nodeClaim: claim.metadata.name, node: name }, "registered a node");
}

async function awaitNode(deps: RegisterDeps, claim: NodeClaim): Promise<number | undefined> {
  const launchedAt = reachedAt(claim, "Launched");
  const leftMs = launchedAt + REGISTRATION_TIMEOUT_MS - deps.clock.now();
  if (leftMs > 0) return leftMs;
  // A cache that is behind may lack the Node.
  if (deps.cluster.nodes.problem) return MINUTE;
  const reason = `did not register within ${formatDuration(REGISTRATION_TIMEOUT_MS)}`;
  warn(deps, claim, "RegistrationTimedOut", `Its node ${reason}`);
  deps.nodePools.backoff.failed(poolOf(claim), launchedAt, reason);
  await deleteClaim(deps, claim, "liveness");
}

/** Registration is one write, so that no pod slips in between the unregistered taint and steering's startup hold. */
function registration(
  { cluster, steering, clock }: RegisterDeps,
  claim: NodeClaim,
  node: NodeRecord,
): NodeEdit | undefined {
  const { labels, finalizers = [], ownerReferences = [] } = node.metadata;
  const isUnregistered = node.taints.some(({ key }) => key === UNREGISTERED_TAINT.key);
  // Adding startup taints a second time would put back those that have been lifted.
  if (labels[REGISTERED_LABEL] === "true" && !isUnregistered) return undefined;
  const { name, uid = "" } = claim.metadata;
  const { [PLAN_ANNOTATION]: _plan, [ATTEMPT_ANNOTATION]: _attempt, ...annotations } = claim.metadata.annotations ?? {};
  const { taints = [], startupTaints = [] } = labels[DO_NOT_SYNC_TAINTS_LABEL] === "true" ? {} : claim.spec;
  const steers = steering.enabled && !node.unschedulable && cluster.isNominated(name);
  const all = withTaints(withoutTaints(node.taints, UNREGISTERED_TAINT.key), [...taints, ...startupTaints]);
  const held = steers ? hold({ ...node, taints: all }, clock.now()) : undefined;
  const owner = {
    apiVersion: apiVersionOf(NODE_CLAIM_KIND),
    kind: NODE_CLAIM_KIND.kind,
    name,
    uid,
    blockOwnerDeletion: true,
  };
  return {
    labels: { ...claim.metadata.labels, [REGISTERED_LABEL]: "true" },
    annotations: { ...annotations, ...held?.annotations },
    taints: held?.taints ?? all,
    finalizers: [...new Set([...finalizers, TERMINATION_FINALIZER])],
    ownerReferences: [...ownerReferences.filter((other) => other.uid !== uid), owner],
  };
}
