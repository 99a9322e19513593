import fc from "fast-check";
import { expect, test } from "vitest";
import { isSameJson } from "./same-json.js";

test("a value equals its copy, and no other", () => {
  const copyOf = (value: unknown) => JSON.parse(JSON.stringify(value));
  const values = fc.jsonValue({ maxDepth: 3 }).map(copyOf);
  fc.assert(
    fc.property(values, values, (a, b) => {
      expect(isSameJson(a, copyOf(a))).toBe(true);
      expect(isSameJson(a, b)).toBe(JSON.stringify(a) === JSON.stringify(b));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  [{ a: undefined }, {}, true],
  [{ a: 1, b: 2 }, { b: 2, a: 1 }, true],
  [{ a: undefined }, { b: 1 }, false],
  [{}, { constructor: "x" }, false],
  [[], {}, false],
  [{ a: [1] }, { a: [1, 2] }, false],
])("%j and %j: %s", (a, b, expected) => {
  expect([isSameJson(a, b), isSameJson(b, a)]).toEqual([expected, expected]);
});
