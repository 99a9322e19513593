import { InputError } from "../../model/errors.js";
import type { Catalog } from "../../model/instance-type.js";
import type { OfflineRequest } from "../provider.js";
import { imageFor, readNodeClass } from "./node-class.js";
import { readSizing, regionName } from "./settings.js";
import { catalogOf } from "./types/catalog.js";
import { type EcsInstanceType, readShapes } from "./types/shape.js";

/** A NodeClass's instance types with no account. Only an account can tell their zones and prices. */
export async function offlineCatalog({ nodeClass, shapes, settings, ...request }: OfflineRequest): Promise<Catalog> {
  const region = regionName(request.region);
  const resolved = readNodeClass(nodeClass ?? { metadata: { name: "default" } });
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
    shapes: saved.shapes.filter(({ arch }) => !resolved.status?.images?.length || imageFor(resolved, arch)),
    ecsOfferings: new Map(),
    currency: "CNY",
    notes: [...saved.notes, `${shapes.file} has no zones or prices, which a plan needs. \`${save}\` saves them.`],
  };
  return catalogOf(resolved, sizing, market);
}

type SavedTypesPage = {
  readonly InstanceTypes?: { readonly InstanceType?: unknown };
  readonly InstanceType?: unknown;
  readonly InstanceTypeId?: unknown;
  readonly NextToken?: unknown;
} | null;

/** Reads a saved `DescribeInstanceTypes`: the JSON of the API or its CLI, a list of pages, or the types alone. */
function readSavedShapes({ file, reply }: NonNullable<OfflineRequest["shapes"]>): {
  shapes: EcsInstanceType[];
  notes: string[];
} {
  const parts = [reply].flat() as SavedTypesPage[];
  const entries = parts.flatMap(
    (part) => part?.InstanceTypes?.InstanceType ?? part?.InstanceType ?? [part],
  ) as SavedTypesPage[];
  if (!entries.some((entry) => entry?.InstanceTypeId)) {
    throw new InputError(
      `${file}: has no InstanceTypes.InstanceType with a type in it, so it is not the JSON of ECS's DescribeInstanceTypes`,
    );
  }
  const { shapes, skipped } = readShapes(entries);
  const notes = skipped.map((sentence) => `${file}: ${sentence}`);
  if (parts.at(-1)?.NextToken) notes.push(`${file} has a NextToken, so it holds only some of the instance types.`);
  return { shapes, notes };
}
