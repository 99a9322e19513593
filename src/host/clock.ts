import { setTimeout as delay, setImmediate } from "node:timers/promises";

/** The only source of time and of waiting, so that a simulation can replace both. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** Calls `fire` after `ms`, and gives a function that calls that off. It costs far less than a signal. */
  after(ms: number, fire: () => void): () => void;
  /**
   * For long work to await between its steps. Once they have held the event loop for a while, it lets timers and I/O
   * have their turn. Simulated work takes no time, and needs none.
   */
  yieldToEventLoop?(): Promise<void> | undefined;
}

/** Node runs a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
const TURN_MS = 15;

let turn: { readonly since: number; readonly next: Promise<void> } | undefined;

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => delay(timerMs(ms), undefined, { signal }).catch(() => {}),
  after(ms, fire) {
    const timer = setTimeout(fire, timerMs(ms));
    return () => clearTimeout(timer);
  },
  yieldToEventLoop() {
    turn ??= {
      since: performance.now(),
      next: setImmediate().then(() => {
        turn = undefined;
      }),
    };
    return performance.now() - turn.since > TURN_MS ? turn.next : undefined;
  },
};

function timerMs(ms: number): number {
  return Math.min(Math.max(ms, 0), MAX_TIMER_MS);
}
