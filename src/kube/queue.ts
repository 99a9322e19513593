import { aborted } from "../host/abort.js";
import { type Backoff, backoffMs } from "../host/backoff.js";
import { hasStatus } from "./api.js";
import { errorText } from "./error-text.js";
import { FencedError } from "./fence.js";
import type { Services } from "./services.js";

const BACKOFF: Backoff = { baseMs: 100, maxMs: 60_000 };

export interface Outcome {
  readonly name: string;
  readonly result: "success" | "requeue_after" | "error";
  readonly seconds: number;
}

export interface QueueOptions {
  readonly name: string;
  /** How many keys may run at once. By default 1. */
  readonly concurrency?: number;
  readonly backoff?: Backoff;
  /** Gives the milliseconds after which to come back, if any. If it throws, the key is retried with backoff. */
  reconcile(key: string, signal: AbortSignal): Promise<number | undefined>;
  observe?(outcome: Outcome): void;
}

/** Runs a reconciler on keys in order of arrival. A key waits once however often it is added, and never runs twice at once. */
export class WorkQueue {
  private readonly waiting = new Set<string>();
  private readonly running = new Map<string, { readonly since: number; readonly done: Promise<void> }>();
  private readonly timers = new Map<string, { readonly at: number; cancel(): void }>();
  private readonly failures = new Map<string, number>();
  private signal: AbortSignal | undefined;

  constructor(
    private readonly services: Pick<Services, "clock" | "log">,
    private readonly options: QueueOptions,
  ) {}

  get depth(): number {
    return this.waiting.size;
  }

  get active(): number {
    return this.running.size;
  }

  /** The age of the oldest reconcile that has not ended. One that only grows means that the queue is stuck. */
  longestRunningMs(): number {
    const [oldest] = this.running.values();
    return oldest ? this.services.clock.now() - oldest.since : 0;
  }

  add(key: string): void {
    this.waiting.add(key);
    this.dispatch();
  }

  /** Of two times for one key, the earlier stands. While the queue is not running, the key just waits its turn. */
  addAfter(key: string, ms: number): void {
    if (!this.signal || this.signal.aborted) {
      this.add(key);
      return;
    }
    const { clock } = this.services;
    const at = clock.now() + ms;
    const timer = this.timers.get(key);
    if (timer && timer.at <= at) return;
    timer?.cancel();
    const cancel = clock.after(ms, () => {
      this.timers.delete(key);
      this.add(key);
    });
    this.timers.set(key, { at, cancel });
  }

  /** Works until `signal` aborts, then waits for the reconciles under way. The other keys wait for a next run. */
  async run(signal: AbortSignal): Promise<void> {
    this.signal = signal;
    this.dispatch();
    await aborted(signal);
    for (const [key, { cancel }] of this.timers) {
      cancel();
      this.waiting.add(key);
    }
    this.timers.clear();
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  private dispatch(): void {
    const { signal } = this;
    if (!signal || signal.aborted) return;
    for (const key of this.waiting) {
      if (this.running.size >= (this.options.concurrency ?? 1)) return;
      if (this.running.has(key)) continue;
      this.waiting.delete(key);
      // Deferred, so that a reconciler never runs inside the code that added its key.
      const done = Promise.resolve(this.services.clock.yieldToEventLoop?.()).then(() => this.work(key, signal));
      this.running.set(key, { since: this.services.clock.now(), done });
    }
  }

  private async work(key: string, signal: AbortSignal): Promise<void> {
    const startedAt = this.services.clock.now();
    const result = await this.attempt(key, signal);
    this.running.delete(key);
    this.options.observe?.({
      name: this.options.name,
      result,
      seconds: (this.services.clock.now() - startedAt) / 1000,
    });
    this.dispatch();
  }

  private async attempt(key: string, signal: AbortSignal): Promise<Outcome["result"]> {
    try {
      const afterMs = await this.options.reconcile(key, signal);
      this.failures.delete(key);
      if (afterMs === undefined) return "success";
      this.addAfter(key, afterMs);
      return "requeue_after";
    } catch (error) {
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      const routine = signal.aborted || hasStatus(error, 409) || error instanceof FencedError;
      const fields = { controller: this.options.name, key, failures, error: errorText(error) };
      this.services.log[routine ? "debug" : "error"](fields, "reconcile failed");
      this.addAfter(key, backoffMs(failures, this.options.backoff ?? BACKOFF));
      return "error";
    }
  }
}
