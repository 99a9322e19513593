import { HOUR } from "../../../model/duration.js";
import { messageOf } from "../../../model/errors.js";
import { allPages } from "../../calls.js";
import type { AlibabaAccount } from "../account.js";
import type { AlibabaApi } from "../api.js";
import { isDenied, judge } from "../errors.js";
import { describeStock, isSoldSomewhere, type Stock } from "./stock.js";

/** For an hour of Linux. It is above zero. */
export interface Price {
  readonly amount: number;
  readonly currency: string;
}

/** What ECS says of one type. A part that has never been read is absent. */
export interface Quote {
  /** Categories of system disk. */
  readonly disks?: Stock;
  readonly onDemand?: Price;
  /** By zone. */
  readonly spot?: ReadonlyMap<string, Price>;
}

interface Amounts {
  readonly TradePrice?: number;
  readonly OriginalPrice?: number;
}

interface PriceReply {
  readonly PriceInfo?: {
    readonly Price?: Amounts & {
      readonly Currency?: string;
      readonly DetailInfos?: { readonly DetailInfo?: readonly (Amounts & { readonly Resource?: string })[] };
    };
  };
}

interface SpotRow {
  readonly ZoneId: string;
  readonly Timestamp?: string;
  readonly SpotPrice?: number;
  readonly OriginPrice?: number;
}

interface SpotReply {
  readonly Currency?: string;
  readonly NextOffset?: number;
  readonly SpotPrices?: { readonly SpotPriceType?: readonly SpotRow[] };
}

/** Asks for each part of a type's quote. One that can't be had keeps its last value, and its error is given. */
async function requote(
  api: AlibabaApi,
  type: string,
  last: Quote,
  isSoldAsSpot: boolean,
): Promise<{ quote: Quote; errors: unknown[] }> {
  const errors: unknown[] = [];
  const noting = (error: unknown): undefined => void errors.push(error);
  const listed = await describeStock(api, { DestinationResource: "SystemDisk", InstanceType: type }).catch(noting);
  const disks = listed?.size ? listed : last.disks;
  const [onDemand, history] = await Promise.all([
    onDemandPrice(api, type, disks).catch(noting),
    isSoldAsSpot ? spotHistory(api, type).catch(noting) : undefined,
  ]);
  const spot = new Map([...(last.spot ?? []), ...(history?.spot ?? [])]);
  return { quote: { disks, onDemand: onDemand ?? last.onDemand ?? history?.onDemand, spot }, errors };
}

async function onDemandPrice(api: AlibabaApi, type: string, disks: Stock = new Map()): Promise<Price | undefined> {
  // The call prices a system disk too, and refuses its default category for a type that doesn't take it.
  const category = ["cloud_essd", ...disks.keys()].find((each) => isSoldSomewhere(disks, each));
  const query = { ResourceType: "instance", InstanceType: type, PriceUnit: "Hour", SystemDisk: { Category: category } };
  const whole = (await api.ecs<PriceReply>("DescribePrice", query)).PriceInfo?.Price;
  const own = whole?.DetailInfos?.DetailInfo?.find(({ Resource }) => Resource === "instanceType") ?? whole;
  return priceOf(own?.TradePrice, whole?.Currency) ?? priceOf(own?.OriginalPrice, whole?.Currency);
}

async function spotHistory(api: AlibabaApi, type: string): Promise<Pick<Quote, "onDemand" | "spot">> {
  const rows = await allPages(async (offset = "0") => {
    const query = { InstanceType: type, NetworkType: "vpc", OSType: "linux", Offset: offset };
    const { Currency, NextOffset = 0, SpotPrices } = await api.ecs<SpotReply>("DescribeSpotPriceHistory", query);
    const page = (SpotPrices?.SpotPriceType ?? []).map((row) => ({ ...row, Currency }));
    return [page, page.length > 0 && NextOffset > Number(offset) ? String(NextOffset) : undefined];
  });
  rows.sort((a, b) => (a.Timestamp ?? "").localeCompare(b.Timestamp ?? ""));
  const spot = rows.flatMap(({ ZoneId, SpotPrice, Currency }) => {
    const price = priceOf(SpotPrice, Currency);
    return price ? [[ZoneId, price] as const] : [];
  });
  return { spot: new Map(spot), onDemand: priceOf(rows.at(-1)?.OriginPrice, rows.at(-1)?.Currency) };
}

function priceOf(amount: unknown, currency = ""): Price | undefined {
  return typeof amount === "number" && amount > 0 && /^[A-Z]{3}$/.test(currency) ? { amount, currency } : undefined;
}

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

  constructor(private readonly account: AlibabaAccount) {}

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
