import type * as z from "zod";
import { unknownFields } from "../schema/parse.js";
import { type HashScheme, type Stamp, type StoredParent, stampParent } from "./stamp.js";

/** No cloud hashes selector terms, so an unknown field in one leaves the hash in no doubt. */
export function stampNodeClass(
  scheme: HashScheme,
  schema: z.ZodType,
  nodeClass: StoredParent,
  hash: (version: string) => bigint,
): Stamp {
  return stampParent(scheme, {
    annotations: nodeClass.metadata.annotations,
    unknownFields: unknownFields(schema, nodeClass).filter((path) => /^spec(?!\.\w+SelectorTerms\[)\b/.test(path)),
    hash,
  });
}
