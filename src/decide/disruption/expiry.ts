/** When and how a node that has reached its `expireAfter` goes. */

import { replay } from "../../check/check.js";
import { explainAfter, reasonOf } from "../../check/explain.js";
import { refusal } from "../../check/filter.js";
import { EXPIRY } from "../../model/annotations.js";
import { HOUR } from "../../model/duration.js";
import type { Blocker } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { PlanSettings } from "../../model/plan.js";
import { pendingPods } from "../../model/pods-by-node.js";
import type { Pool } from "../../model/pool.js";
import type { Snapshot } from "../../model/snapshot.js";
import { vacate } from "./apply.js";
import { candidateOf, isMovable } from "./candidate.js";
import { autoscalerBlocker } from "./rules.js";
import { opened } from "./static.js";

/** Long enough for a budget's daily window to come round. */
const MAX_GRACE_MS = 24 * HOUR;

interface Expiry {
  /** From then on it is replaced as a drifted node is: within budgets, and with its replacement first. */
  readonly replaceAt: number;
  /** From then on it is drained whatever the budgets. */
  readonly forceAt: number;
}

/**
 * By default an expired node is replaced gracefully, and forced out only if that hasn't happened within a day, or within
 * its own lifetime if that is shorter. A pool may ask for either half alone.
 */
export function expiryOf({ claim, createdAt = -Infinity }: Node, pool: Pool | undefined): Expiry {
  const at = claim?.expiresAt ?? Infinity;
  const mode = pool?.annotations[EXPIRY];
  if (!pool || mode === "forceful") return { replaceAt: Infinity, forceAt: at };
  return { replaceAt: at, forceAt: mode === "graceful" ? Infinity : at + Math.min(MAX_GRACE_MS, at - createdAt) };
}

/** What keeps even an overdue node: an annotation of Cluster Autoscaler's, or a pod that could run nowhere else. */
export function forcedExpiryBlocker(snapshot: Snapshot, node: Node, settings: PlanSettings): Blocker | undefined {
  const pool = snapshot.pools.find(({ name }) => name === node.pool);
  const pods = snapshot.pods.filter(({ nodeName }) => nodeName === node.name);
  const candidate = pool && candidateOf(node, pool, pods);
  const blocker = candidate && autoscalerBlocker(candidate, "Expired");
  const movable = candidate?.movable ?? pods.filter(isMovable);
  if (blocker || movable.length === 0) return blocker;

  // The node's share of the limits is free by the time that its pods need it, and a static pool fills its own gap.
  const nodes = snapshot.nodes.filter(({ name }) => name !== node.name);
  const pools = snapshot.pools.map((each) => (each === pool && each.replicas !== undefined ? opened(each) : each));
  const problem = { ...vacate(snapshot, new Set([node.name]), movable), nodes, pools };
  const state = replay(problem, { nodes: [], existingNodes: [] }, settings);
  const { layout } = state;
  const refusalsOf = explainAfter(state, settings);
  const hosts = nodes.flatMap(({ name, phase }) => (phase === "leaving" ? [] : (layout.hosts.get(name) ?? [])));
  for (const pod of pendingPods(problem)) {
    const refusals = refusalsOf(pod);
    const canLaunch = refusals.length < pools.length && refusals.every((each) => each.pool !== undefined);
    if (canLaunch) continue;
    const host = hosts.find((each) => !refusal(layout, pod, each));
    if (!host)
      return { rule: "no place", pod: pod.id, message: `pod ${pod.id} has no other place: ${reasonOf(refusals)}` };
    layout.bind(pod, host);
  }
  return undefined;
}
