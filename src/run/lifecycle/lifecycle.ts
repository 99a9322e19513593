import { toNode } from "../../api/node/merge.js";
import type { NodeRecord } from "../../api/node/record.js";
import { NODE_CLAIM_KIND } from "../../api/schema/kinds.js";
import { TERMINATION_FINALIZER } from "../../api/schema/names.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { Cloud } from "../../cloud/cloud.js";
import { isTrue } from "../../kube/conditions.js";
import { addFinalizer } from "../../kube/finalizers.js";
import { NODE } from "../../kube/kinds.js";
import { formatDuration, SECOND } from "../../model/duration.js";
import { INSTANCE_TYPE } from "../../model/labels.js";
import { formatTaint, UNREGISTERED_TAINT, withoutTaints } from "../../model/taint.js";
import { isDeleting, type StateNode } from "../capacity-provider.js";
import { editNode } from "../edit.js";
import { type LoopDeps, workOn } from "../loop.js";
import { type NodePools, poolOf } from "../pools/node-pools.js";
import type { Cluster } from "../state/cluster.js";
import type { Steering } from "../steering/steering.js";
import type { Uses } from "../uses.js";
import { LaunchChoices } from "./choices.js";
import { deleteClaim } from "./delete-claim.js";
import { Finalizer } from "./finalize.js";
import { initialize } from "./initialize.js";
import { launch } from "./launch.js";
import { register } from "./register.js";
import { STRAY_TAINT_GRACE_MS, settlesAt, strayTaints } from "./stray-taints.js";

interface LifecycleDeps extends LoopDeps, Uses<"kube" | "settings" | "events"> {
  readonly leading: () => boolean;
  readonly cluster: Cluster;
  readonly steering: Steering;
  readonly cloud: Cloud;
  readonly nodePools: NodePools;
}

/** High, so that a cloud can batch the launches that reach it together, and one that hangs holds up no other. */
const CONCURRENCY = 1000;
const BACKOFF = { baseMs: 200, maxMs: 30 * SECOND };

/**
 * Takes each NodeClaim through launch, registration, initialisation and termination. One queue does it all, so no
 * launch races its own termination.
 */
export function lifecycle(deps: LifecycleDeps): Promise<void> {
  const { cluster, signal } = deps;
  const choices = new LaunchChoices(deps);
  const finalizer = new Finalizer(deps);

  async function reconcile(key: string): Promise<number | undefined> {
    if (!cluster.claims.get(key)?.status?.providerID) await deps.nodePools.writer.headStart;
    const stateNode = cluster.stateNode(key);
    if (!stateNode) choices.release(key);
    if (stateNode?.key !== key) return undefined;
    if (isDeleting(stateNode)) return finalizer.advance(stateNode);
    return stateNode.claim && advance(deps, stateNode.claim, stateNode, choices);
  }

  const queue = workOn(deps, "nodeclaim.lifecycle", reconcile, { concurrency: CONCURRENCY, backoff: BACKOFF });
  cluster.claims.subscribe((name, claim, previous) => {
    // Each failed launch writes to its claim, which must not cut the backoff short.
    if (claim && previous && !claim.status?.providerID && !claim.metadata.deletionTimestamp) return;
    queue.add(name);
    if (!claim && previous?.status?.nodeName) queue.add(previous.status.nodeName);
  });
  cluster.nodes.subscribe((name, node, previous) => {
    const [claim] = cluster.claims.byIndex("providerId", (node ?? previous)?.providerId ?? "");
    queue.add(claim?.metadata.name ?? name);
  });
  cluster.resourceSlices.subscribe((_name, slice) => {
    const key = cluster.stateNode(slice?.value?.nodeName ?? "")?.key;
    if (key) queue.add(key);
  });
  cluster.pods.subscribe((_id, record, previous) => {
    const nodeName = record && !record.finished ? undefined : previous?.pod.nodeName;
    const stateNode = nodeName === undefined ? undefined : cluster.stateNode(nodeName);
    if (stateNode && isDeleting(stateNode)) queue.addAfter(stateNode.key, SECOND / 4);
  });
  for (const { key } of cluster.stateNodes()) queue.add(key);
  return queue.run(signal);
}

/** Takes the next step for a NodeClaim that is not being deleted. Returns how soon to look again, in milliseconds. */
async function advance(
  deps: LifecycleDeps,
  claim: NodeClaim,
  stateNode: StateNode,
  choices: LaunchChoices,
): Promise<number | undefined> {
  const { node } = stateNode;
  const finalizer = addFinalizer(claim.metadata, TERMINATION_FINALIZER);
  if (finalizer) {
    await deps.kube.patch(NODE_CLAIM_KIND, claim.metadata, finalizer);
    return 0;
  }
  if (!claim.status?.providerID) return launch(deps, claim, choices);
  if (node) learnSize(deps, claim, node);
  if (!isTrue(claim.status.conditions, "Registered")) return register(deps, claim, node);
  if (!node) return dropIfNodeIsGone(deps, claim);
  // On Alibaba Cloud, the script that joins the node can put the taint back after the node has registered.
  if (node.taints.some(({ key }) => key === UNREGISTERED_TAINT.key))
    await editNode(deps, node.metadata.name, ({ taints }) => ({
      taints: withoutTaints(taints, UNREGISTERED_TAINT.key),
    }));
  warnOfStrayTaints(deps, claim, stateNode);
  return isTrue(claim.status.conditions, "Initialized") ? undefined : initialize(deps, claim, node);
}

/** Records the node's real size for later plans, unless its NodePool or NodeClass has changed since its launch. */
export function learnSize(
  { cluster, nodePools }: Pick<LifecycleDeps, "cluster" | "nodePools">,
  claim: NodeClaim,
  node: NodeRecord,
): void {
  const nodePool = cluster.nodePools.get(poolOf(claim))?.value;
  const version = nodePools.versionOf(claim.metadata.annotations);
  const instanceType = claim.metadata.labels?.[INSTANCE_TYPE];
  if (!instanceType || !nodePool || version !== nodePools.currentVersionOf(nodePool)) return;
  const initialized = isTrue(claim.status?.conditions, "Initialized");
  nodePools.sizes.learn({ pool: poolOf(claim), version }, instanceType, node, initialized);
}

/** Warns of each taint on a new node that its NodePool doesn't list. */
function warnOfStrayTaints({ clock, events }: LifecycleDeps, claim: NodeClaim, stateNode: StateNode): void {
  const { node } = stateNode;
  if (!node || clock.now() >= settlesAt(stateNode)) return;
  const described = toNode({ node, claim });
  for (const taint of described.phase === "leaving" ? [] : strayTaints(claim, described)) {
    const message =
      `The taint ${formatTaint(taint)} is not among those of NodePool ${poolOf(claim)}. The node is given ` +
      `${formatDuration(STRAY_TAINT_GRACE_MS)} to shed it; if it always does, list it in startupTaints`;
    events.record({ kind: NODE, object: node.metadata, type: "Warning", reason: "UnlistedTaint", message });
  }
}

/** A kubelet registers only once, so an instance whose Node was removed past its finalizer will never serve again. */
async function dropIfNodeIsGone(deps: LifecycleDeps, claim: NodeClaim): Promise<number | undefined> {
  const name = claim.status?.nodeName;
  if (!name || (await deps.kube.get(NODE, { name }))) return 30 * SECOND;
  await deleteClaim(deps, claim, "garbage_collected");
}
