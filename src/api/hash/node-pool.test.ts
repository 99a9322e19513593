import { describe, expect, test } from "vitest";
import { stampNodePool } from "./node-pool.js";

const HASH = "karpenter.sh/nodepool-hash";
const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };

function stamp(template, spec = {}, annotations = {}) {
  const nodeSpec = { nodeClassRef, requirements: [], expireAfter: "720h", ...template.spec };
  return stampNodePool({
    metadata: { name: "web", annotations },
    spec: { ...spec, template: { ...template, spec: nodeSpec } },
  });
}

describe("a NodePool's hash", () => {
  test.each([
    ["a plain pool", {}, "6821555240594823858"],
    [
      "a label and a taint",
      {
        metadata: { labels: { work_type: "monitoring" } },
        spec: {
          nodeClassRef: { ...nodeClassRef, name: "monitoring" },
          taints: [{ key: "dedicated", value: "monitoring", effect: "NoSchedule" }],
        },
      },
      "3585001658261092566",
    ],
    [
      "a grace period",
      {
        spec: {
          nodeClassRef: { group: "eks.amazonaws.com", kind: "NodeClass", name: "default" },
          expireAfter: "336h",
          terminationGracePeriod: "24h",
        },
      },
      "4012513481623584108",
    ],
  ])("is what real clusters show for %s", (_, template, hash) => {
    expect(stamp(template)).toEqual({ annotations: { [HASH]: hash, [`${HASH}-version`]: "v3" } });
  });

  test.each([
    ["empty labels", { metadata: { labels: {} } }, "1287117484082965808"],
    ["an empty list of taints", { spec: { taints: [] } }, "17700736223175069915"],
    ["expireAfter Never", { spec: { expireAfter: "Never" } }, "17369979337536258260"],
    ["durations of zero", { spec: { expireAfter: "0s", terminationGracePeriod: "0s" } }, "8055811492031395154"],
    ["a duration past 2^53 ns", { spec: { expireAfter: "87600h1s" } }, "11421907698181174617"],
    [
      "a taint's time",
      { spec: { startupTaints: [{ key: "a", effect: "NoExecute", timeAdded: "2030-01-31T12:00:00+02:00" }] } },
      "11673607710101604817",
    ],
    ["text that isn't ASCII", { metadata: { annotations: { owner: "Zoë 🚀" } } }, "16272872922990201829"],
  ])("is what Go's hashstructure gives for %s", (_, template, hash) => {
    expect(stamp(template).annotations[HASH]).toBe(hash);
  });

  test("ignores requirements, spelling, and everything outside the template", () => {
    const requirements = [{ key: "team", operator: "Exists", unheardOf: true }];
    expect(
      stamp({ metadata: {}, spec: { requirements, expireAfter: "719h60m" } }, { weight: 5, unheardOf: true }),
    ).toEqual(stamp({}));
  });

  test("stays as it is when the template has a field that Dovetail doesn't know", () => {
    const stored = { [HASH]: "1", [`${HASH}-version`]: "v3" };
    expect(stamp({ spec: { unheardOf: true } }, {}, stored)).toEqual({
      annotations: stored,
      warning: expect.stringContaining("spec.template.spec.unheardOf"),
    });
  });
});
