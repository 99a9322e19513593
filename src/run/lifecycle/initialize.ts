import { toBudget } from "../../api/budget.js";
import { isKeptUninitialized, toNode } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import { offered } from "../../api/object.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { INITIALIZED_LABEL } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import { doNotDisruptBlocker } from "../../decide/disruption/blockers.js";
import { DO_NOT_DISRUPT } from "../../model/annotations.js";
import { formatDuration } from "../../model/duration.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import { reportsReady } from "../../model/node.js";
import { belongsToNode } from "../../model/pod.js";
import { amountOf } from "../../model/resources.js";
import { guards } from "../../model/snapshot.js";
import { CORDON_TAINT, formatTaint, RESERVED_TAINT_KEY, sameTaint, withoutTaints } from "../../model/taint.js";
import { editNode } from "../edit.js";
import { type NodePools, poolOf } from "../pools/node-pools.js";
import type { ConditionEdit } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import { readPodsOn } from "../state/uncached.js";
import type { Uses } from "../uses.js";
import { ATTEMPT_ANNOTATION, DRIVERS_ANNOTATION, PLAN_ANNOTATION } from "./annotations.js";
import { requestsOf } from "./choices.js";
import { deleteClaim } from "./delete-claim.js";
import { reachedAt, setStage, warn } from "./status.js";

interface InitializeDeps extends Uses<"kube" | "clock" | "log" | "settings" | "events" | "metrics"> {
  readonly cluster: Cluster;
  readonly nodePools: NodePools;
}

/** A node with less than this share of an expected resource fails the consistency check. */
const LEAST_SHARE = 0.9;

interface NotInitialized {
  readonly reason: string;
  /** Words that complete a sentence which begins "the node". */
  readonly message: string;
  readonly resource?: string;
}

/** Marks a registered node as usable, once it is. */
export async function initialize(
  deps: InitializeDeps,
  claim: NodeClaim,
  node: NodeRecord,
): Promise<number | undefined> {
  const lack = whyNotInitialized(deps, claim, node);
  if (lack) return wait(deps, claim, node, lack);
  const { kube, nodePools, log } = deps;
  const { name, uid } = claim.metadata;
  await editNode(deps, node.metadata.name, () => ({ labels: { [INITIALIZED_LABEL]: "true" } }));
  await setStage(deps, claim, { type: "Initialized", status: "True" }, {}, [consistency(deps, claim, node)]);
  nodePools.backoff.succeeded(poolOf(claim), node.allocatable);
  log.info({ nodeClaim: name, node: node.metadata.name }, "initialised a node");
  const annotations = { [PLAN_ANNOTATION]: null, [ATTEMPT_ANNOTATION]: null };
  await kube.patch(NODE_CLAIM_KIND, { name }, { metadata: { uid, annotations } });
}

/** A node that is much smaller than its type points to a wrong image, kubelet setting or overlay. */
function consistency(deps: InitializeDeps, claim: NodeClaim, node: NodeRecord): ConditionEdit {
  const type = "ConsistentStateFound";
  const expected = offered.safeParse(claim.status?.capacity).data ?? {};
  const short = Object.keys(requestsOf(claim)).filter(
    (name) =>
      amountOf(node.capacity, name) < LEAST_SHARE * amountOf(expected, name) &&
      !deps.cluster.devices.serves(node.metadata.name, name),
  );
  if (short.length === 0) return { type, status: "True" };
  const message = `The node has less than ${LEAST_SHARE * 100}% of the expected ${short.join(", ")}`;
  warn(deps, claim, "FailedConsistencyCheck", message);
  return { type, status: "False", reason: "ConsistencyCheckFailed", message };
}

function whyNotInitialized(
  { cluster: { devices } }: InitializeDeps,
  claim: NodeClaim,
  node: NodeRecord,
): NotInitialized | undefined {
  if (!reportsReady(node)) return { reason: "NodeNotReady", message: "is not Ready" };
  // A plan's view of a starting node leaves out just those taints that are due to be lifted.
  const lasting = toNode({ node, claim: { ...claim, status: undefined } }).taints;
  const passing = withoutTaints(node.taints, RESERVED_TAINT_KEY, CORDON_TAINT.key).find(
    (taint) => !lasting.some((other) => sameTaint(taint, other)),
  );
  if (passing) return { reason: "StartupTaintsExist", message: `still has the taint ${formatTaint(passing)}` };
  const requests = requestsOf(claim);
  const resource = Object.keys(requests).find(
    (name) =>
      amountOf(requests, name) > 0 &&
      amountOf(node.allocatable, name) <= 0 &&
      !devices.serves(node.metadata.name, name),
  );
  if (resource) return { reason: "ResourceNotRegistered", message: `has no ${resource}`, resource };
  const published = devices.driversOn(node.metadata.name);
  const driver = claim.metadata.annotations?.[DRIVERS_ANNOTATION]
    ?.split(",")
    .find((it) => it && !published.includes(it));
  return driver ? { reason: "DRADriverPoolsNotPublished", message: `has no ResourceSlice of ${driver}` } : undefined;
}

/** Waits out the timeout. The node is then replaced, unless it is in use. */
async function wait(
  deps: InitializeDeps,
  claim: NodeClaim,
  node: NodeRecord,
  lack: NotInitialized,
): Promise<number | undefined> {
  const { cluster, clock, settings, nodePools } = deps;
  const timeoutMs = settings.initializationTimeoutMs;
  const leftMs = reachedAt(claim, "Registered") + timeoutMs - clock.now();
  if (leftMs > 0) {
    const message = `The node ${lack.message}`;
    await setStage(deps, claim, { type: "Initialized", status: "Unknown", reason: lack.reason, message });
    return leftMs;
  }
  const use = await whyInUse(deps, node);
  const reason = `${lack.message} after ${formatDuration(timeoutMs)}`;
  const message = `The node ${reason}, ${use ? `but is kept, since ${use}` : "and is replaced"}`;
  const isFirst = !isKeptUninitialized(claim);
  if (isFirst || !use) warn(deps, claim, "InitializationTimedOut", message);
  // A node that is in use, and that no pod still waits for, says nothing against its pool.
  if (isFirst && (!use || cluster.isNominated(claim.metadata.name))) {
    nodePools.backoff.failed(poolOf(claim), reachedAt(claim, "Launched"), reason, lack.resource);
    if (lack.resource) nodePools.sizes.forget(poolOf(claim), node.metadata.labels[INSTANCE_TYPE] ?? "");
  }
  if (!use) return deleteClaim(deps, claim, "liveness").then(() => undefined);
  // From now on plans take the node as it is, and the pods that don't fit on it get another.
  await setStage(deps, claim, { type: "Initialized", status: "False", reason: lack.reason, message });
  return timeoutMs;
}

/**
 * Why the timeout may not end the node. A pod under any PodDisruptionBudget counts, even one that allows an eviction
 * now, since a terminationGracePeriod would take the drain past it later.
 */
async function whyInUse(deps: InitializeDeps, { metadata }: NodeRecord): Promise<string | undefined> {
  const { cluster, clock } = deps;
  if (metadata.annotations[DO_NOT_DISRUPT] === "true") return `it has ${DO_NOT_DISRUPT}`;
  const budgets = [...cluster.budgets.values()].map((budget) => toBudget(budget));
  for (const record of await readPodsOn(deps, [metadata.name])) {
    const { pod, phase } = record;
    if (belongsToNode(pod) || pod.deletedAt !== undefined) continue;
    if (phase !== "Pending") return `pod ${pod.id} runs on it`;
    const { unplaceable, allocatedClaims } = cluster.devices.pod(pod).shape;
    if (!pod.owner || unplaceable || allocatedClaims) return `pod ${pod.id} can't be replaced`;
    const budget = budgets.find((each) => guards(each, pod.shape));
    if (budget) return `PodDisruptionBudget ${budget.id} covers pod ${pod.id}`;
    const hold = doNotDisruptBlocker(pod, clock.now());
    if (hold) return hold.message;
  }
  return undefined;
}
