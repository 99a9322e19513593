import { expect, test } from "vitest";
import { upgradeNodePool } from "./node-pool-v1beta1.js";

const aks = { group: "karpenter.azure.com", kind: "AKSNodeClass" };

function pool(version, disruption, node) {
  return {
    apiVersion: `karpenter.sh/${version}`,
    kind: "NodePool",
    metadata: { name: "web" },
    spec: { weight: 5, disruption, template: { spec: { requirements: [], ...node } } },
  };
}

test("a v1beta1 pool gets v1's names, and the kind of a NodeClass that it only names", () => {
  const old = pool(
    "v1beta1",
    { expireAfter: "Never", consolidationPolicy: "WhenUnderutilized" },
    { nodeClassRef: { name: "a" } },
  );
  expect(upgradeNodePool(old, () => aks)).toEqual(
    pool(
      "v1",
      { consolidationPolicy: "WhenEmptyOrUnderutilized" },
      { expireAfter: "Never", nodeClassRef: { ...aks, name: "a" } },
    ),
  );
});

test("a v1beta1 pool that spells its NodeClass out keeps it", () => {
  const ref = { kind: "EC2NodeClass", name: "a" };
  const old = pool("v1beta1", undefined, { nodeClassRef: { ...ref, apiVersion: "karpenter.k8s.aws/v1beta1" } });
  expect(upgradeNodePool(old, () => aks)).toEqual(
    pool("v1", {}, { nodeClassRef: { ...ref, group: "karpenter.k8s.aws" } }),
  );
});

test("a v1 pool is left alone", () => {
  const current = pool("v1", { expireAfter: "Never" }, {});
  expect(upgradeNodePool(current, () => aks)).toBe(current);
});
