import * as z from "zod";
import { NODE_POOL } from "../../model/labels.js";
import {
  boundedMap,
  durationOrNever,
  header,
  int32,
  int64,
  labelValue,
  resourceList,
  text,
  textMap,
  unique,
} from "./fields.js";
import { nodeSpec } from "./node-claim.js";
import { allOf, anyOf, at, every, has, implies, is, not, size } from "./predicate.js";
import { nodeRequirements } from "./requirements.js";
import { type ReservedLabels, reservedLabelRules } from "./reserved-labels.js";
import { keyRule, rule, unchanged } from "./rule.js";
import { conditions } from "./status.js";

/** The scale subresource counts in 32 bits. */
const MAX_SCALE = 2 ** 31 - 1;

const budget = z
  .object({
    nodes: text
      .regex(/^(\d+|(\d\d?|100)%)$/, "must be a count, or a percentage up to 100%")
      .default("10%")
      .describe("How many nodes may be disrupted at once: a count or a percentage."),
    reasons: unique(z.array(z.enum(["Underutilized", "Empty", "Drifted"])).max(50))
      .optional()
      .describe("The reasons that it limits. By default, all."),
    schedule: text
      .regex(
        /^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|.(\s.+){4}$/,
        "must be five cron fields, or a macro such as @daily",
      )
      .optional()
      .describe("When it starts to apply, as a cron schedule in UTC."),
    duration: text
      .regex(/^(\d+h|\d+m|\d+h\d+m)(0s)?$/, "must be a duration in h and m, such as 8h or 1h30m")
      .optional()
      .describe("How long it applies from each start."),
  })
  .check(
    rule(
      "schedule and duration go together",
      anyOf(allOf(has("schedule"), has("duration")), not(has("schedule", "duration"))),
    ),
  );

const disruption = z
  .object({
    consolidationPolicy: z
      .enum(["WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"])
      .default("WhenEmptyOrUnderutilized")
      .describe("Which nodes may be removed or replaced to save money."),
    // The CRD has no default here, and requires the field instead.
    consolidateAfter: durationOrNever.default("0s").meta({
      default: undefined,
      description: "How long a node's pods must stay the same before it is consolidated, or Never.",
    }),
    budgets: z
      .array(budget)
      .max(50)
      .prefault([{ nodes: "10%" }])
      .describe("Limits on voluntary disruption. The tightest applies."),
  })
  .meta({ required: ["consolidateAfter"] });

const labels = boundedMap(labelValue, 100).meta({ "x-kubernetes-map-type": "atomic" });

const templateShape = z.object({
  metadata: z.object({ labels: labels.optional(), annotations: textMap.optional() }).optional(),
  spec: nodeSpec,
});

function template(cloud?: ReservedLabels): typeof templateShape {
  const allowedLabels = labels.check(...reservedLabelRules(keyRule, cloud, [NODE_POOL]));
  return z
    .object({
      metadata: z.object({ labels: allowedLabels.optional(), annotations: textMap.optional() }).optional(),
      spec: nodeSpec.extend({
        requirements: nodeRequirements(cloud, [NODE_POOL]),
        nodeClassRef: nodeSpec.shape.nodeClassRef.check(
          unchanged("the group of a NodePool's NodeClass can't be changed", (self) => `${self}.group`),
          unchanged("the kind of a NodePool's NodeClass can't be changed", (self) => `${self}.kind`),
        ),
      }),
    })
    .describe("The nodes that the pool launches.");
}

const spec = z
  .object({
    template: template(),
    disruption: disruption.prefault({ consolidateAfter: "0s" }),
    limits: resourceList
      .optional()
      .describe("The most capacity that its nodes may have together, and their count as nodes."),
    weight: int32(1, 100).optional().describe("Heavier pools are used first."),
    replicas: int64
      .min(0)
      .max(MAX_SCALE)
      .optional()
      .describe("Makes the pool static: it keeps this many nodes, whatever the pods."),
  })
  .check(
    rule("a pool with replicas can't have a weight", implies(has("replicas"), not(has("weight")))),
    rule(
      "a pool with replicas can have no limit but nodes",
      implies(allOf(has("replicas"), has("limits")), at("limits", allOf(size("<=", 1), every(is("nodes"))))),
    ),
    unchanged("replicas can't be added to a pool or taken from it", has("replicas").cel),
  );

const status = z.object({
  resources: resourceList.optional().describe("The capacity of its nodes."),
  nodes: int64.default(0),
  nodeClassObservedGeneration: int64.optional(),
  conditions,
});

export const nodePoolSchema = z.object({ ...header, spec, status: status.optional() });

export type NodePool = z.output<typeof nodePoolSchema>;

/** It also refuses the labels that a cloud reserves, which catches a misspelt one. */
export function nodePoolSchemaFor(cloud: ReservedLabels | undefined): typeof nodePoolSchema {
  return nodePoolSchema.extend({ spec: spec.safeExtend({ template: template(cloud) }) });
}
