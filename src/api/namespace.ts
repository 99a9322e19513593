import * as z from "zod";
import { address, labelMap, readObject } from "./object.js";

const namespace = z.object({ metadata: address.extend({ labels: labelMap.default({}) }) });
export type NamespaceRecord = z.output<typeof namespace>;

export function readNamespace(raw: unknown): NamespaceRecord {
  return readObject(namespace, raw, "Namespace");
}
