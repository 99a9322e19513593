import type { InstanceType, Offering } from "../../../model/instance-type.js";
import type { Labels } from "../../../model/labels.js";
import { type Ami, imageFor } from "../images/alias.js";
import {
  PLACEMENT_GROUP_ID,
  PLACEMENT_GROUP_PARTITION,
  RESERVATION_ID,
  RESERVATION_INTERRUPTIBLE,
  RESERVATION_TYPE,
  TENANCY,
} from "../names.js";
import type { ResolvedNodeClass } from "../node-class.js";
import type { Ec2NodeClassStatus } from "../schema.js";
import { costFactsOf } from "./cost-facts.js";
import { typeLabels } from "./labels.js";
import { type Ec2Market, offeringsOf, type Prices, type Site } from "./market.js";
import type { Shape } from "./shape.js";
import { sizeOf } from "./size.js";

export type ResolvedReservation = NonNullable<Ec2NodeClassStatus["capacityReservations"]>[number];

export interface PlacementGroup {
  readonly id: string;
  readonly strategy: string;
  /** How many a partition group has. */
  readonly partitions?: number;
  /** A cluster group keeps to the zone of its first instance. */
  readonly zone?: string;
}

/** What a NodeClass's selectors come to, whether looked up or assumed. */
export interface SelectedResources {
  readonly sites: readonly Site[];
  readonly images: readonly Ami[];
  readonly reservations?: readonly (ResolvedReservation & { readonly free: number })[];
  readonly placementGroup?: PlacementGroup;
}

/** A reservation is paid for already. This keeps the types in order, and all below any real price. */
const RESERVED_PRICE_SHARE = 1e-7;

/** The types that a NodeClass can boot, with or without offerings. */
export function instanceTypesOf(
  nodeClass: ResolvedNodeClass,
  market: Ec2Market,
  prices: Prices,
  selection: SelectedResources,
): InstanceType[] {
  const { placementGroup, images, sites } = selection;
  const partitions = Array.from({ length: placementGroup?.partitions ?? 0 }, (_, index) => String(index + 1));
  const launchOptions = [
    { key: TENANCY, values: ["default", "dedicated"], hasDefault: true },
    ...(partitions.length > 0 ? [{ key: PLACEMENT_GROUP_PARTITION, values: partitions, hasDefault: false }] : []),
  ];
  const types: InstanceType[] = [];
  for (const shape of market.shapes) {
    if (!suits(shape, nodeClass, placementGroup)) continue;
    const labels = typeLabels(shape, market.region, nodeClass.family.windowsBuild);
    if (!imageFor(images, labels)) continue;
    const size = sizeOf(shape, nodeClass.setupFor(shape));
    const offerings = [...offeringsOf(shape, market, prices, sites), ...reservedOfferings(shape, prices, selection)];
    // A kubelet that reserves all of a node doesn't start, though a pod that requests no memory would seem to fit.
    const starts = size.allocatable.cpu !== 0 && size.allocatable.memory !== 0;
    types.push({
      name: shape.name,
      labels: placementGroup ? { ...labels, [PLACEMENT_GROUP_ID]: placementGroup.id } : labels,
      ...size,
      launchOptions,
      ...costFactsOf(shape, { ...nodeClass.spec, family: nodeClass.family }, prices),
      offerings: starts ? offerings : offerings.map((offering) => ({ ...offering, available: false })),
    });
  }
  return types;
}

export function reservationLabels(id: string, type: string, interruptible = false): Labels {
  return { [RESERVATION_ID]: id, [RESERVATION_TYPE]: type, [RESERVATION_INTERRUPTIBLE]: String(interruptible) };
}

function suits(
  shape: Shape,
  { spec, familyName, family }: ResolvedNodeClass,
  placementGroup?: PlacementGroup,
): boolean {
  if (family.windowsBuild && shape.arch !== "amd64") return false;
  if (familyName === "AL2023" && shape.name.startsWith("a1.")) return false;
  if (spec.connectionTracking && shape.hypervisor !== "nitro") return false;
  if (spec.cpuOptions?.nestedVirtualization === "enabled" && !shape.traits.includes("nested-virtualization"))
    return false;
  if (placementGroup && !shape.traits.some((trait) => trait === placementGroup.strategy)) return false;
  const interfaces = spec.networkInterfaces ?? [];
  return (
    interfaces.every(
      (nic) => shape.traits.includes("ena") && nic.deviceIndex < (shape.cards[nic.networkCardIndex] ?? 0),
    ) && interfaces.filter(({ interfaceType }) => interfaceType === "efa-only").length <= shape.efaInterfaces
  );
}

function reservedOfferings(shape: Shape, prices: Prices, { reservations = [], sites }: SelectedResources): Offering[] {
  return reservations.flatMap(({ id, instanceType, availabilityZone, reservationType, interruptible, state, free }) => {
    const site = instanceType === shape.name && sites.find(({ zone }) => zone === availabilityZone);
    if (!site) return [];
    return {
      zone: site.zone,
      capacityType: "reserved",
      pricePerHour: (prices.onDemand(shape.name) ?? 1) * RESERVED_PRICE_SHARE,
      available: site.available && state === "active",
      labels: { ...site.labels, ...reservationLabels(id, reservationType, interruptible) },
      stock: { id, remaining: free },
    };
  });
}
