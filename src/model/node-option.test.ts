import { expect, test } from "vitest";
import { instanceType, pool, shape } from "../../test/build.js";
import { ZONE } from "./labels.js";
import { nodeOptions } from "./node-option.js";
import { selectorOf } from "./requirement.js";

const types = [instanceType("small", 2, 8, 0.1)];
const values = (key, more, shapes = []) => [
  ...new Set(nodeOptions(pool("main", types, more), shapes).map(({ labels }) => labels[key])),
];
const requiring = (key, operator, ...listed) => ({ requirements: [{ key, operator, values: listed }] });

test("a pool chooses the value of a key that no type sets", () => {
  const red = [shape(1, 1, { nodeSelector: selectorOf({ team: "red" }) })];
  expect(values("team", requiring("team", "In", "a", "b"), red)).toEqual(["a", "b"]);
  expect(values("team", requiring("team", "Exists"), red)).toEqual(["red"]);
  expect(values("team", requiring("team", "Exists"))).toEqual(["default"]);
  expect(values("team", requiring("team", "NotIn", "blue"), red)).toEqual([undefined, "red"]);
  expect(values("team", requiring("team", "Gt", "3"))).toEqual(["4"]);
});

test("a pool never makes up a label that is the cloud's", () => {
  const key = "karpenter.k8s.aws/instance-gpu-count";
  expect(values(key, requiring(key, "Gt", "0"))).toEqual([]);
});

test("a template label on the zone narrows the pool", () => {
  expect(values(ZONE, { labels: { [ZONE]: "zone-b" } })).toEqual(["zone-b"]);
});
