import type { TokenBucket } from "../../host/token-bucket.js";

interface LaneLimits {
  /** Requests in flight at once. Each takes a connection, and so a TLS handshake. */
  readonly slots: number;
  readonly bucket?: TokenBucket;
  /** The longest wait for a reply, or for its next part. */
  readonly timeoutMs: number;
  readonly attempts: number;
}

/** Requests of one sort wait their turn here, and never behind those of another lane. */
export class RequestLane {
  private busy = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(readonly limits: LaneLimits) {}

  async run<T>(send: () => Promise<T>, signal: AbortSignal): Promise<T> {
    await this.limits.bucket?.take(signal);
    if (this.busy < this.limits.slots) this.busy++;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));
    try {
      return await send();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.busy--;
    }
  }
}
