import { expect, test } from "vitest";
import { nodePool } from "../../../test/objects.js";
import { coreCrds } from "./core-crds.js";
import { fieldsBeyond } from "./definition.js";

test("the fields that a definition lacks are named by their paths, and the keys of a map are not", () => {
  const taints = [{ key: "a", effect: "NoSchedule", until: "noon" }];
  const { spec } = nodePool(
    "default",
    { limits: { cpu: 1 }, surge: { nodes: 1 } },
    { taints },
    { labels: { team: "a" } },
  );
  expect(fieldsBeyond(coreCrds()[0], spec)).toEqual(["spec.template.spec.taints[0].until", "spec.surge"]);
});
