import { InputError } from "../../../model/errors.js";
import type { OfflineRequest } from "../../provider.js";
import { readShapes, type Shape } from "./shape.js";

type Part = {
  readonly InstanceTypes?: { readonly InstanceType?: unknown };
  readonly InstanceType?: unknown;
  readonly InstanceTypeId?: unknown;
  readonly NextToken?: unknown;
} | null;

/** Reads a saved `DescribeInstanceTypes`: the JSON of the API or its CLI, a list of pages, or the types alone. */
export function readSavedShapes({ file, reply }: NonNullable<OfflineRequest["shapes"]>): {
  shapes: Shape[];
  notes: string[];
} {
  const parts = [reply].flat() as Part[];
  const entries = parts.flatMap((part) => part?.InstanceTypes?.InstanceType ?? part?.InstanceType ?? [part]) as Part[];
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
