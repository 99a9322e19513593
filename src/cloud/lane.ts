import { backoffMs } from "../host/backoff.js";
import { TokenBucket } from "../host/token-bucket.js";
import { SECOND } from "../model/duration.js";
import { observed } from "./observed.js";
import type { Connection } from "./provider.js";

/** What a cloud makes of a call that failed. */
export interface Verdict {
  /** For metrics. */
  readonly code: string;
  /** Whether the same call may work in a moment. */
  readonly isPassing: boolean;
  /** How long the cloud asked to be left alone. */
  readonly retryAfterMs?: number;
}

const TRIES = 4;
const BACKOFF = { baseMs: SECOND / 2, maxMs: 8 * SECOND };
/** A longer pause fails calls at once, so that no loop hangs on it. */
const MAX_WAIT_MS = 60 * SECOND;

/** The calls that share one of a cloud's rate limits. They are paced, observed and retried on the clock. */
export class Lane {
  private readonly bucket: TokenBucket;
  private closedUntil = 0;

  constructor(
    private readonly connection: Pick<Connection, "clock" | "observe">,
    [perSecond, burst]: readonly [perSecond: number, burst: number],
    private readonly judge: (error: unknown) => Verdict,
  ) {
    this.bucket = new TokenBucket(connection.clock, perSecond, burst);
  }

  /** The call must be safe to repeat. */
  async call<T>(name: string, send: () => Promise<T>): Promise<T> {
    const { clock } = this.connection;
    for (let tries = 1; ; tries++) {
      await this.enter(name);
      try {
        return await observed(this.connection, name, send, (error) => this.judge(error).code);
      } catch (error) {
        const { isPassing, retryAfterMs = 0 } = this.judge(error);
        if (isPassing) this.closedUntil = Math.max(this.closedUntil, clock.now() + retryAfterMs);
        if (!isPassing || tries === TRIES) throw error;
        await clock.sleep(backoffMs(tries, BACKOFF));
      }
    }
  }

  /** Whether a call could go now, without making another wait. */
  hasRoom(): boolean {
    if (!this.bucket.tryTake()) return false;
    this.bucket.giveBack(1);
    return true;
  }

  private async enter(name: string): Promise<void> {
    const { clock } = this.connection;
    await this.bucket.take();
    while (this.closedUntil > clock.now()) {
      const waitMs = this.closedUntil - clock.now();
      if (waitMs > MAX_WAIT_MS)
        throw new Error(`${name}: the cloud asked for no calls in the next ${Math.ceil(waitMs / SECOND)} s`);
      await clock.sleep(waitMs);
    }
  }
}
