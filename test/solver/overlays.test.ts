import { expect, test } from "vitest";
import { deployment, nodePool } from "../../bench/solver/manifests.js";
import { formatCatalog } from "../../src/api/catalog/kwok.js";
import { plan } from "../../src/index.js";
import { INSTANCE_TYPE } from "../../src/model/labels.js";
import { instanceType } from "../build.js";

const types = [instanceType("listed", 2, 8, 0.1), instanceType("committed", 2, 8, 0.12)];
const catalog = formatCatalog({ types, currency: "USD", notes: [] });

function planWith(spec, size = {}) {
  const requirements = [{ key: INSTANCE_TYPE, operator: "In", values: ["committed"] }];
  const overlay = { apiVersion: "karpenter.sh/v1alpha1", kind: "NodeOverlay", metadata: { name: "deal" } };
  const web = deployment("web", 2, { cpu: 2000, memory: 100, ...size });
  return plan({
    catalog,
    objects: [nodePool("default", ["on-demand"]), web, { ...overlay, spec: { requirements, ...spec } }],
  });
}

test.each([
  [{ priceAdjustment: "-50%" }, "committed", 0.12],
  [{ price: "0.07" }, "committed", 0.14],
  [{ priceAdjustment: "-0.01" }, "listed", 0.2],
])("a NodeOverlay with %j sets the price and the bound", async (spec, instanceType, price) => {
  const { nodes, summary } = await planWith(spec);
  expect(nodes).toMatchObject([{ instanceType }, { instanceType }]);
  expect(summary).toMatchObject({ pricePerHour: price, lowerBoundPerHour: price });
});

test("a NodeOverlay's capacity holds pods", async () => {
  const { nodes } = await planWith({ capacity: { "nvidia.com/gpu": 1 } }, { gpus: 1, cpu: 100 });
  expect(nodes).toMatchObject([{ instanceType: "committed" }, { instanceType: "committed" }]);
});

test.each(["-1", "cheap"])("a NodeOverlay with the price %s is refused by name", async (price) => {
  await expect(planWith({ price })).rejects.toThrow(/NodeOverlay.*deal.*spec\.price/);
});
