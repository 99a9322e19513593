import * as z from "zod";
import { text } from "./fields.js";
import { apiVersionOf, type CustomKind, NODE_POOL_KIND } from "./kinds.js";
import { parseObject } from "./parse.js";
import { valueAt } from "./predicate.js";

/** Only what v1 moved or renamed. The rest is checked once the pool is v1. */
const v1beta1 = z.looseObject({
  spec: z.looseObject({
    disruption: z.looseObject({ expireAfter: text.optional(), consolidationPolicy: text.optional() }).default({}),
    template: z.looseObject({
      spec: z.looseObject({
        nodeClassRef: z.object({ name: text, kind: text.optional(), apiVersion: text.optional() }),
      }),
    }),
  }),
});

/**
 * Rewrites a NodePool of Karpenter before 1.0, which some published examples still are, as v1. Any other is given
 * back as it is. Such a pool may refer to its NodeClass by name alone, and then `kindOf` says what that is.
 */
export function upgradeNodePool(
  object: unknown,
  kindOf: (nodeClass: string) => Pick<CustomKind, "group" | "kind">,
): unknown {
  if (valueAt(object, ["apiVersion"]) !== `${NODE_POOL_KIND.group}/v1beta1`) return object;
  const { spec, ...rest } = parseObject(v1beta1, object);
  const { expireAfter, ...disruption } = spec.disruption;
  if (disruption.consolidationPolicy === "WhenUnderutilized")
    disruption.consolidationPolicy = "WhenEmptyOrUnderutilized";
  const { name, kind, apiVersion } = spec.template.spec.nodeClassRef;
  const nodeClassRef = {
    name,
    kind: kind ?? kindOf(name).kind,
    group: apiVersion?.split("/")[0] ?? kindOf(name).group,
  };
  const template = { ...spec.template, spec: { expireAfter, ...spec.template.spec, nodeClassRef } };
  return { ...rest, apiVersion: apiVersionOf(NODE_POOL_KIND), spec: { ...spec, disruption, template } };
}
