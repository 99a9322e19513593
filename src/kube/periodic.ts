import { type QueueOptions, WorkQueue } from "./queue.js";
import type { Services } from "./services.js";

const FIRST_RETRY_MS = 1000;

interface PeriodicOptions extends Pick<QueueOptions, "name" | "observe"> {
  /** From the end of one run to the start of the next. A run that fails is retried sooner. */
  readonly intervalMs: number;
  task(signal: AbortSignal): Promise<unknown>;
}

/** Runs a task at once and then at intervals: a work queue with a single key. */
export class Periodic {
  private readonly queue: WorkQueue;

  constructor(
    services: Pick<Services, "clock" | "log">,
    private readonly options: PeriodicOptions,
  ) {
    const { name, intervalMs, observe } = options;
    this.queue = new WorkQueue(services, {
      name,
      observe,
      backoff: { baseMs: FIRST_RETRY_MS, maxMs: intervalMs },
      reconcile: (_key, signal) => options.task(signal).then(() => intervalMs),
    });
  }

  run(signal: AbortSignal): Promise<void> {
    this.trigger();
    return this.queue.run(signal);
  }

  /** Runs it now, or straight after the run that is under way. */
  trigger(): void {
    this.queue.add(this.options.name);
  }

  longestRunningMs(): number {
    return this.queue.longestRunningMs();
  }
}
