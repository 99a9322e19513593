/** Finds what Dovetail has written on a cluster, and how to take it off. What operators wrote stays. */

import { readNode } from "../api/node/record.js";
import { BESIDE_KARPENTER, handBackPatch, isMarked } from "../api/pool/hand-over.js";
import { NODE_CLAIM_KIND, NODE_POOL_KIND } from "../api/schema/kinds.js";
import type { NodeClaim } from "../api/schema/node-claim.js";
import type { NodePool } from "../api/schema/node-pool.js";
import type { Kind, KubeApi, KubeObject } from "../kube/api.js";
import { keyOf } from "../kube/key.js";
import { DEPLOYMENT, NODE } from "../kube/kinds.js";
import { listAll, listIfInstalled } from "../kube/list.js";
import { MOVE_ANNOTATION } from "../model/annotations.js";
import { NODE_POOL } from "../model/labels.js";
import { RETIRING_TAINT } from "../model/move.js";
import { DISRUPTED_TAINT, withoutTaints } from "../model/taint.js";
import { DISRUPTION_ALLOWED } from "./disruption/conditions.js";
import { DISRUPTION_REASON } from "./disruption/marks.js";
import { FAILURES_ANNOTATION } from "./disruption/rollout.js";
import { SURGED_LABEL, takeBackSurge } from "./disruption/surge.js";
import { FENCE_ANNOTATION } from "./fence.js";
import { PROTECTED_ANNOTATION, REMOVAL_ANNOTATION, removalOf, restored } from "./groups/marks.js";
import { groupSettings } from "./groups/settings.js";
import { ATTEMPT_ANNOTATION, PLAN_ANNOTATION } from "./lifecycle/annotations.js";
import { INTERRUPTION_HANDLING } from "./pools/pool-status.js";
import type { Stored } from "./state/caches.js";
import { HOLD_ANNOTATION, hasOurCordon, open } from "./steering/marks.js";
import { NOTICE_ANNOTATION } from "./termination/notices.js";

const CLAIM_ANNOTATIONS = [PLAN_ANNOTATION, ATTEMPT_ANNOTATION, NOTICE_ANNOTATION, FENCE_ANNOTATION];
const NODE_ANNOTATIONS = [MOVE_ANNOTATION, REMOVAL_ANNOTATION, FENCE_ANNOTATION, PLAN_ANNOTATION];
const POOL_CONDITIONS = [DISRUPTION_ALLOWED, INTERRUPTION_HANDLING, BESIDE_KARPENTER];

interface Leftover {
  /** Such as `Node ip-10-0-1-7`. */
  readonly object: string;
  readonly what: string;
  /** It throws a conflict if the object has changed since it was read. */
  remove(): Promise<unknown>;
}

/**
 * Those of the whole cluster, or of one pool. They are in the order to remove them in: a move's record goes after the
 * rest of the move, since it is how that is known as ours, and Karpenter is let into a pool last of all.
 */
export async function leftovers(kube: KubeApi, only?: string): Promise<Leftover[]> {
  const isWanted = (pool: string | undefined): boolean => only === undefined || pool === only;
  const isInPool = ({ metadata }: KubeObject): boolean => isWanted(metadata.labels?.[NODE_POOL]);
  const nodes = (await listAll(kube, NODE)).filter(isInPool);
  const claims = (await listIfInstalled<NodeClaim>(kube, NODE_CLAIM_KIND)).filter(isInPool);
  const pools = (await listIfInstalled<NodePool>(kube, NODE_POOL_KIND)).filter(({ metadata }) =>
    isWanted(metadata.name),
  );
  const surged = only === undefined ? await listAll(kube, DEPLOYMENT, { labelSelector: SURGED_LABEL }) : [];
  const leaving = new Set(
    claims.flatMap(({ metadata, status }) => (metadata.deletionTimestamp && status?.nodeName) || []),
  );
  const moving = new Set(
    nodes
      .filter(({ metadata }) => metadata.annotations?.[MOVE_ANNOTATION] && !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name)
      .filter((name) => !leaving.has(name)),
  );
  return [
    ...claims
      .filter(({ status }) => moving.has(status?.nodeName ?? ""))
      .flatMap((claim) => condition(kube, NODE_CLAIM_KIND, claim, DISRUPTION_REASON)),
    ...claims.flatMap((claim) => annotations(kube, NODE_CLAIM_KIND, claim, CLAIM_ANNOTATIONS)),
    ...pools.flatMap((pool) => condition(kube, NODE_POOL_KIND, pool, ...POOL_CONDITIONS)),
    ...pools.flatMap((pool) => annotations(kube, NODE_POOL_KIND, pool, [FAILURES_ANNOTATION])),
    ...surged.map(({ metadata }) => ({
      object: `${DEPLOYMENT.kind} ${keyOf(metadata)}`,
      what: "its surge",
      remove: () => takeBackSurge(kube, metadata),
    })),
    ...nodes.flatMap((node) => taints(kube, node, moving.has(node.metadata.name))),
    ...nodes.flatMap((node) => annotations(kube, NODE, node, NODE_ANNOTATIONS)),
    ...pools.flatMap((pool) =>
      leftover(
        NODE_POOL_KIND,
        pool,
        isMarked(pool) ? ["the limit, budget and annotation of its handover"] : [],
        async () =>
          kube.patch(
            NODE_POOL_KIND,
            pool.metadata,
            handBackPatch((await kube.get<NodePool>(NODE_POOL_KIND, pool.metadata)) ?? pool),
          ),
      ),
    ),
  ];
}

/**
 * The groups' instances that a leader had protected from scale-in when it stopped. Only the cloud can lift that, and
 * `unmark` then takes the record of it off the Node.
 */
export async function protectedInstances(kube: KubeApi): Promise<{ providerId: string; unmark(): Promise<unknown> }[]> {
  return (await listAll(kube, NODE)).flatMap((node) =>
    annotations(kube, NODE, node, [PROTECTED_ANNOTATION]).map(({ remove }) => ({
      providerId: readNode(node).providerId ?? "",
      unmark: remove,
    })),
  );
}

/** A node that is being drained keeps Karpenter's taint, and Karpenter finishes the drain. */
function taints(kube: KubeApi, raw: KubeObject, callsOffMove: boolean): Leftover[] {
  const node = readNode(raw);
  const isBeingRemoved = removalOf(node) !== undefined && !removalOf(node)?.ended;
  const edit = isBeingRemoved ? restored(node, groupSettings()) : open(node);
  const { taints: opened = node.taints, unschedulable, annotations, labels } = edit;
  const kept = withoutTaints(opened, RETIRING_TAINT.key, ...(callsOffMove ? [DISRUPTED_TAINT.key] : []));
  const parts = node.taints.filter((taint) => !kept.includes(taint)).map(({ key }) => `the taint ${key}`);
  if (node.unschedulable ? unschedulable === false : hasOurCordon(node)) parts.push("the cordon");
  if (HOLD_ANNOTATION in node.metadata.annotations) parts.push(`the annotation ${HOLD_ANNOTATION}`);
  const { name, resourceVersion } = raw.metadata;
  const patch = { metadata: { resourceVersion, annotations, labels }, spec: { taints: kept, unschedulable } };
  return leftover(NODE, raw, parts, () => kube.patch(NODE, { name }, patch));
}

function annotations(kube: KubeApi, kind: Kind, object: KubeObject, keys: readonly string[]): Leftover[] {
  const found = keys.filter((key) => object.metadata.annotations?.[key] !== undefined);
  const metadata = { annotations: Object.fromEntries(found.map((key) => [key, null])) };
  const parts = found.map((key) => `the annotation ${key}`);
  return leftover(kind, object, parts, () => kube.patch(kind, object.metadata, { metadata }));
}

function condition(kube: KubeApi, kind: Kind, object: Stored, ...types: string[]): Leftover[] {
  const before = object.status?.conditions ?? [];
  const conditions = before.filter(({ type }) => !types.includes(type));
  const patch = { metadata: { resourceVersion: object.metadata.resourceVersion }, status: { conditions } };
  const parts = before.filter((each) => !conditions.includes(each)).map(({ type }) => `the condition ${type}`);
  return leftover(kind, object, parts, () => kube.patch(kind, object.metadata, patch, "status"));
}

function leftover({ kind }: Kind, { metadata }: KubeObject, parts: string[], remove: Leftover["remove"]): Leftover[] {
  return parts.length > 0 ? [{ object: `${kind} ${metadata.name}`, what: parts.join(", "), remove }] : [];
}
