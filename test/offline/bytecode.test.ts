import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test("V8 takes the bytecode that the build saved", () => {
  const program = `
    import { start } from "./dist/cli/bundle.js";
    process.argv = ["node", "dovetail", "--version"];
    console.log("rejected:", start().cachedDataRejected);`;
  const output = execFileSync(process.execPath, ["--input-type=module"], { input: program, encoding: "utf8" });
  expect(output).toContain("rejected: false");
});
