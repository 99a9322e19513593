import { offeringOf } from "../../api/node/offering.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { Cloud, Instance, LaunchRequest, LaunchResult } from "../../cloud/cloud.js";
import { SHORTAGE_MS, thatOffering } from "../../cloud/launch.js";
import { hasStatus } from "../../kube/api.js";
import { FencedError } from "../../kube/fence.js";
import { MINUTE, SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, type Labels, ZONE } from "../../model/labels.js";
import type { Purchase } from "../../model/plan.js";
import type { Pool } from "../../model/pool.js";
import { formatResources } from "../../model/resources.js";
import { UNREGISTERED_TAINT, withTaints } from "../../model/taint.js";
import { clusterUidOf } from "../identity.js";
import { type NodePools, poolOf } from "../pools/node-pools.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { ATTEMPT_ANNOTATION, attemptOf } from "./annotations.js";
import { type LaunchChoices, requestsOf } from "./choices.js";
import { deleteClaim } from "./delete-claim.js";
import { isNodeClassCached, isStandalone, labelStandalone, launchPoolOf } from "./standalone.js";
import { reachedAt, setStage, warn } from "./status.js";

interface LaunchDeps extends Uses<"kube" | "clock" | "log" | "signal" | "events" | "metrics"> {
  readonly leading: () => boolean;
  readonly cluster: Cluster;
  readonly cloud: Cloud;
  readonly nodePools: NodePools;
}

const LAUNCH_TIMEOUT_MS = 5 * MINUTE;
/** How many of the cloud's errors one event quotes. */
const MAX_REASONS = 3;

/**
 * Launches a NodeClaim's instance. If that can't be done, it deletes the NodeClaim so that its pods are planned again.
 */
export async function launch(
  deps: LaunchDeps,
  claim: NodeClaim,
  launchChoices: LaunchChoices,
): Promise<number | undefined> {
  const { cluster, nodePools, cloud, clock } = deps;
  if (nodePools.writer.isSuperseded(claim)) return deleteClaim(deps, claim, "superseded").then(() => undefined);
  if (isStandalone(claim) && !(await isNodeClassCached(deps, claim))) return SECOND;
  const nodeClass = cluster.nodeClasses.get(claim.spec.nodeClassRef.name);
  const pool = launchPoolOf(deps, claim);
  const hasTimedOut = clock.now() >= reachedAt(claim) + LAUNCH_TIMEOUT_MS;
  if (!nodeClass || !pool || pool.blocked !== undefined) {
    if (!nodePools.ready || (attemptOf(claim) && !hasTimedOut)) return SECOND;
    warn(
      deps,
      claim,
      "NodeClassNotReady",
      `Can't launch, since ${pool?.blocked ?? "its NodePool is missing or not valid"}`,
    );
    await deleteClaim(deps, claim, "nodeclass_not_ready");
    return;
  }

  if (isStandalone(claim) && (await labelStandalone(deps, claim, pool)) !== claim) return 0;

  const choices = launchChoices.take(claim, pool);
  const attempts = new Attempts(deps, claim);
  let result: LaunchResult = { shortages: [] };
  try {
    const request = { ...requestOf(claim, pool, choices), clusterUid: clusterUidOf(cluster), nodeClass };
    if (choices.length > 0) result = await cloud.launch({ ...request, record: attempts.record });
  } catch (error) {
    if (attempts.refusal || deps.signal.aborted) throw attempts.refusal ?? error;
    await fail(deps, attempts.claim, choices, messageOf(error), hasTimedOut);
    throw error;
  }
  nodePools.shortages.setAside(pool.name, result.shortages);
  warnOfFailures(deps, attempts.claim, result);
  if (result.instance) await recordInstance(deps, attempts.claim, pool, result.instance);
  else await giveUp(deps, attempts.claim, choices, result);
  launchChoices.release(claim.metadata.name);
}

/** Reports each error that isn't a lack of capacity, even when an alternative was launched. */
function warnOfFailures(deps: LaunchDeps, claim: NodeClaim, { shortages }: LaunchResult): void {
  const reasons = new Set(shortages.flatMap(({ isFailure, reason }) => (isFailure ? reason : [])));
  if (reasons.size > 0) warn(deps, claim, "LaunchFailed", [...reasons].slice(0, MAX_REASONS).join("; "));
}

/**
 * Records each launch attempt on the NodeClaim before it is made. The write fails if the NodeClaim has changed
 * meanwhile.
 */
class Attempts {
  /** Why a write was refused, where that is no fault of the launch. */
  refusal?: unknown;

  constructor(
    private readonly deps: LaunchDeps,
    public claim: NodeClaim,
  ) {}

  readonly record: LaunchRequest["record"] = async (attempt) => {
    const { name, resourceVersion } = this.claim.metadata;
    const annotations = { [ATTEMPT_ANNOTATION]: JSON.stringify(attempt) };
    try {
      this.claim = await this.deps.kube.patch(
        NODE_CLAIM_KIND,
        { name },
        { metadata: { resourceVersion, annotations } },
      );
      // The cloud is called as soon as this returns, so this is the last chance to check the Lease.
      if (!this.deps.leading()) throw new FencedError();
    } catch (error) {
      if (hasStatus(error, 404, 409) || error instanceof FencedError) this.refusal = error;
      throw error;
    }
  };
}

function requestOf(
  claim: NodeClaim,
  pool: Pool,
  choices: readonly Purchase[],
): Omit<LaunchRequest, "clusterUid" | "nodeClass" | "record"> {
  const { name, uid = "", labels = {} } = claim.metadata;
  const { taints = [], startupTaints = [] } = claim.spec;
  return {
    claim: { name, uid },
    pool: pool.name,
    choices,
    labels,
    taints: withTaints(taints, [...startupTaints, UNREGISTERED_TAINT]),
    requests: requestsOf(claim),
    attempt: attemptOf(claim),
  };
}

/** Writes the instance's labels, size and provider ID on the NodeClaim, and marks it as launched. */
async function recordInstance(deps: LaunchDeps, claim: NodeClaim, pool: Pool, instance: Instance): Promise<void> {
  const { kube, nodePools, log } = deps;
  const { name, uid } = claim.metadata;
  const { instanceType, zone, capacityType, providerId } = instance;
  const given: Labels = {
    ...instance.labels,
    [INSTANCE_TYPE]: instanceType,
    [ZONE]: zone,
    [CAPACITY_TYPE]: capacityType,
  };
  const sold = offeringOf(pool.instanceTypes, given);
  nodePools.shortages.launched(pool.name, { ...instance, stockId: sold?.offering?.stock?.id });
  const labels = { ...sold?.type.labels, ...sold?.offering?.labels, ...given };
  const metadata = { uid, labels, annotations: instance.annotations };
  const labelled = await kube.patch<NodeClaim>(NODE_CLAIM_KIND, { name }, { metadata });
  await setStage(
    deps,
    labelled,
    { type: "Launched", status: "True" },
    {
      providerID: providerId,
      imageID: instance.imageId,
      capacity: sold && formatResources(sold.type.capacity),
      allocatable: sold && formatResources(sold.type.allocatable),
    },
  );
  log.info({ nodeClaim: name, providerId, instanceType, zone, capacityType }, "launched a NodeClaim");
}

/**
 * Deletes a NodeClaim that certainly has no instance. Its attempt is cleared first, so termination need not look for
 * one.
 */
async function giveUp(
  deps: LaunchDeps,
  claim: NodeClaim,
  asked: readonly Purchase[],
  { shortages }: LaunchResult,
): Promise<void> {
  const { kube, nodePools } = deps;
  if (asked.length > 0) nodePools.shortages.soldOut(poolOf(claim));
  if (shortages.length === 0) setAside(deps, claim, asked, "the cloud made no instance");
  const reasons = [...new Set(shortages.map(({ reason }) => reason))].slice(0, MAX_REASONS).join("; ");
  const why = reasons || "each is sold out, over a limit or much dearer than the planned one";
  warn(deps, claim, "InsufficientCapacityError", `None of its offerings can be launched: ${why}`);
  const { name, uid } = claim.metadata;
  await deleteClaim(deps, claim, "insufficient_capacity");
  if (!attemptOf(claim)) return;
  await kube.patch(NODE_CLAIM_KIND, { name }, { metadata: { uid, annotations: { [ATTEMPT_ANNOTATION]: null } } });
}

/** Reports a launch that threw. It is retried until its timeout, and the NodeClaim is then deleted. */
async function fail(
  deps: LaunchDeps,
  claim: NodeClaim,
  asked: readonly Purchase[],
  message: string,
  hasTimedOut: boolean,
): Promise<void> {
  warn(deps, claim, "LaunchFailed", message);
  if (!hasTimedOut) {
    await setStage(deps, claim, { type: "Launched", status: "Unknown", reason: "LaunchFailed", message });
    return;
  }
  setAside(deps, claim, asked.slice(0, 1), message);
  await deleteClaim(deps, claim, "liveness");
}

/** Marks the offerings as unavailable for a while, so that the next plan doesn't ask for the same ones. */
function setAside({ nodePools }: LaunchDeps, claim: NodeClaim, purchases: readonly Purchase[], reason: string): void {
  nodePools.shortages.setAside(
    poolOf(claim),
    purchases.map((purchase) => ({ ...thatOffering(purchase), poolOnly: true, forMs: SHORTAGE_MS, reason })),
  );
}
