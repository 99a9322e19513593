import { setTimeout } from "node:timers/promises";

/** The only source of time and of waiting, so that a simulation can replace both. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** Node runs a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => setTimeout(Math.min(Math.max(ms, 0), MAX_TIMER_MS), undefined, { signal }).catch(() => {}),
};
