/** Plans an example with the bundled command, and saves the bytecode of all that ran. The rest would cost more to load than it saves. */
import { writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import v8 from "node:v8";
import { BYTECODE, start } from "../src/cli/bundle.js";

// V8 takes bytecode only under the flags that it was saved with.
v8.setFlagsFromString = (): void => {};
process.argv.splice(2, Infinity, "plan", "-f", "examples/shop");
const script = start(pathToFileURL("dist/cli/"));
process.on("exit", () => writeFileSync(`dist/cli/${BYTECODE}`, script.createCachedData()));
