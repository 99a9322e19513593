/** Each folder of `test/cases` has an input, and in `expect.json` what its plan must be and why. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { type PlanOutput, plan } from "../../src/index.js";
import { catalog, objectsIn } from "./input.js";

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

const among =
  (field: "instanceType" | "nodePool" | "capacityType") =>
  ({ nodes }: PlanOutput, allowed: string[]) =>
    expect(allowed).toEqual(expect.arrayContaining(nodes.map((node) => node[field])));

const CHECKS = {
  exit: ({ unschedulable }, status) => expect(Math.min(unschedulable.length, 1)).toBe(status),
  unschedulable: ({ unschedulable }, count) => expect(unschedulable).toHaveLength(count),
  nodes: ({ nodes }, count) => expect(nodes).toHaveLength(count),
  minNodes: ({ nodes }, count) => expect(nodes.length).toBeGreaterThanOrEqual(count),
  maxPricePerHour: ({ summary }, price) => expect(summary.pricePerHour).toBeLessThanOrEqual(price),
  mentions: ({ unschedulable }, words) =>
    expect(unschedulable.map(({ reason }) => reason).join("\n")).toMatch(RegExp(words)),
  zones({ nodes }, podsByZone) {
    const found = {};
    for (const { zone, pods } of nodes) found[zone] = (found[zone] ?? 0) + pods.length;
    expect(found).toEqual(podsByZone);
  },
  instanceTypes: among("instanceType"),
  nodePools: among("nodePool"),
  capacityTypes: among("capacityType"),
};

test.each(readdirSync("test/cases").filter((name) => !name.endsWith(".json")))("%s", async (name) => {
  const folder = `test/cases/${name}`;
  const { why, ...expected } = readJson(`${folder}/expect.json`);
  const planning = plan({
    objects: await objectsIn(`${folder}/input.yaml`),
    catalog: existsSync(`${folder}/catalog.json`) ? readJson(`${folder}/catalog.json`) : catalog,
  });
  if (expected.exit === 2) {
    const refusal = { name: "InputError", message: expect.stringMatching(expected.mentions) };
    return expect(planning, why).rejects.toMatchObject(refusal);
  }
  const output = await planning;
  for (const [key, value] of Object.entries(expected)) CHECKS[key](output, value);
  expect(output.summary.lowerBoundPerHour).toBeLessThanOrEqual(output.summary.pricePerHour);
});
