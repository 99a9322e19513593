import { setTimeout } from "node:timers/promises";

export interface Patience {
  readonly timeoutMs?: number;
  readonly intervalMs?: number;
  /** Gives up early, with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** Tries `probe` until it neither throws nor gives `false`. When time is up, it throws the last failure. */
export async function eventually<T>(probe: () => T | false | Promise<T | false>, patience: Patience = {}): Promise<T> {
  const { timeoutMs = 120_000, intervalMs = 200, signal } = patience;
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    signal?.throwIfAborted();
    const last = performance.now() >= deadline;
    try {
      const result = await probe();
      if (result !== false) return result;
      throw new Error(`still false after ${timeoutMs / 1000} s: ${probe}`);
    } catch (error) {
      if (last) throw error;
    }
    await setTimeout(intervalMs);
  }
}
