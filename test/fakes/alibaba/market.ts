/** The fake's stock and prices. */
import { page } from "../loopback.js";
import { type FakeType, ZONES } from "./account.js";
import { Refusal } from "./wire.js";

/** A field that is absent matches all. */
export interface FakeOffering {
  readonly type?: string;
  readonly zone?: string;
  readonly spot?: boolean;
}

const DISK_PRICE = 0.042;

export function isAmong(offerings: readonly FakeOffering[], { type, zone, spot }: FakeOffering): boolean {
  return offerings.some(
    (each) => (each.type ?? type) === type && (each.zone ?? zone) === zone && (each.spot ?? spot) === spot,
  );
}

export class Market {
  /** Listed as out of stock. */
  readonly withoutStock: FakeOffering[] = [];
  /** Not listed at all. */
  readonly unsold: FakeOffering[] = [];
  /** On-demand prices that replace the usual ones, by type. */
  readonly prices = new Map<string, number>();
  /** By type, where it takes other categories than the usual two. */
  readonly disks = new Map<string, string[]>();
  currency = "CNY";
  spotCurrency = "CNY";

  constructor(public types: FakeType[]) {}

  typeOf(name: string) {
    return this.types.find(({ InstanceTypeId }) => InstanceTypeId === name);
  }

  disksOf(type: string): string[] {
    return this.disks.get(type) ?? ["cloud_auto", "cloud_essd"];
  }

  /** Spot is dearer in each later zone. */
  priceOf({ type, zone, spot }: FakeOffering): number {
    const { CpuCoreCount, MemorySize, GPUAmount } = this.typeOf(type);
    const usual = (150 * Number(CpuCoreCount) + 25 * Number(MemorySize) + 9000 * GPUAmount) / 1000;
    const price = this.prices.get(type) ?? usual;
    return spot ? Math.round(price * 1e4 * (2 + ZONES.indexOf(zone))) / 1e5 : price;
  }

  describeAvailableResource({ DestinationResource: Type, InstanceType, SpotStrategy }) {
    const spot = SpotStrategy === "SpotAsPriceGo";
    const AvailableZone = ZONES.map((zone) => {
      const types = this.types
        .map((each) => each.InstanceTypeId)
        .filter((type) => !isAmong(this.unsold, { type, zone, spot }));
      const SupportedResource = (Type === "SystemDisk" ? this.disksOf(InstanceType) : types).map((Value) => {
        const isOut = Type !== "SystemDisk" && isAmong(this.withoutStock, { type: Value, zone, spot });
        return { Value, StatusCategory: isOut ? "WithoutStock" : "WithStock" };
      });
      const AvailableResources = { AvailableResource: [{ Type, SupportedResources: { SupportedResource } }] };
      return { ZoneId: zone, StatusCategory: zone === ZONES[2] ? "ClosedWithStock" : "WithStock", AvailableResources };
    });
    return { AvailableZones: { AvailableZone } };
  }

  describePrice({ InstanceType: type, SystemDisk }) {
    if (!this.disksOf(type).includes(SystemDisk?.Category ?? "cloud_efficiency"))
      throw new Refusal(400, "InvalidSystemDiskCategory.ValueNotSupported");
    const amounts = (price: number) => ({ OriginalPrice: price, TradePrice: price });
    const price = this.priceOf({ type });
    const DetailInfo = [
      { Resource: "systemDisk", ...amounts(DISK_PRICE) },
      { Resource: "instanceType", ...amounts(price) },
    ];
    const Price = { ...amounts(price + DISK_PRICE), Currency: this.currency, DetailInfos: { DetailInfo } };
    return { PriceInfo: { Price } };
  }

  /** The newest rows come first, and `NextOffset` is there on the last page too. */
  describeSpotPriceHistory({ InstanceType: type, Offset }, pageSize: number) {
    const rows = ["2026-01-01T02:00:00Z", "2026-01-01T01:00:00Z"].flatMap((Timestamp, age) =>
      ZONES.map((zone) => ({
        ZoneId: zone,
        Timestamp,
        SpotPrice: this.priceOf({ type, zone, spot: true }) * (1 + age),
        OriginPrice: this.priceOf({ type }),
      })),
    );
    const { items, next = Offset } = page(rows, Offset, pageSize);
    return { Currency: this.spotCurrency, NextOffset: Number(next), SpotPrices: { SpotPriceType: items } };
  }
}
