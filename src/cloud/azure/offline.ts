import type { Catalog } from "../../model/instance-type.js";
import type { OfflineRequest } from "../provider.js";
import { readBlueprint } from "./blueprint.js";
import { readSizing } from "./settings.js";
import { builtInPrices, builtInSkus, regionName } from "./types/built-in.js";
import { catalogOf } from "./types/catalog.js";
import { readSavedSkus } from "./types/saved-skus.js";

/** A NodeClass's instance types with no subscription. What only one can tell is assumed, with a note. */
export async function offlineCatalog({ nodeClass, shapes, settings, ...request }: OfflineRequest): Promise<Catalog> {
  const region = regionName(request.region);
  const blueprint = readBlueprint(nodeClass ?? { metadata: { name: "default" } }, readSizing(settings));
  const { skus, notes } = shapes ? readSavedSkus(shapes, region) : builtInSkus(region);
  return catalogOf(blueprint, { region, skus, prices: builtInPrices(region) }, notes);
}
