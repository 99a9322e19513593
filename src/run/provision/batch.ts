import type { Context } from "../context.js";

/** Gathers arrivals until they pause, or have gone on for long enough. */
export class Batch {
  private openedAt?: number;
  private lastAt = 0;

  constructor(private readonly context: Pick<Context, "clock" | "settings" | "signal">) {}

  get isOpen(): boolean {
    return this.openedAt !== undefined;
  }

  add(): void {
    this.lastAt = this.context.clock.now();
    this.openedAt ??= this.lastAt;
  }

  /** Whatever arrives after it resolves is in the next batch. */
  async close(): Promise<void> {
    const { clock, settings, signal } = this.context;
    while (this.openedAt !== undefined && !signal.aborted) {
      const closesAt = Math.min(this.lastAt + settings.batchIdleMs, this.openedAt + settings.batchMaxMs);
      if (clock.now() >= closesAt) break;
      await clock.sleep(closesAt - clock.now(), signal);
    }
    this.openedAt = undefined;
  }
}
