import type { Catalog, InstanceType, Offering } from "../../../model/instance-type.js";
import { ARCH, INSTANCE_TYPE, type Labels, OS, REGION } from "../../../model/labels.js";
import { frozen } from "../../frozen.js";
import { definedLabels } from "../../user-data.js";
import { instanceLabel, ZONE_ID } from "../names.js";
import { imageFor, type ResolvedNodeClass } from "../node-class.js";
import type { AlibabaSizing, Cni } from "../settings.js";
import { costFactsOf } from "./cost-facts.js";
import type { EcsInstanceType } from "./shape.js";
import { sizeOf, suitsCni } from "./size.js";

/** One priced way to buy a type. */
export interface EcsOffering extends Pick<Offering, "zone" | "capacityType"> {
  readonly pricePerHour: number;
  readonly inStock: boolean;
  /** The categories of system disk that it takes. Absent where they are unknown. */
  readonly disks?: readonly string[];
}

export interface EcsMarket {
  readonly region: string;
  readonly shapes: readonly EcsInstanceType[];
  /** By type. */
  readonly ecsOfferings: ReadonlyMap<string, readonly EcsOffering[]>;
  readonly currency: string;
  readonly pricesAsOf?: string;
  readonly notes: readonly string[];
}

const ASSUMED_CNI: Cni = "terway";
/** The families that ACK lists as unfit for a node. */
const NOT_ON_ACK = /^ecs\.(t5|t6|c6t|g6t|scc\w*)[.-]/;

/**
 * A type that can't be bought stays in the list, since the nodes of one that left it would drift. `zones` are those with
 * a vSwitch to launch in; without them all are assumed to have one.
 */
export function catalogOf(
  nodeClass: ResolvedNodeClass,
  sizing: AlibabaSizing,
  market: EcsMarket,
  zones?: readonly string[],
): Catalog {
  const { cni = ASSUMED_CNI } = sizing;
  const types = market.shapes
    .filter((shape) => suitsCni(shape, cni) && !(sizing.isManaged && NOT_ON_ACK.test(shape.name)))
    .map(
      (shape): InstanceType => ({
        name: shape.name,
        labels: typeLabels(shape, market.region),
        ...sizeOf(shape, nodeClass, { ...sizing, cni }),
        ...costFactsOf(shape, market.currency),
        bandwidthKbps: shape.bandwidthKbps,
        offerings: offeringsOf(shape, market.ecsOfferings.get(shape.name) ?? [], nodeClass, zones),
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
  shape: EcsInstanceType,
  ecsOfferings: readonly EcsOffering[],
  nodeClass: ResolvedNodeClass,
  zones?: readonly string[],
): Offering[] {
  const offerings = ecsOfferings.map((ecsOffering) => ({
    zone: ecsOffering.zone,
    capacityType: ecsOffering.capacityType,
    pricePerHour: ecsOffering.pricePerHour,
    available:
      ecsOffering.inStock && (zones?.includes(ecsOffering.zone) ?? true) && boots(shape, ecsOffering, nodeClass),
    labels: { [ZONE_ID]: ecsOffering.zone },
  }));
  if (nodeClass.spec.vSwitchSelectionPolicy !== "balanced") return offerings;
  const spot = offerings.filter(({ capacityType, available }) => capacityType === "spot" && available);
  const pricePerHour = Math.max(...spot.map((offering) => offering.pricePerHour));
  return offerings.map((offering) => (spot.includes(offering) ? { ...offering, pricePerHour } : offering));
}

/** Whether the NodeClass has an image and a system disk for it. What is unknown passes. */
export function boots({ arch }: EcsInstanceType, ecsOffering: EcsOffering, nodeClass: ResolvedNodeClass): boolean {
  const hasImage = !nodeClass.status?.images || imageFor(nodeClass, arch) !== undefined;
  return hasImage && (ecsOffering.disks?.some((disk) => nodeClass.diskCategories.includes(disk)) ?? true);
}

function typeLabels({ name, arch, cpus, memoryMib, processor = "", gpu }: EcsInstanceType, region: string): Labels {
  const [, category, generation] = /^ecs\.([a-z]+)(?:-\d+tb)?(\d+)/.exec(name) ?? [];
  const [, family, size] = /^([^.]+\.[^.]+)\.([^.]+)$/.exec(name) ?? [];
  return definedLabels({
    [INSTANCE_TYPE]: name,
    [ARCH]: arch,
    [OS]: "linux",
    [REGION]: region,
    [instanceLabel("cpu")]: cpus,
    [instanceLabel("memory")]: memoryMib,
    [instanceLabel("category")]: category,
    [instanceLabel("generation")]: generation,
    [instanceLabel("family")]: family,
    [instanceLabel("size")]: size,
    [instanceLabel("cpu-model")]: /AMD|Intel/.exec(processor)?.[0].toLowerCase(),
    [instanceLabel("gpu-name")]: labelValue(gpu?.spec?.toLowerCase()),
    [instanceLabel("gpu-manufacturer")]: labelValue(gpu?.spec?.split(" ")[0]),
    [instanceLabel("gpu-count")]: gpu?.count,
    [instanceLabel("gpu-memory")]: gpu?.memoryGib,
  });
}

/** A value that the API server refuses would keep a claim from ever being marked as launched. */
function labelValue(text = ""): string | undefined {
  return /[a-z\d](.{0,61}[a-z\d])?/i.exec(text.replace(/[^\w.-]/g, "-"))?.[0];
}
