import type { Clock } from "./clock.js";

/** Lets `burst` calls through at once, and `perSecond` from then on. */
export class TokenBucket {
  /** Below zero while callers wait, each having booked a token that is still to come. */
  private tokens: number;
  private filledAt: number;

  constructor(
    private readonly clock: Clock,
    private readonly perSecond: number,
    private readonly burst: number,
  ) {
    this.tokens = burst;
    this.filledAt = clock.now();
  }

  /** Waits for `count` tokens, in order of arrival, or until `signal` aborts. */
  async take(signal?: AbortSignal, count = 1): Promise<void> {
    this.refill();
    this.tokens -= count;
    if (this.tokens < 0) await this.clock.sleep(Math.ceil((-this.tokens * 1000) / this.perSecond), signal);
  }

  tryTake(): boolean {
    this.refill();
    if (this.tokens < 1) return false;
    this.tokens--;
    return true;
  }

  /** For tokens that were taken and went unused. */
  giveBack(count: number): void {
    this.refill();
    this.tokens = Math.min(this.burst, this.tokens + count);
  }

  private refill(): void {
    const now = this.clock.now();
    this.tokens = Math.min(this.burst, this.tokens + (Math.max(0, now - this.filledAt) * this.perSecond) / 1000);
    this.filledAt = now;
  }
}
