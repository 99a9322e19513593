import { setImmediate } from "node:timers/promises";
import type { Clock } from "../host/clock.js";
import { formatDuration, HOUR } from "../model/duration.js";

interface Timer {
  readonly at: number;
  readonly order: number;
  /** Absent once it is cancelled. */
  fire?: () => void;
}

/** A Monday, at midnight UTC. */
const DEFAULT_START = Date.UTC(2026, 0, 5);
/** Signals and test timeouts need the event loop now and then. */
const TIMERS_PER_TURN = 5000;
/** More timers than this at one instant is a loop that never lets time pass. */
const MAX_TIMERS_PER_INSTANT = 2_000_000;

/**
 * Time that passes only when asked to. Timers fire in order of their time, then of their making, and all the promises
 * that one timer sets off settle before the next fires. Code that runs under it must do no real I/O.
 */
export class VirtualClock implements Clock {
  #now: number;
  #made = 0;
  #fired = 0;
  #firedBeforeNow = 0;
  /** A binary heap. */
  readonly #timers: Timer[] = [];
  /** One listener for each signal: adding one for each sleep would be most of a simulation's cost. */
  readonly #sleepers = new WeakMap<AbortSignal, Set<() => void>>();

  constructor(start = DEFAULT_START) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const sleepers = signal && this.#sleepersOn(signal);
      const wake = (): void => {
        cancel();
        sleepers?.delete(wake);
        resolve();
      };
      const cancel = this.after(ms, wake);
      sleepers?.add(wake);
    });
  }

  after(ms: number, fire: () => void): () => void {
    const timer: Timer = { at: this.#now + (ms > 0 ? Math.ceil(ms) : 0), order: this.#made++, fire };
    if (Number.isFinite(timer.at)) push(this.#timers, timer);
    return () => {
      timer.fire = undefined;
    };
  }

  async advance(ms: number): Promise<void> {
    await this.until(() => false, ms);
  }

  /** Lets time pass until the condition holds, and says whether it did so within the limit. */
  async until(condition: () => boolean, limitMs: number): Promise<boolean> {
    const end = this.#now + limitMs;
    await settle();
    while (!condition()) {
      if (!this.#fireNext(end)) {
        this.#now = Math.max(this.#now, end);
        return condition();
      }
      await (this.#fired % TIMERS_PER_TURN === 0 ? setImmediate() : settle());
    }
    return true;
  }

  /** Lets time pass until the work is done. */
  async finish<T>(work: Promise<T>, limitMs = HOUR): Promise<T> {
    let done = false;
    const mark = (): void => {
      done = true;
    };
    work.then(mark, mark);
    if (!(await this.until(() => done, limitMs))) throw new Error(`still waiting after ${formatDuration(limitMs)}`);
    return work;
  }

  #fireNext(end: number): boolean {
    for (let timer = this.#timers[0]; timer && timer.at <= end; timer = this.#timers[0]) {
      pop(this.#timers);
      if (!timer.fire) continue;
      if (timer.at > this.#now) {
        this.#now = timer.at;
        this.#firedBeforeNow = this.#fired;
      }
      if (++this.#fired - this.#firedBeforeNow > MAX_TIMERS_PER_INSTANT) throw new Error("a loop lets no time pass");
      timer.fire();
      return true;
    }
    return false;
  }

  #sleepersOn(signal: AbortSignal): Set<() => void> {
    const known = this.#sleepers.get(signal);
    if (known) return known;
    const sleepers = new Set<() => void>();
    this.#sleepers.set(signal, sleepers);
    signal.addEventListener("abort", () => {
      for (const wake of sleepers) wake();
    });
    return sleepers;
  }
}

/** A tick that is queued from a microtask runs only once no microtask is left. */
function settle(): Promise<void> {
  return new Promise((resolve) => void Promise.resolve().then(() => process.nextTick(resolve)));
}

function isBefore(a: Timer, b: Timer): boolean {
  return a.at < b.at || (a.at === b.at && a.order < b.order);
}

function push(heap: Timer[], timer: Timer): void {
  let index = heap.length;
  while (index > 0) {
    const parent = heap[(index - 1) >> 1];
    if (!parent || isBefore(parent, timer)) break;
    heap[index] = parent;
    index = (index - 1) >> 1;
  }
  heap[index] = timer;
}

function pop(heap: Timer[]): void {
  const last = heap.pop();
  if (!last || heap.length === 0) return;
  let index = 0;
  for (;;) {
    const left = heap[2 * index + 1];
    const right = heap[2 * index + 2];
    const child = left && right && isBefore(right, left) ? right : left;
    if (!child || isBefore(last, child)) break;
    heap[index] = child;
    index = 2 * index + (child === left ? 1 : 2);
  }
  heap[index] = last;
}
