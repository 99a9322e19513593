/** Makes calls to a cloud's API: paced, retried, reported to the metrics, and read page by page. */
import { backoffMs } from "../host/backoff.js";
import { TokenBucket } from "../host/token-bucket.js";
import { SECOND } from "../model/duration.js";
import type { CloudConnection } from "./provider.js";

/** What a cloud makes of a call that failed. */
export interface CallFailure {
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
export class CallLimiter {
  private readonly bucket: TokenBucket;
  private closedUntil = 0;

  constructor(
    private readonly connection: Pick<CloudConnection, "clock" | "observe">,
    [perSecond, burst]: readonly [perSecond: number, burst: number],
    private readonly judge: (error: unknown) => CallFailure,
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

/** Makes one call to a cloud's API, and reports its name, duration and error code for the metrics. */
export async function observed<T>(
  { clock, observe }: Pick<CloudConnection, "clock" | "observe">,
  name: string,
  call: () => Promise<T>,
  codeOf: (error: unknown) => string,
): Promise<T> {
  const startedAt = clock.now();
  let code: string | undefined;
  try {
    return await call();
  } catch (error) {
    code = codeOf(error);
    throw error;
  } finally {
    observe({ name, seconds: (clock.now() - startedAt) / SECOND, error: code });
  }
}

/**
 * Reads every page of a listing. `read` takes the last page's token and gives its items and the next token. A failed
 * or malformed page fails the whole, since part of a listing must never pass for all of it.
 */
export async function allPages<T>(
  read: (token: string | undefined) => Promise<readonly [items: readonly T[] | undefined, next: string | undefined]>,
): Promise<T[]> {
  const all: T[] = [];
  const seen = new Set<string>();
  let token: string | undefined;
  do {
    const [items, next] = await read(token);
    if (!Array.isArray(items)) throw new Error("the cloud's reply holds no list");
    all.push(...items);
    if (next && seen.has(next)) throw new Error("the cloud gave the same page token twice");
    token = next;
    if (token) seen.add(token);
  } while (token);
  return all;
}

/** The items in runs of at most `size`, for a call that takes only so many. */
export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
