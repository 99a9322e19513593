import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { bundle } from "./bundle.js";
import { stripTypes } from "./compile.js";

/** The package's entry point, and the files that its types come from. */
const PUBLIC = ["index", "report/plan-output"];

await stripTypes();
// Importing it would have Node scan all of the compiler for its exports.
const typescript: typeof import("typescript") = createRequire(import.meta.url)("typescript");
for (const name of PUBLIC) {
  const { outputText } = typescript.transpileDeclaration(readFileSync(`src/${name}.ts`, "utf8"), {});
  writeFileSync(`dist/${name}.d.ts`, outputText);
}
await bundle();
