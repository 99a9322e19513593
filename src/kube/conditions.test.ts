import { expect, test } from "vitest";
import { isTrue, removeCondition, setCondition } from "./conditions.js";

const ready = setCondition(undefined, { type: "Ready", status: "True" }, 1500);

test("a condition's time moves only with its status", () => {
  const lastTransitionTime = "1970-01-01T00:00:01Z";
  expect(ready).toEqual([{ type: "Ready", status: "True", reason: "Ready", message: "", lastTransitionTime }]);
  expect(setCondition(ready, { type: "Ready", status: "True", message: "new" }, 9000)).toMatchObject([
    { message: "new", lastTransitionTime },
  ]);
  const failed = setCondition(ready, { type: "Ready", status: "False" }, 9000);
  expect([isTrue(failed, "Ready"), failed[0].lastTransitionTime]).toEqual([false, "1970-01-01T00:00:09Z"]);
});

test("no change gives the same array", () => {
  expect(setCondition(ready, { type: "Ready", status: "True" }, 9000)).toBe(ready);
  expect(removeCondition(ready, "Other")).toBe(ready);
  expect(removeCondition(ready, "Ready")).toEqual([]);
});
