/** Karpenter's published examples are what users first copy. */
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { plan } from "../../src/index.js";
import { scratch } from "../command.js";
import { deployment } from "../objects.js";
import { objectsIn } from "./input.js";

const FOLDER = "../shared/upstream-examples";
const write = scratch();
const web = deployment("web", 5, { cpu: 1, memory: "1Gi" }, { tolerations: [{ operator: "Exists" }] });

test.each(readdirSync(FOLDER).filter((name) => name.endsWith(".yaml")))("%s is accepted, and plans", async (name) => {
  const text = readFileSync(`${FOLDER}/${name}`, "utf8").replaceAll(/\$\{CLUSTER_NAME\}/g, "demo");
  const objects = await objectsIn(write(name, text));
  const { nodes, unschedulable, notes } = await plan({ objects: [...objects, web], effort: "fast" });
  expect(unschedulable).toEqual([]);
  expect(nodes.flatMap(({ pods }) => pods).filter((id) => id.startsWith("default/web-"))).toHaveLength(5);
  expect(notes.join("\n")).not.toMatch(/no NodePool|passed over fields|NodeClass named/);
  for (const { labels, pricePerHour } of nodes) {
    expect(labels["kubernetes.io/os"]).toBe(name.includes("windows") ? "windows" : "linux");
    expect(pricePerHour).toBeGreaterThan(0);
  }
});
