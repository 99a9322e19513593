import type { LaunchFailure } from "../../cloud/groups.js";
import { backoffMs } from "../../host/backoff.js";
import type { GroupSettings } from "./settings.js";

/** Keeps a group that failed to grow out of plans, for longer each time. */
export class Backoff {
  /** Set while the pause lasts. */
  cause?: LaunchFailure;
  private failures = 0;
  private failedAt = -Infinity;
  private until = 0;

  /** Failures within one pause are those of one scale-up, and count once. */
  fail(cause: LaunchFailure, now: number, settings: GroupSettings): void {
    if (this.cause) return;
    this.failures = now > this.failedAt + settings.backoffResetMs ? 1 : this.failures + 1;
    this.failedAt = now;
    this.until = now + backoffMs(this.failures, { baseMs: settings.backoffMs, maxMs: settings.maxBackoffMs });
    this.cause = cause;
  }

  /** Ends a pause whose time is up, and says whether it did. */
  expire(now: number): boolean {
    if (!this.cause || now < this.until) return false;
    this.cause = undefined;
    return true;
  }
}
