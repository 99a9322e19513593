/** Input that is valid, but that can't be what its author meant. */
import { expect, test } from "vitest";
import { plan } from "../../src/index.js";
import { deployment, nodePool, pod } from "../objects.js";
import { ARCH, catalog, oneOf, plainPool } from "./input.js";

const notesOf = async (...objects: object[]) => (await plan({ objects: [plainPool(), ...objects], catalog })).notes;

test.each([
  ["karpenter.sh/v1", "NodePools"],
  ["karpenter.sh/v1alpha5", "Provisioner"],
  ["karpenter.k8s.aws/v1", "NodePool"],
  ["karpenter.k8s.aws/v1", "EC2Nodeclass"],
  ["karpenter.k8s.aws/v1", "EKSNodeClass"],
  ["karpenter.azure.com/v1beta1", "AKSNodeClas"],
])("%s has no %s, and a note says so", async (apiVersion, kind) => {
  const { notes } = await plan({ objects: [plainPool(), { apiVersion, kind, metadata: { name: "a" } }], cloud: "aws" });
  expect(notes.join()).toContain(`${kind} a: passed over, since Dovetail knows no kind ${kind} in ${apiVersion}.`);
});

test("another project's kinds and a newer Kubernetes' fields get no note", async () => {
  const foreign = { apiVersion: "container.cnrm.cloud.google.com/v1", kind: "NodePool", metadata: { name: "a" } };
  const spec = { nodeSelector: { [ARCH]: "amd64" }, affinity: { nodeAffinity: {} }, hostnameOverride: "a" };
  expect(await notesOf(foreign, deployment("web", 1, { cpu: 1 }, spec))).toEqual([]);
});

test.each([
  [{ nodeselector: {} }, "spec.nodeselector"],
  [{ toleration: [] }, "spec.toleration"],
  [{ podAntiAffinity: {} }, "spec.podAntiAffinity"],
  [{ affinity: { topologySpreadConstraints: [] } }, "spec.affinity.topologySpreadConstraints"],
  [{ containers: [{ requests: {} }] }, "spec.containers[0].requests"],
  [{ containers: [{}, { resources: { request: {} } }] }, "spec.containers[1].resources.request"],
])("a stray field is told of the first pod that has it: %j", async (spec, path) => {
  expect(await notesOf(pod("a", { cpu: 1 }, spec), pod("b", { cpu: 1 }, spec))).toEqual([
    expect.stringContaining(`Pod a: passed over ${path}, which`),
  ]);
});

test("a workload's stray fields are told too", async () => {
  const web = deployment("web", 1, { cpu: 1 });
  const notes = await notesOf({ ...web, spec: { ...web.spec, nodeSelector: {} } });
  expect(notes).toEqual([expect.stringContaining("Deployment web: passed over spec.nodeSelector")]);
});

test("a pool that can launch nothing names the requirement, and what is on offer", async () => {
  const pool = plainPool("default", {}, { requirements: [oneOf("topology.kubernetes.io/zone", "us-west-2a")] });
  const { unschedulable } = await plan({ objects: [pool, pod("web", { cpu: 1 })], catalog });
  expect(unschedulable[0]?.reason).toMatch(
    /requirement topology.kubernetes.io\/zone In \[us-west-2a\]; .* have zone-a, /,
  );
});

test("a pod that lands on Windows without asking gets a note", async () => {
  const windows = catalog.map((type: object) => ({ ...type, operatingSystems: ["windows"] }));
  const asking = pod("iis", { cpu: 1 }, { nodeSelector: { "kubernetes.io/os": "windows" } });
  const { notes } = await plan({ objects: [nodePool("default"), asking, pod("web", { cpu: 1 })], catalog: windows });
  expect(notes).toEqual([expect.stringContaining("on Windows (1), such as default/web")]);
});

test("a NodeClass's unknown fields get a note", async () => {
  const head = { apiVersion: "karpenter.azure.com/v1beta1", kind: "AKSNodeClass", metadata: { name: "default" } };
  const { notes } = await plan({ objects: [{ ...head, spec: { maxPods: 30, maxPod: 3 } }] });
  expect(notes.join()).toContain("AKSNodeClass default: passed over unknown fields: spec.maxPod.");
});
