import * as z from "zod";
import { filledText, header, int32, int64, resourceList, text } from "./fields.js";
import { has, implies, not } from "./predicate.js";
import { rule } from "./rule.js";
import { conditions } from "./status.js";

const podTemplateRef = z
  .object({ name: filledText })
  .optional()
  .describe("The PodTemplate that gives one spare pod its shape.");

const spec = z
  .object({
    provisioningStrategy: text.default("buffer.x-k8s.io/active-capacity"),
    podTemplateRef,
    scalableRef: z
      .object({ apiGroup: text.optional(), kind: filledText, name: filledText })
      .optional()
      .describe("The workload whose pods give the shape."),
    replicas: int32(0).optional().describe("How many spare pods to keep room for."),
    percentage: int32(0).optional().describe("Spare pods as a share of the workload's replicas."),
    limits: resourceList.optional().describe("The most that the spare pods may ask for together."),
  })
  .check(
    rule("can't have both podTemplateRef and scalableRef", implies(has("podTemplateRef"), not(has("scalableRef")))),
    rule("podTemplateRef needs replicas or limits", implies(has("podTemplateRef"), has("replicas", "limits"))),
  );

const status = z.object({
  replicas: int32().optional(),
  podTemplateRef,
  podTemplateGeneration: int64.optional(),
  provisioningStrategy: text.optional(),
  conditions,
});

export const capacityBufferSchema = z.object({ ...header, spec, status: status.optional() });

export type CapacityBuffer = z.output<typeof capacityBufferSchema>;
