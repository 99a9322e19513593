import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { createLog } from "./logger.js";

const dir = mkdtempSync(join(tmpdir(), "dovetail-log-"));
afterAll(() => rmSync(dir, { recursive: true }));

test.each([
  ["debug", ["DEBUG", "WARN"]],
  ["warn", ["WARN"]],
])("at %s, each output gets a JSON line for each of %j", (level, levels) => {
  const files = ["a", "b"].map((name) => join(dir, `${level}-${name}`));
  const log = createLog({ level, outputPaths: files.join(", ") });
  log.debug({ node: "n" }, "100%s\ntext");
  log.warn({ node: "n" }, "100%s\ntext");
  for (const file of files) {
    const lines = readFileSync(file, "utf8").trim().split("\n");
    expect(lines.map((line) => JSON.parse(line))).toEqual(
      levels.map((level) => ({ level, time: expect.stringMatching(/Z$/), node: "n", message: "100%s\ntext" })),
    );
  }
});

test("a file that can't be opened is named", () => {
  expect(() => createLog({ outputPaths: join(dir, "missing", "log") })).toThrow(/missing.log/);
});
