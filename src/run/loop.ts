import { Periodic } from "../kube/periodic.js";
import { type Outcome, type QueueOptions, WorkQueue } from "../kube/queue.js";
import type { Uses } from "./uses.js";

export interface Loop {
  readonly name: string;
  /** How many keys wait. */
  depth(): number;
  longestRunningMs(): number;
}

export interface LoopDeps extends Uses<"clock" | "log" | "signal" | "metrics"> {
  /** The loops that the liveness probe watches. */
  readonly loops: Set<Loop>;
}

/** A work queue that the metrics and the liveness probe know of. The caller runs it. */
export function workOn(
  deps: LoopDeps,
  name: string,
  reconcile: QueueOptions["reconcile"],
  options: Pick<QueueOptions, "concurrency" | "backoff"> = {},
): WorkQueue {
  const queue = new WorkQueue(deps, { ...options, name, reconcile, observe: observer(deps) });
  deps.loops.add({ name, depth: () => queue.depth, longestRunningMs: () => queue.longestRunningMs() });
  return queue;
}

/**
 * A task that is run at intervals and whenever it is triggered, and that the metrics and the liveness probe know of.
 */
export function periodically(deps: LoopDeps, name: string, intervalMs: number, task: () => Promise<unknown>): Periodic {
  const periodic = new Periodic(deps, { name, intervalMs, task, observe: observer(deps) });
  deps.loops.add({ name, depth: () => 0, longestRunningMs: () => periodic.longestRunningMs() });
  return periodic;
}

/** Runs a task at intervals until the term ends. */
export function repeat(deps: LoopDeps, name: string, intervalMs: number, task: () => Promise<unknown>): Promise<void> {
  return periodically(deps, name, intervalMs, task).run(deps.signal);
}

function observer({ metrics }: LoopDeps): (outcome: Outcome) => void {
  return ({ name: controller, result, seconds }) => {
    metrics.count("controller_runtime_reconcile_total", { controller, result });
    if (result === "error") metrics.count("controller_runtime_reconcile_errors_total", { controller });
    metrics.observe("controller_runtime_reconcile_time_seconds", { controller }, seconds);
  };
}
