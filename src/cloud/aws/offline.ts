import type { Catalog } from "../../model/instance-type.js";
import type { OfflineRequest } from "../provider.js";
import { type Blueprint, launchProblem, readBlueprint } from "./blueprint.js";
import { aliasSources, type Image, requirementsOf } from "./images/alias.js";
import { allowsCel, readSizing } from "./settings.js";
import { builtInRegion } from "./types/built-in.js";
import { instanceTypesOf } from "./types/instance-types.js";
import { type Market, siteOf, type Zone } from "./types/market.js";

/** A NodeClass's instance types with no account. What only an account can tell is assumed, with a note. */
export async function offlineCatalog({ nodeClass, region, shapes, settings }: OfflineRequest): Promise<Catalog> {
  const blueprint = await readBlueprint(nodeClass ?? { metadata: { name: "default" } }, readSizing(settings));
  const saved = shapes && (await (await import("./types/saved-shapes.js")).readSavedShapes(shapes));
  const { market, prices, pricedAs, notes } = builtInRegion(region, saved?.shapes);
  const knownZones = statusZones(blueprint, market);
  const types = instanceTypesOf(blueprint, market, prices, {
    sites: (knownZones ?? market.zones).map((zone) => siteOf(zone)),
    images: assumeImages(blueprint),
  });
  return {
    types: saved ? types : types.filter(({ offerings }) => offerings.length > 0),
    currency: prices.currency,
    region: pricedAs,
    pricesAsOf: prices.asOf,
    notes: [
      ...prices.notes,
      `No ${blueprint.family.windowsBuild ? "Windows or spot" : "spot"} prices are built in, so the Linux on-demand price stands in.`,
      ...(knownZones ? [] : [...notes, `Subnets are assumed in every zone of ${region}.`]),
      ...(saved?.notes ?? []),
      ...assumptions(blueprint, allowsCel(settings)).map((note) => `EC2NodeClass ${blueprint.metadata.name}: ${note}.`),
    ],
  };
}

/** A NodeClass that was saved from a cluster lists its subnets. */
function statusZones({ status }: Blueprint, { region }: Market): Zone[] | undefined {
  const subnets = status?.subnets?.filter(({ zone }) => zone.startsWith(region)) ?? [];
  const zones = new Map(subnets.map(({ zone, zoneID }) => [zone, { name: zone, id: zoneID }]));
  return zones.size > 0 ? [...zones.values()].sort((a, b) => (a.name < b.name ? -1 : 1)) : undefined;
}

function assumeImages(blueprint: Blueprint): readonly Image[] {
  const { status, alias } = blueprint;
  if (alias) {
    // The parameters' paths go unused, so any Kubernetes version will do.
    return aliasSources(alias, "").flatMap(({ arch, variants }) =>
      variants.map((variant) => ({ id: "", requirements: requirementsOf(arch, variant) })),
    );
  }
  if (status?.amis?.length) return status.amis;
  return assumeArchitectures(blueprint).map((arch) => ({ id: "", requirements: requirementsOf(arch) }));
}

/** An image's name or parameter often tells its architecture. An id never does. */
function assumeArchitectures({ spec, family }: Blueprint): string[] {
  const archs = spec.amiSelectorTerms.flatMap(({ name = "", ssmParameter = "" }) => {
    if (family.windowsBuild || /x86[_-]64|amd64/i.test(name + ssmParameter)) return ["amd64"];
    return /arm64|aarch64/i.test(name + ssmParameter) ? ["arm64"] : ["amd64", "arm64"];
  });
  return [...new Set(archs)].sort();
}

function assumptions(blueprint: Blueprint, cel: boolean): string[] {
  const { spec, status, alias } = blueprint;
  const problem = launchProblem(blueprint, cel);
  const archs = assumeArchitectures(blueprint).join(" and ");
  return [
    !alias && !status?.amis?.length && `its images are assumed to exist and to boot every ${archs} type`,
    spec.capacityReservationSelectorTerms?.length && "its capacity reservations are assumed to be full",
    spec.placementGroupSelector && "its placement group is assumed to take every type, in every zone",
    problem && `the controller would refuse it: ${problem}`,
  ].filter((note) => typeof note === "string");
}
