import { HOUR } from "../../../model/duration.js";
import { messageOf } from "../../../model/errors.js";
import type { Account } from "../account.js";
import { isDenied, judge } from "../errors.js";
import { type Quote, requote } from "./quote.js";

const MAX_AGE_MS = 12 * HOUR;
const AT_ONCE = 8;
/** After so many types in a row that met an outage, the rest wait for the next sweep. */
const MAX_FAILURES = 2 * AT_ONCE;

/** The last good quote of each type. ECS prices one type to a call, so each is renewed only when it is due. */
export class Quotes {
  readonly byType = new Map<string, Quote>();
  /** When a price was last read. */
  renewedAt = 0;
  private readonly renewals = new Map<string, { readonly at: number; readonly withSpot: boolean }>();

  constructor(private readonly account: Account) {}

  /** `wanted` says of each type whether it is sold as spot. It rejects if a call is denied, or nothing has a price. */
  async sweep(wanted: ReadonlyMap<string, boolean>): Promise<void> {
    const { api, clock, log } = this.account;
    const due = [...wanted].filter(([type, withSpot]) => {
      const last = this.renewals.get(type);
      return !last || clock.now() - last.at >= MAX_AGE_MS || (withSpot && !last.withSpot);
    });
    const failures: unknown[] = [];
    let inARow = 0;
    const work = async (): Promise<void> => {
      for (let next = due.shift(); next && inARow < MAX_FAILURES; next = due.shift()) {
        const [type, withSpot] = next;
        const { quote, errors } = await requote(api, type, this.byType.get(type) ?? {}, withSpot);
        this.byType.set(type, quote);
        failures.push(...errors);
        const mayPass = errors.some((error) => judge(error).isPassing || isDenied(error));
        inARow = mayPass ? inARow + 1 : 0;
        if (mayPass) continue;
        this.renewedAt = clock.now();
        this.renewals.set(type, { at: clock.now(), withSpot });
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    const denial = failures.find(isDenied);
    if (denial) throw denial;
    if (![...this.byType.values()].some(({ onDemand, spot }) => onDemand || spot?.size))
      throw failures[0] ?? new Error("ECS gives no price for any instance type");
    if (failures.length > 0)
      log.warn({ error: messageOf(failures[0]) }, `could not read ${failures.length} prices or lists of disks`);
  }
}
