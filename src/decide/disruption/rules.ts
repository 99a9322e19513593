/** The rules that keep a node, whatever the budgets allow and whatever removing it would save. */

import { DO_NOT_DISRUPT, SCALE_DOWN_DISABLED } from "../../model/annotations.js";
import { formatDuration } from "../../model/duration.js";
import type { Blocker, MoveReason } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { Pool } from "../../model/pool.js";
import { groupBlocker, unsafeToEvictBlocker } from "../groups/scale-down.js";
import type { PodBlockers } from "./blockers.js";
import type { Candidate } from "./candidate.js";
import type { ExternalBlocker } from "./input.js";

interface Situation {
  readonly reason: MoveReason;
  readonly now: number;
  readonly podBlockers: PodBlockers;
  /** Those that name the node, or no nodes. */
  readonly externalBlockers: readonly ExternalBlocker[];
}

type Rule = (candidate: Candidate, situation: Situation) => Blocker | undefined;

function nodeAnnotation({ node }: Candidate): Blocker | undefined {
  if (node.annotations?.[DO_NOT_DISRUPT] !== "true") return undefined;
  return { rule: "do-not-disrupt", annotation: DO_NOT_DISRUPT, message: `the node has ${DO_NOT_DISRUPT}: true` };
}

/** Cluster Autoscaler's protections, which go on holding when their workloads move from groups to NodePools. */
export function autoscalerBlocker({ node, pool, movable }: Candidate, reason: MoveReason): Blocker | undefined {
  if (node.annotations?.[SCALE_DOWN_DISABLED] === "true") {
    return {
      rule: "scale-down-disabled",
      annotation: SCALE_DOWN_DISABLED,
      message: `the node has ${SCALE_DOWN_DISABLED}: true`,
    };
  }
  if (pool.group || overridesPods(node, reason)) return undefined;
  for (const pod of movable) {
    const blocker = pod.deletedAt === undefined && unsafeToEvictBlocker(pod);
    if (blocker) return blocker;
  }
  return undefined;
}

function autoscaler(candidate: Candidate, { reason }: Situation): Blocker | undefined {
  return autoscalerBlocker(candidate, reason);
}

function staticPool({ pool }: Candidate, { reason }: Situation): Blocker | undefined {
  if (pool.replicas === undefined || !isConsolidation(reason)) return undefined;
  return { rule: "static", message: `pool ${pool.name} is static, at ${pool.replicas} nodes` };
}

function policy({ pool }: Candidate, { reason }: Situation): Blocker | undefined {
  if (!isConsolidation(reason)) return undefined;
  const { consolidateAfterMs, consolidationPolicy } = pool.disruption;
  if (consolidateAfterMs === Infinity)
    return { rule: "policy", message: `pool ${pool.name} has consolidateAfter: Never` };
  if (reason === "Empty" || consolidationPolicy !== "WhenEmpty") return undefined;
  return { rule: "policy", message: `it is not empty, and pool ${pool.name} consolidates only WhenEmpty` };
}

function pods({ node, pool, pods: all }: Candidate, { reason, podBlockers }: Situation): Blocker | undefined {
  if (overridesPods(node, reason)) return undefined;
  for (const pod of all) {
    const blocker = podBlockers.blockerOf(pod, pool);
    if (blocker) return blocker;
  }
  return undefined;
}

function group(candidate: Candidate, { podBlockers, now }: Situation): Blocker | undefined {
  return groupBlocker(candidate, podBlockers, now);
}

function timers({ node }: Candidate): Blocker | undefined {
  return node.kept;
}

function quiet({ node, pool }: Candidate, { reason, now }: Situation): Blocker | undefined {
  const until = consolidatableAt(node, pool);
  if (!isConsolidation(reason) || until <= now) return undefined;
  const wait = formatDuration(pool.disruption.consolidateAfterMs);
  return { rule: "consolidateAfter", until, message: `a pod came or went within the last ${wait}` };
}

function external({ pool }: Candidate, { reason, externalBlockers }: Situation): Blocker | undefined {
  return externalBlockers.find(
    (each) => (each.pool === undefined || each.pool === pool.name) && (each.reasons?.includes(reason) ?? true),
  )?.blocker;
}

/** The most lasting blockers come first, as an operator is told only of the first that applies. */
const RULES: readonly Rule[] = [nodeAnnotation, staticPool, policy, autoscaler, group, pods, timers, quiet, external];

export function blockerOf(candidate: Candidate, situation: Situation): Blocker | undefined {
  for (const rule of RULES) {
    const blocker = rule(candidate, situation);
    if (blocker) return blocker;
  }
  return undefined;
}

export function isConsolidation(reason: MoveReason): boolean {
  return reason === "Empty" || reason === "Underutilized";
}

/** A grace period bounds the drain, so that pods that resist it can't keep an outdated node for ever. */
export function overridesPods({ claim }: Node, reason: MoveReason): boolean {
  return !isConsolidation(reason) && claim?.terminationGracePeriodMs !== undefined;
}

export function consolidatableAt(node: Node, pool: Pool): number {
  const wait = pool.disruption.consolidateAfterMs;
  if (wait === Infinity || pool.replicas !== undefined) return Infinity;
  // With no wait, an API server whose clock is ahead must not add one.
  return wait === 0 ? -Infinity : (node.lastPodEventAt ?? node.createdAt ?? -Infinity) + wait;
}
