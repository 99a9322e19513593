import { expect, test } from "vitest";
import { replicas, shape, snapshot } from "../../../test/build.js";
import { podsOn } from "../../model/pods-by-node.js";
import { withHeadroom } from "./headroom.js";

test("a pass starts with the placed virtual pods and no pending pod, and other nodes keep their lists", () => {
  const on = (name: string, nodeName?: string) => replicas(name, 1, shape(1, 1), { nodeName });
  const [web, db, spare] = [on("web", "a"), on("db", "b"), on("spare", "b")];
  const cluster = snapshot({ pods: [...web, ...on("waiting"), ...db] });
  const before = withHeadroom(cluster, spare);
  expect(before.pods).toEqual([...web, ...db, ...spare]);
  expect(podsOn(before, "a")).toBe(podsOn(cluster, "a"));
});
