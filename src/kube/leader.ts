import { linkedAbort } from "../host/abort.js";
import type { Address } from "./api.js";
import { errorText } from "./error-text.js";
import { LeaseLock } from "./lease.js";
import type { Services } from "./services.js";

/** A leader stops this long after its last renewal, 5 s before any standby may start. */
const RENEW_DEADLINE_MS = 10_000;
const RETRY_MS = 2000;
/** A standby counts a Lease's time from when it sees the last renewal, so this much may be added to a failover. */
const STANDBY_POLL_MS = 500;
/** Short enough that one lost request leaves time for another within the deadline. */
const ATTEMPT_MS = 4000;

interface ElectionOptions {
  /** Unique to the process. */
  readonly identity: string;
  /** The leader holds them all. They are taken in order, so two candidates can't each wait for the other's. */
  readonly leases: readonly Address[];
}

export class LeaderElection {
  private readonly locks: readonly LeaseLock[];
  private leadsUntil = 0;
  private lastError: string | undefined;

  constructor(
    private readonly services: Services,
    private readonly options: ElectionOptions,
  ) {
    this.locks = options.leases.map((lease) => new LeaseLock(services, lease, options.identity));
  }

  /** Judged by the clock, so that a process that was paused knows at once, before any timer has run. */
  isLeader(): boolean {
    return this.services.clock.now() < this.leadsUntil;
  }

  /** Whether the last leader did not step down, so that some write of its may still arrive. */
  get seized(): boolean {
    return this.locks.some(({ seized }) => seized);
  }

  /**
   * Stands for one term. Once elected it calls `lead`, whose signal aborts when the lease is lost or `signal` aborts.
   * On a stop it keeps the leases until `lead` has ended, and then releases them. If its first attempt does not
   * win, it calls `standBy`.
   */
  async run(
    signal: AbortSignal,
    lead: (term: AbortSignal) => Promise<unknown>,
    standBy?: () => void,
  ): Promise<"stopped" | "lost"> {
    await this.campaign(signal, standBy);
    let lost = false;
    try {
      if (!signal.aborted) lost = await this.serve(signal, lead);
    } finally {
      this.leadsUntil = 0;
      // After a loss, writes may still be on their way, so a standby must wait out the lease.
      if (!lost) await this.within(ATTEMPT_MS, Promise.all(this.locks.map((lock) => lock.release())));
    }
    return lost ? "lost" : "stopped";
  }

  private async campaign(signal: AbortSignal, standBy?: () => void): Promise<void> {
    const { clock } = this.services;
    for (let isFirst = true; !signal.aborted; isFirst = false) {
      const startedAt = clock.now();
      const held = await this.within(ATTEMPT_MS, this.holdAll());
      if (held) this.leadsUntil = startedAt + RENEW_DEADLINE_MS;
      if (this.isLeader()) return;
      if (isFirst) standBy?.();
      const untilFree = this.locks.map((lock) => lock.freeAt - clock.now()).filter((ms) => ms > 0);
      // One that waits for a later Lease renews the first at each attempt.
      const onlyReads = held === false && clock.now() < (this.locks[0]?.freeAt ?? 0);
      await clock.sleep(Math.min(onlyReads ? STANDBY_POLL_MS : RETRY_MS, ...untilFree), signal);
    }
  }

  /** True if the term ended because the lease was lost. */
  private async serve(signal: AbortSignal, lead: (term: AbortSignal) => Promise<unknown>): Promise<boolean> {
    const { identity } = this.options;
    this.services.log.info({ identity }, "became the leader");
    const term = linkedAbort(signal);
    const ended = new AbortController();
    const renewing = this.renew(ended.signal).then(() => {
      term.abort();
      if (!ended.signal.aborted) this.services.log.error({ identity }, "lost the lease");
      return !ended.signal.aborted;
    });
    try {
      await lead(term.signal);
    } finally {
      ended.abort();
      await renewing;
    }
    return renewing;
  }

  /** Returns when the lease is lost or `signal` aborts. */
  private async renew(signal: AbortSignal): Promise<void> {
    const { clock } = this.services;
    for (;;) {
      await clock.sleep(Math.min(RETRY_MS, this.leadsUntil - clock.now()), signal);
      if (signal.aborted || !this.isLeader()) break;
      const startedAt = clock.now();
      const held = await this.within(Math.min(ATTEMPT_MS, this.leadsUntil - startedAt), this.holdAll());
      // A term that has lapsed is over, even if a renewal then arrives.
      if (held === false || !this.isLeader()) break;
      if (held) this.leadsUntil = startedAt + RENEW_DEADLINE_MS;
    }
    this.leadsUntil = 0;
  }

  private async holdAll(): Promise<boolean> {
    for (const lock of this.locks) if (!(await lock.hold())) return false;
    this.lastError = undefined;
    return true;
  }

  /** Undefined if `attempt` fails or takes too long. */
  private async within<T>(ms: number, attempt: Promise<T>): Promise<T | undefined> {
    const timer = new AbortController();
    try {
      return await Promise.race([attempt, this.services.clock.sleep(ms, timer.signal).then(() => undefined)]);
    } catch (error) {
      const text = errorText(error);
      if (text !== this.lastError) this.services.log.warn({ error: text }, "can't update the lease");
      this.lastError = text;
      return undefined;
    } finally {
      timer.abort();
    }
  }
}
