import { InputError } from "../../model/errors.js";
import type { Catalog } from "../../model/instance-type.js";
import type { OfflineRequest } from "../provider.js";
import { imageFor, readBlueprint } from "./blueprint.js";
import { readSizing, regionName } from "./settings.js";
import { catalogOf } from "./types/catalog.js";
import { readSavedShapes } from "./types/saved-shapes.js";

/** A NodeClass's instance types with no account. Only an account can tell their zones and prices. */
export async function offlineCatalog({ nodeClass, shapes, settings, ...request }: OfflineRequest): Promise<Catalog> {
  const region = regionName(request.region);
  const blueprint = readBlueprint(nodeClass ?? { metadata: { name: "default" } });
  const sizing = readSizing(settings);
  const save = `dovetail save-catalog --cloud alibaba --region ${region} > catalog.json`;
  if (!shapes) {
    throw new InputError(
      `no instance types of Alibaba Cloud are built in. To plan, run \`${save}\` and give --catalog catalog.json. ` +
        "To list sizes alone, run `aliyun ecs DescribeInstanceTypes > types.json` and give --shapes types.json",
    );
  }
  const saved = readSavedShapes(shapes);
  const market = {
    region,
    shapes: saved.shapes.filter(({ arch }) => !blueprint.status?.images?.length || imageFor(blueprint, arch)),
    wares: new Map(),
    currency: "CNY",
    notes: [...saved.notes, `${shapes.file} has no zones or prices, which a plan needs. \`${save}\` saves them.`],
  };
  return catalogOf(blueprint, sizing, market);
}
