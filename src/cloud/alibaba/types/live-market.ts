import { HOUR, MINUTE } from "../../../model/duration.js";
import { groupBy } from "../../../model/group-by.js";
import { Cached } from "../../cached.js";
import type { AlibabaAccount } from "../account.js";
import type { EcsMarket, EcsOffering } from "./catalog.js";
import type { Price, Quote } from "./quote.js";
import { Quotes } from "./quote.js";
import { type EcsInstanceType, readShapes } from "./shape.js";
import { describeStock, isSoldSomewhere, type Stock } from "./stock.js";

type Stocks = Readonly<Record<"spot" | "on-demand", Stock>>;
type Quoted = Omit<EcsOffering, "pricePerHour"> & { readonly type: string; readonly price: Price };

/** The region's types, stock and prices. It is the same object until one of them changes, and outlasts an outage. */
export function liveMarket(account: AlibabaAccount): Cached<EcsMarket> {
  const { api, clock, log, settings } = account;
  const allShapes = new Cached({ clock, log, name: "instance types", maxAgeMs: 12 * HOUR }, () => loadShapes(account));
  const quotes = new Quotes(account);
  let last: { readonly key: string; readonly market: EcsMarket } | undefined;

  return new Cached({ clock, log, name: "stock and prices", maxAgeMs: 5 * MINUTE }, async () => {
    const query = { DestinationResource: "InstanceType", InstanceChargeType: "PostPaid" };
    const [shapes, onDemand, spot] = await Promise.all([
      allShapes.get(),
      describeStock(api, query),
      describeStock(api, { ...query, SpotStrategy: "SpotAsPriceGo" }),
    ]);
    if (onDemand.size === 0) throw new Error(`ECS lists no instance type for sale in ${settings.region}`);
    const onSale = shapes.filter(({ name }) => isSoldSomewhere(onDemand, name) || isSoldSomewhere(spot, name));
    await quotes.sweep(new Map(onSale.map(({ name }) => [name, isSoldSomewhere(spot, name)])));

    const quoted = shapes.flatMap(({ name }) =>
      quotedOfferingsOf(name, { spot, "on-demand": onDemand }, quotes.byType.get(name)),
    );
    const pricesAsOf = new Date(quotes.renewedAt || clock.now()).toISOString().slice(0, 10);
    const key = JSON.stringify([shapes, quoted, pricesAsOf]);
    if (last?.key !== key)
      last = { key, market: { region: settings.region, shapes, pricesAsOf, ...inOneCurrency(quoted) } };
    return last.market;
  });
}

async function loadShapes({ api, log }: AlibabaAccount): Promise<readonly EcsInstanceType[]> {
  const entries = await api.ecsPages("DescribeInstanceTypes", { MaxResults: 100 }, "InstanceType");
  const { shapes, skipped } = readShapes(entries);
  for (const sentence of skipped) log.warn({}, sentence);
  if (shapes.length === 0) throw new Error("ECS lists no usable instance type");
  return shapes;
}

function quotedOfferingsOf(type: string, stocks: Stocks, quote: Quote = {}): Quoted[] {
  return (["spot", "on-demand"] as const).flatMap((capacityType) => {
    const stock = stocks[capacityType].get(type);
    // A zone that has left one list is sold out, but still prices the nodes that run there.
    const zones = new Set([...(stock?.keys() ?? []), ...(quote.spot?.keys() ?? [])]);
    return [...zones].sort().flatMap((zone) => {
      const price = capacityType === "spot" ? quote.spot?.get(zone) : quote.onDemand;
      return price
        ? { type, zone, capacityType, price, inStock: stock?.get(zone) ?? false, disks: disksIn(zone, quote) }
        : [];
    });
  });
}

/** The list is up to 12 hours old, so it tells what a type takes there, and not what is in stock. */
function disksIn(zone: string, { disks }: Quote): string[] | undefined {
  const listed = [...(disks ?? [])].flatMap(([category, zones]) => (zones.has(zone) ? category : []));
  return listed.length > 0 ? listed.sort() : disks && [...disks.keys()].sort();
}

/** That of most on-demand prices. A price in any other can't be compared with them, and is left out. */
function inOneCurrency(quoted: readonly Quoted[]): Pick<EcsMarket, "ecsOfferings" | "currency" | "notes"> {
  const onDemand = quoted.filter(({ capacityType }) => capacityType === "on-demand");
  const votes = [...groupBy(onDemand.length > 0 ? onDemand : quoted, ({ price }) => price.currency)];
  const [currency = "CNY"] = votes.sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
  const kept = quoted.filter(({ price }) => price.currency === currency);
  const others = quoted.length - kept.length;
  return {
    currency,
    ecsOfferings: groupBy(
      kept.map(({ price, ...ecsOffering }) => ({ ...ecsOffering, pricePerHour: price.amount })),
      ({ type }) => type,
    ),
    notes: others > 0 ? [`${others} offerings are left out, since their prices are not in ${currency}.`] : [],
  };
}
