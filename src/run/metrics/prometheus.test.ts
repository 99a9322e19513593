import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { deployment, nodePool } from "../../../test/objects.js";
import { served } from "../../../test/run/stage.js";
import { PrometheusMetrics } from "./prometheus.js";
import { METRICS } from "./table.js";

test("a scrape has the series of Karpenter's dashboards, each once and with the labels that the table gives", async () => {
  const metrics = new PrometheusMetrics();
  await served([nodePool("default", { limits: { cpu: 10 } }), deployment("web", 2, { cpu: "750m" })], {
    parts: () => ({ metrics }),
  });
  const lines = (await text(metrics.scrape())).split("\n").filter((line) => /^(karpenter|dovetail)_/.test(line));
  const samples = lines.map((line) => {
    const [, name, pairs = "", value] = /^(\w+)(?:\{(.+)\})? (\S+)$/.exec(line);
    const labels = Object.fromEntries(
      [...pairs.matchAll(/(\w+)=("(?:\\.|[^"])*")/g)].map(([, key, quoted]) => [key, JSON.parse(quoted)]),
    );
    return { name, labels, value: Number(value) };
  });
  expect(new Set(lines.map((line) => line.replace(/ \S+$/, ""))).size).toBe(lines.length);
  for (const { name, labels } of samples)
    expect(Object.keys(labels), name).toEqual(expect.arrayContaining(METRICS[name]?.labels ?? []));

  const has = (name, labels, value) =>
    expect(samples).toContainEqual({ name, labels: expect.objectContaining(labels), value });
  has(
    "karpenter_nodes_total_pod_requests",
    { resource_type: "cpu", instance_type: "small", nodepool: "default", managed: "true" },
    1.5,
  );
  has(
    "karpenter_pods_state",
    { namespace: "default", phase: "Running", capacity_type: "on-demand", scheduled: "true" },
    1,
  );
  has("karpenter_nodepools_limit", { nodepool: "default", resource_type: "cpu" }, 10);
  has("karpenter_nodeclaims_created_total", { reason: "provisioned" }, 1);
  has("karpenter_pods_startup_duration_seconds_count", {}, 2);
  has("dovetail_nodepool_price_per_hour", { nodepool: "default" }, 0.1);
});
