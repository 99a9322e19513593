import type { Catalog, InstanceType, Offering } from "../../../model/instance-type.js";
import { frozen } from "../../frozen.js";
import { type Blueprint, imageFor } from "../blueprint.js";
import { ZONE_ID } from "../names.js";
import type { Cni, Sizing } from "../settings.js";
import { typeLabels } from "./labels.js";
import type { Shape } from "./shape.js";
import { sizeOf, suitsCni } from "./size.js";

/** One priced way to buy a type. */
export interface Ware extends Pick<Offering, "zone" | "capacityType"> {
  readonly pricePerHour: number;
  readonly inStock: boolean;
  /** The categories of system disk that it takes. Absent where they are unknown. */
  readonly disks?: readonly string[];
}

export interface Market {
  readonly region: string;
  readonly shapes: readonly Shape[];
  /** By type. */
  readonly wares: ReadonlyMap<string, readonly Ware[]>;
  readonly currency: string;
  readonly pricesAsOf?: string;
  readonly notes: readonly string[];
}

const ASSUMED_CNI: Cni = "terway";

/**
 * A type that can't be bought stays in the list, since the nodes of one that left it would drift. `zones` are those with
 * a vSwitch to launch in; without them all are assumed to have one.
 */
export function catalogOf(blueprint: Blueprint, sizing: Sizing, market: Market, zones?: readonly string[]): Catalog {
  const { cni = ASSUMED_CNI } = sizing;
  const types = market.shapes
    .filter((shape) => suitsCni(shape, cni))
    .map(
      (shape): InstanceType => ({
        name: shape.name,
        labels: typeLabels(shape, market.region),
        ...sizeOf(shape, blueprint, { ...sizing, cni }),
        bandwidthKbps: shape.bandwidthKbps,
        offerings: offeringsOf(shape, market.wares.get(shape.name) ?? [], blueprint, zones),
      }),
    );
  const notes = [
    ...market.notes,
    ...(sizing.cni ? [] : ["The network is assumed to be Terway. For another, give --cni."]),
    ...market.shapes
      .filter(
        (shape) => cni === "terway" && (shape.interfaces === undefined || shape.addressesPerInterface === undefined),
      )
      .map(
        ({ name }) => `The type "${name}" is skipped: Terway needs its EniQuantity and EniPrivateIpAddressQuantity.`,
      ),
  ];
  return frozen({ types, currency: market.currency, region: market.region, pricesAsOf: market.pricesAsOf, notes });
}

/** A plan spreads nodes over the zones that cost the same, so `balanced` gives all of them the dearest one's spot price. */
function offeringsOf(
  shape: Shape,
  wares: readonly Ware[],
  blueprint: Blueprint,
  zones?: readonly string[],
): Offering[] {
  const offerings = wares.map((ware) => ({
    zone: ware.zone,
    capacityType: ware.capacityType,
    pricePerHour: ware.pricePerHour,
    available: ware.inStock && (zones?.includes(ware.zone) ?? true) && boots(shape, ware, blueprint),
    labels: { [ZONE_ID]: ware.zone },
  }));
  if (blueprint.spec.vSwitchSelectionPolicy !== "balanced") return offerings;
  const spot = offerings.filter(({ capacityType, available }) => capacityType === "spot" && available);
  const pricePerHour = Math.max(...spot.map((offering) => offering.pricePerHour));
  return offerings.map((offering) => (spot.includes(offering) ? { ...offering, pricePerHour } : offering));
}

/** Whether the NodeClass has an image and a system disk for it. What is unknown passes. */
export function boots({ arch }: Shape, ware: Ware, blueprint: Blueprint): boolean {
  const hasImage = !blueprint.status?.images || imageFor(blueprint, arch) !== undefined;
  return hasImage && (ware.disks?.some((disk) => blueprint.diskCategories.includes(disk)) ?? true);
}
