import * as z from "zod";
import type { NodeCondition } from "../../model/node.js";
import type { Resources } from "../../model/resources.js";
import { address, conditions, labelMap, labelText, list, offered, readObject, text, time, timeOf } from "../object.js";

const node = z.object({
  metadata: address.extend({
    labels: labelMap.default({}),
    annotations: z.record(text, z.coerce.string()).default({}),
    finalizers: z.array(text).optional(),
    creationTimestamp: time.optional(),
    ownerReferences: z
      .array(
        z.object({
          apiVersion: text.default(""),
          kind: text,
          name: text,
          uid: text.default(""),
          controller: z.boolean().optional(),
          blockOwnerDeletion: z.boolean().optional(),
        }),
      )
      .optional(),
  }),
  spec: z
    .object({
      providerID: text.optional(),
      unschedulable: z.boolean().default(false),
      taints: list(
        z.object({
          key: text.min(1),
          value: labelText.optional(),
          effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]),
          timeAdded: time.optional(),
        }),
      ),
    })
    .prefault({}),
  status: z
    .object({
      capacity: offered.optional(),
      allocatable: offered.optional(),
      conditions,
      nodeInfo: z.object({ kubeletVersion: text.optional() }).optional(),
    })
    .prefault({}),
});
type ParsedNode = z.output<typeof node>;

/** All that is kept of a Node. Its labels and taints are as they stand, so that they can be written back. */
export interface NodeRecord {
  readonly metadata: ParsedNode["metadata"];
  readonly taints: ParsedNode["spec"]["taints"];
  readonly unschedulable: boolean;
  readonly providerId?: string;
  readonly kubeletVersion?: string;
  readonly capacity: Resources;
  readonly allocatable: Resources;
  readonly conditions: readonly NodeCondition[];
}

export function readNode(raw: unknown): NodeRecord {
  const { metadata, spec, status } = readObject(node, raw, "Node");
  return {
    metadata,
    taints: spec.taints,
    unschedulable: spec.unschedulable,
    providerId: spec.providerID || undefined,
    kubeletVersion: status.nodeInfo?.kubeletVersion,
    capacity: status.capacity ?? status.allocatable ?? {},
    allocatable: status.allocatable ?? status.capacity ?? {},
    conditions: status.conditions.map(({ type, status, message, lastTransitionTime }) => ({
      type,
      ...(status === "True" && type !== "Ready" && message && { message }),
      status: status === "True" || status === "False" ? status : "Unknown",
      since: timeOf(lastTransitionTime ?? metadata.creationTimestamp) ?? 0,
    })),
  };
}
