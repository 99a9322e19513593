import { describe, expect, test } from "vitest";
import { ecsNodeClassSchema } from "../../cloud/alibaba/schema.js";
import { RESERVED_LABELS } from "../../cloud/aws/schema.js";
import { InputError } from "../../model/errors.js";
import { nodeClaimSchema } from "./node-claim.js";
import { nodePoolSchema, nodePoolSchemaFor } from "./node-pool.js";
import { parseObject, unknownFields } from "./parse.js";

const nodeSpec = {
  nodeClassRef: { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" },
  requirements: [],
};

function pool(spec = {}, node = {}, metadata = {}) {
  return {
    kind: "NodePool",
    metadata: { name: "web" },
    spec: { template: { metadata, spec: { ...nodeSpec, ...node } }, ...spec },
  };
}

function faultOf(schema, object, kind?) {
  try {
    parseObject(schema, object, kind);
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    return error.message;
  }
}

describe("parseObject", () => {
  test("applies defaults, and reads a null as an absent field", () => {
    const { spec } = parseObject(nodePoolSchema, pool({ disruption: null }, { taints: null, expireAfter: null }));
    expect(spec.disruption).toEqual({
      consolidationPolicy: "WhenEmptyOrUnderutilized",
      consolidateAfter: "0s",
      budgets: [{ nodes: "10%" }],
    });
    expect(spec.template.spec).toEqual({ ...nodeSpec, expireAfter: "720h" });
  });

  test("takes what a file can mean only one way, though the API server is stricter", () => {
    const { spec } = parseObject(
      nodePoolSchema,
      pool({ disruption: { consolidationPolicy: "WhenEmpty" }, limits: { cpu: 0.5 } }),
    );
    expect([spec.disruption.consolidateAfter, spec.limits]).toEqual(["0s", { cpu: 0.5 }]);
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    expect(parseObject(nodeClaimSchema, { metadata: { name: "a" }, spec: nodeSpec, status }).status).toEqual(status);
  });

  test.each([
    [pool({ weight: 500 }), "spec.weight: must be at most 100, but is 500"],
    [pool({ weight: 1.5 }), "spec.weight: must be a whole number, but is 1.5"],
    [pool({ template: undefined }), "spec.template: is required"],
    [
      pool({ limits: { "nvidia.com/gpu": "8 cards" } }),
      'spec.limits["nvidia.com/gpu"]: must be a quantity, such as 500m, 4 or 16Gi, but is "8 cards"',
    ],
    [
      pool({ disruption: { budgets: [{ nodes: 5 }] } }),
      "spec.disruption.budgets[0].nodes: must be text, but is 5 (put it in quotes)",
    ],
    [
      pool({ disruption: { budgets: [{ schedule: "@daily" }] } }),
      "spec.disruption.budgets[0]: schedule and duration go together",
    ],
    [pool({ replicas: 1, weight: 1 }), "spec: a pool with replicas can't have a weight"],
    [pool({}, { taints: {} }), "spec.template.spec.taints: must be a list, but is a map"],
    [
      pool({}, { taints: [{ key: "a", effect: "Never" }] }),
      'spec.template.spec.taints[0].effect: must be one of NoSchedule, PreferNoSchedule, NoExecute, but is "Never"',
    ],
    [
      pool({}, {}, { labels: { "karpenter.sh/team": "a" } }),
      'spec.template.metadata.labels["karpenter.sh/team"]: must be a well-known label, or outside the domain karpenter.sh',
    ],
  ])("names the object, the field and the value: %#", (object, fault) => {
    expect(faultOf(nodePoolSchema, object)).toBe(`NodePool web: ${fault}`);
  });

  test("catches a misspelt label once the cloud is known", () => {
    const misspelt = pool({}, { requirements: [{ key: "karpenter.k8s.aws/instance-famly", operator: "Exists" }] });
    expect(faultOf(nodePoolSchema, misspelt)).toBeUndefined();
    expect(faultOf(nodePoolSchemaFor(RESERVED_LABELS), misspelt)).toMatch(/requirements\[0\]\.key: .*instance-famly/);
  });

  test.each([
    { password: "hunter2" },
    { password: 20242024 },
    { password: "hunter2hunter2", passwordInherit: true },
    { userData: ["hunter2"] },
  ])("never shows a secret: %#", (fields) => {
    const selectors = {
      vSwitchSelectorTerms: [{ id: "vsw-1" }],
      securityGroupSelectorTerms: [{ id: "sg-1" }],
      imageSelectorTerms: [{ id: "m-1" }],
    };
    const fault = faultOf(
      ecsNodeClassSchema,
      { metadata: { name: "a" }, spec: { ...selectors, ...fields } },
      "ECSNodeClass",
    );
    expect(fault).toMatch(/^ECSNodeClass a: spec.*(password|userData)/);
    expect(fault).not.toMatch(/hunter2|2024/);
  });

  test("keeps its message short however much is wrong", () => {
    const fault = faultOf(
      nodePoolSchema,
      pool({}, { taints: Array(50).fill({ key: "!".repeat(9999), effect: "NoExecute" }) }),
    );
    expect(fault).toMatch(/and 45 more$/);
    expect(fault.length).toBeLessThan(1500);
  });

  test("refuses an object that holds itself", () => {
    const looped = pool();
    looped.spec.again = looped;
    expect(faultOf(nodePoolSchema, looped)).toMatch(/^NodePool web: .*nested/);
  });
});

test("unknownFields lists the strangers in a spec, and none in metadata or status", () => {
  const object = pool({ wieght: 5, later: null }, { taints: [{ key: "a", effect: "NoExecute", constructor: 1 }] });
  expect(
    unknownFields(nodePoolSchema, { ...object, metadata: { name: "web", managedFields: [] }, status: { other: 1 } }),
  ).toEqual(["spec.template.spec.taints[0].constructor", "spec.wieght"]);
});
