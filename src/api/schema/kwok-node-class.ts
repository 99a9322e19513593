import * as z from "zod";
import { nodeClassCrd } from "./crd.js";
import { goDuration, header } from "./fields.js";
import { KWOK_NODE_CLASS_KIND } from "./kinds.js";
import { explainedConditions } from "./status.js";

export const kwokNodeClassSchema = z.object({
  ...header,
  spec: z
    .object({
      nodeRegistrationDelay: goDuration.optional().describe("How long an instance takes to register its Node."),
    })
    .optional(),
  status: z.object({ conditions: explainedConditions }).optional(),
});

export type KwokNodeClass = z.output<typeof kwokNodeClassSchema>;

export function kwokNodeClassCrd(): object {
  return nodeClassCrd(KWOK_NODE_CLASS_KIND, kwokNodeClassSchema, {
    description: "Settings for the nodes of the simulated cloud.",
    shortNames: ["kwoknc", "kwokncs"],
  });
}
