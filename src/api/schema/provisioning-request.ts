import * as z from "zod";
import { boundedMap, header, int32, text } from "./fields.js";
import { unchanged } from "./rule.js";
import { conditions } from "./status.js";

const name = text
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/, "must be a DNS name in lower case");

const spec = z
  .object({
    podSets: z
      .array(z.object({ podTemplateRef: z.object({ name }), count: int32(1) }))
      .min(1)
      .max(32)
      .describe("The pods that need room at the same time."),
    provisioningClassName: name.describe("Whether to check for room, or to add it all or not at all."),
    parameters: boundedMap(text.max(255), 100).optional(),
  })
  .check(unchanged("a ProvisioningRequest's spec can't be changed"));

const status = z.object({
  provisioningClassDetails: boundedMap(text.max(32768), 64).optional(),
  conditions,
});

export const provisioningRequestSchema = z.object({ ...header, spec, status: status.optional() });

export type ProvisioningRequest = z.output<typeof provisioningRequestSchema>;
