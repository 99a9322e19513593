import { expect, test } from "vitest";
import { upgradeNodePool } from "../../src/api/schema/node-pool-v1beta1.js";
import { unknownFields } from "../../src/api/schema/parse.js";
import { CLOUDS, readShared } from "./upstream.js";

test.each(CLOUDS.slice(0, 2))(
  "Karpenter's examples for $name are valid, and have no unknown field",
  ({ name, crds, schemas }) => {
    const objects = readShared("upstream-examples", name).filter(({ apiVersion }) =>
      apiVersion.startsWith("karpenter."),
    );
    expect(objects.length).toBeGreaterThan(5);
    const {
      group,
      names: { kind },
    } = crds.at(-1).spec;
    const upgraded = objects.map((object) => upgradeNodePool(object, () => ({ group, kind })));
    expect(upgraded.flatMap((object) => unknownFields(schemas[object.kind], object))).toEqual([]);
  },
);
