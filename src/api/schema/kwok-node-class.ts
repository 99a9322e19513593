import * as z from "zod";
import { nodeClassCrd } from "./crd.js";
import { duration, header } from "./fields.js";
import { KWOK_NODE_CLASS_KIND } from "./kinds.js";
import { nodeClassConditions } from "./status.js";

/** There is nothing to look up for it, so it is ready from the start. */
const READY = { type: "Ready", status: "True", reason: "Ready", message: "" } as const;

export const kwokNodeClassSchema = z.object({
  ...header,
  spec: z
    .object({
      nodeRegistrationDelay: duration.optional().describe("How long an instance takes to register its Node."),
    })
    .optional(),
  status: z
    .object({ conditions: nodeClassConditions })
    .default({ conditions: [{ ...READY, lastTransitionTime: "1970-01-01T00:00:00Z" }] }),
});

export function kwokNodeClassCrd(): object {
  return nodeClassCrd(KWOK_NODE_CLASS_KIND, kwokNodeClassSchema, {
    description: "Settings for the nodes of the simulated cloud.",
    shortNames: ["kwoknc", "kwokncs"],
  });
}
