import { Periodic } from "../kube/periodic.js";
import { type Outcome, type QueueOptions, WorkQueue } from "../kube/queue.js";
import type { Context } from "./context.js";

export interface Loop {
  readonly name: string;
  /** How many keys wait. */
  depth(): number;
  longestRunningMs(): number;
}

type LoopContext = Pick<Context, "clock" | "log" | "metrics" | "loops" | "signal">;

/** A work queue that the metrics and the liveness probe know of. The caller runs it. */
export function workOn(
  context: LoopContext,
  name: string,
  reconcile: QueueOptions["reconcile"],
  options: Pick<QueueOptions, "concurrency" | "backoff"> = {},
): WorkQueue {
  const queue = new WorkQueue(context, { ...options, name, reconcile, observe: observer(context) });
  context.loops.add({ name, depth: () => queue.depth, longestRunningMs: () => queue.longestRunningMs() });
  return queue;
}

/** The same for a task that is run at intervals, and whenever it is triggered. */
export function periodically(
  context: LoopContext,
  name: string,
  intervalMs: number,
  task: () => Promise<unknown>,
): Periodic {
  const periodic = new Periodic(context, { name, intervalMs, task, observe: observer(context) });
  context.loops.add({ name, depth: () => 0, longestRunningMs: () => periodic.longestRunningMs() });
  return periodic;
}

/** Runs a task at intervals until the term ends. */
export function repeat(
  context: LoopContext,
  name: string,
  intervalMs: number,
  task: () => Promise<unknown>,
): Promise<void> {
  return periodically(context, name, intervalMs, task).run(context.signal);
}

function observer({ metrics }: LoopContext): (outcome: Outcome) => void {
  return ({ name: controller, result, seconds }) => {
    metrics.count("controller_runtime_reconcile_total", { controller, result });
    if (result === "error") metrics.count("controller_runtime_reconcile_errors_total", { controller });
    metrics.observe("controller_runtime_reconcile_time_seconds", { controller }, seconds);
  };
}
