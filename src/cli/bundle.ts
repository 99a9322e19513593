/** Runs the built command: one file, with the bytecode that the build made of it, so that no start compiles it again. */
import type { Script } from "node:vm";

// An import of these would load all that they load on demand.
const { existsSync, readFileSync } = process.getBuiltinModule("node:fs");
const { createRequire } = process.getBuiltinModule("node:module");
const vm = process.getBuiltinModule("node:vm");

/** A function of `require` and of the file's own URL. */
export const BUNDLE = "bundled.js";
/** Any other Node compiles the text. */
export const BYTECODE = `bundled-${process.version}-${process.arch}.bin`;

export function start(folder: URL = new URL(".", import.meta.url)): Script {
  const [file, bytecode] = [new URL(BUNDLE, folder), new URL(BYTECODE, folder)];
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new vm.Script(readFileSync(file, "utf8"), { filename: `dist/cli/${BUNDLE}`, cachedData });
  script.runInThisContext()(createRequire(file), file);
  return script;
}
