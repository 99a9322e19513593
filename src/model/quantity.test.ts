import fc from "fast-check";
import { expect, test } from "vitest";
import { formatDuration, parseDuration } from "./duration.js";
import { describeQuantity, formatQuantity, parseQuantity } from "./quantity.js";

test.each([
  ["cpu", "0.1", 100],
  ["cpu", 1.1, 1100],
  ["cpu", "3e-1", 300],
  ["cpu", ".5", 500],
  ["cpu", "100u", 1],
  ["memory", "1.5Gi", 1610612736],
  ["memory", "1288490188800m", 1288490189],
  ["memory", "99e7", 990000000],
  ["memory", "2G", 2e9],
  ["memory", "1E", 1e18],
  ["memory", "-1Ki", -1024],
])("%s %s is exactly %d", (resource, text, amount) => expect(parseQuantity(resource, text)).toBe(amount));

test.each(["750MB", "", "Gi", "1 Gi", "1K", "1gi", "1,5", "0x10", "1e", "."])("%j is no quantity", (text) =>
  expect(parseQuantity("memory", text)).toBeUndefined(),
);

test("what a node offers rounds down", () => expect(parseQuantity("memory", "1500m", "down")).toBe(1));

test("a formatted quantity reads back the same", () => {
  const amounts = fc
    .tuple(fc.nat(2 ** 20), fc.constantFrom(1, 1000, 1024, 2 ** 30))
    .map(([count, unit]) => count * unit);
  fc.assert(
    fc.property(
      fc.constantFrom("cpu", "memory", "pods"),
      amounts,
      (name, amount) => parseQuantity(name, formatQuantity(name, amount)) === amount,
    ),
    { seed: 1 },
  );
  expect(formatQuantity("memory", 6903 * 2 ** 20)).toBe("6903Mi");
  expect(describeQuantity("memory", 6903 * 2 ** 20)).toBe("6.74Gi");
});

test("durations are read and written as Go does", () => {
  expect(["1h30m", "0", "1.5s", "250ms"].map(parseDuration)).toEqual([5_400_000, 0, 1500, 250]);
  expect(["", "10", "1d", "-1s", "1h 30m"].map(parseDuration)).toEqual(Array(5).fill(undefined));
  expect([0, 45_000, 5_400_000].map(formatDuration)).toEqual(["0s", "45s", "1h30m"]);
});
