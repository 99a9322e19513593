import { describe, expect, test } from "vitest";
import { hasDrifted, restampClaim, stampParent } from "./stamp.js";

const scheme = { annotation: "hash", versions: ["v4", "v5", "v6"], released: "v5" };
const mark = (hash, version) => ({ ...(hash && { hash }), ...(version && { "hash-version": version }) });
const stamp = (annotations, unknownFields = []) =>
  stampParent(scheme, { annotations, unknownFields, hash: (version) => BigInt(version.slice(1)) * 100n });

describe("a parent", () => {
  test("gets the released version if it has none, and otherwise keeps its own", () => {
    expect(stamp(undefined)).toEqual({ annotations: mark("500", "v5") });
    expect(stamp(mark("1", "v4"))).toEqual({ annotations: mark("400", "v4") });
    expect(stamp(mark("1", "v6"))).toEqual({ annotations: mark("600", "v6") });
  });

  test("keeps an unknown version's number, and says so", () => {
    expect(stamp(mark("1", "v9"))).toEqual({ annotations: mark("1", "v9"), warning: expect.stringContaining("v9") });
  });

  test("with an unknown field keeps its number, and gets none that Karpenter might dispute", () => {
    expect(stamp(mark("1", "v5"), ["spec.x"])).toEqual({
      annotations: mark("1", "v5"),
      warning: expect.stringContaining("spec.x"),
    });
    expect(stamp({}, ["spec.x"]).annotations).toEqual({});
  });
});

describe("a claim", () => {
  const next = mark("500", "v5");

  test.each([
    ["is on another version when its parent is first stamped", {}, mark("1", "v4"), false, next],
    ["has no stamp when its parent is first stamped", {}, undefined, false, next],
    ["has drifted already", {}, mark("1", "v4"), true, mark(undefined, "v5")],
    ["is on the parent's new version", {}, mark("1", "v5"), false, undefined],
    ["is on an unknown version", {}, mark("1", "v9"), false, undefined],
    ["has a parent whose version stays", mark("2", "v5"), mark("1", "v4"), false, undefined],
  ])("that %s", (_, stored, annotations, drifted, patch) => {
    expect(restampClaim(scheme, stored, next, { annotations, drifted })).toEqual(patch);
  });

  test.each([
    [mark("1", "v5"), mark("2", "v5"), true],
    [mark("1", "v5"), mark("1", "v5"), false],
    [mark("1", "v5"), mark("2", "v4"), false],
    [mark("1", "v9"), mark("2", "v9"), false],
    [mark("1", "v5"), mark(undefined, "v5"), false],
    [mark(undefined, "v5"), mark("2", "v5"), false],
    [mark("1", undefined), mark("2", undefined), false],
    [undefined, undefined, false],
  ])("of %o with %o has drifted: %s", (parent, claim, drifted) => {
    expect(hasDrifted(scheme, parent, claim)).toBe(drifted);
  });
});
