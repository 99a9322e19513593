import * as z from "zod";
import { address, annotations, labelMap, readObject } from "./object.js";

const namespace = z.object({ metadata: address.extend({ labels: labelMap.default({}), annotations }) });
type NamespaceRecord = z.output<typeof namespace>;

export function readNamespace(raw: unknown): NamespaceRecord {
  return readObject(namespace, raw, "Namespace");
}
