import { ARCZonalShiftClient, GetManagedResourceCommand } from "@aws-sdk/client-arc-zonal-shift";
import { DerivedByName } from "../../model/derived.js";
import { SECOND } from "../../model/duration.js";
import type { Catalog } from "../../model/instance-type.js";
import { Cached } from "../cached.js";
import type { Account } from "./account.js";
import type { Blueprint } from "./blueprint.js";
import { assumeImages } from "./images/assumed.js";
import type { Parts } from "./parts.js";
import { instanceTypesOf, type Selection } from "./types/instance-types.js";
import { type Market, siteOf, subnetZones } from "./types/market.js";

/** A node's own address, and a few for its pods. */
const LEAST_FREE_ADDRESSES = 4;

/** The live catalog of each NodeClass. It is built again only when one of its inputs has changed. */
export class Catalogs {
  private readonly built = new DerivedByName<Catalog>();
  private readonly shiftedZoneIds?: Cached<readonly string[]>;

  constructor(private readonly parts: Parts) {
    if (parts.account.settings.zonalShift) this.shiftedZoneIds = zonalShifts(parts.account);
  }

  async get(blueprint: Blueprint): Promise<Catalog> {
    const [market, prices] = await Promise.all([
      this.parts.market.getWithoutWaiting(),
      this.parts.prices.get(blueprint.family),
    ]);
    const { shiftedZones, ...selection } = await this.select(blueprint, market);
    return this.built.get(
      blueprint.metadata.name,
      [market, prices, JSON.stringify([blueprint.spec, selection, shiftedZones])],
      () => ({
        types: instanceTypesOf(blueprint, market, prices, selection).filter(({ offerings }) => offerings.length > 0),
        currency: prices.currency,
        region: market.region,
        pricesAsOf: prices.asOf,
        notes: prices.notes,
        shiftedZones,
      }),
    );
  }

  forget(nodeClass: string): void {
    this.built.forget(nodeClass);
  }

  /** One that was never resolved, as when a catalog is saved, has every zone and the images that its spec suggests. */
  private async select(blueprint: Blueprint, market: Market): Promise<Selection & Pick<Catalog, "shiftedZones">> {
    const { subnets, reservations, placementGroups } = this.parts;
    const { status = {} } = blueprint;
    const placementGroup = await placementGroups.get(blueprint);
    const shifted = (await this.shiftedZoneIds?.getWithoutWaiting()) ?? [];
    const zones = status.subnets ? (subnetZones(status, market.region) ?? []) : market.zones;
    const shiftedZones = zones.filter(({ id }) => shifted.includes(id ?? "")).map(({ name }) => name);
    const sites = zones.map((zone) => {
      const hasRoom =
        !status.subnets || subnets.roomiest(status.subnets, zone.name, LEAST_FREE_ADDRESSES) !== undefined;
      const isOpen = !shiftedZones.includes(zone.name) && (placementGroup?.zone ?? zone.name) === zone.name;
      return siteOf(zone, hasRoom && isOpen);
    });
    return {
      sites,
      shiftedZones,
      images: status.amis ?? assumeImages(blueprint),
      placementGroup,
      reservations: status.capacityReservations?.map((each) => ({ ...each, free: reservations.freeIn(each.id) })),
    };
  }
}

function zonalShifts({ api, eks, clock, log }: Account): Cached<readonly string[]> {
  const client = api.client(ARCZonalShiftClient);
  const load = async (): Promise<string[]> => {
    const reply = await client.send(new GetManagedResourceCommand({ resourceIdentifier: (await eks.get()).arn }));
    const shifts = [...(reply.zonalShifts ?? []), ...(reply.autoshifts ?? [])];
    return shifts.flatMap(({ appliedStatus, awayFrom }) => (appliedStatus === "APPLIED" && awayFrom) || []);
  };
  return new Cached<readonly string[]>({ clock, log, name: "zonal shifts", maxAgeMs: 30 * SECOND }, load, []);
}
