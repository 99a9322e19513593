import { readdirSync } from "node:fs";
import { build } from "esbuild";
import { bundle } from "./bundle.js";

/** Strips the types from each source file into `dist/`. */
export async function stripTypes(): Promise<void> {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts") && !file.endsWith(".test.ts"))
    .map((file) => `src/${file}`);
  await build({ entryPoints: sources, outbase: "src", outdir: "dist", format: "esm", target: "node20" });
}

/** For Vitest, since tests start the real command. One broken import shouldn't keep the tests that don't from running. */
export default async function compile(): Promise<void> {
  await stripTypes();
  await bundle().catch((error) => console.warn(`The command is not bundled. ${error.message}`));
}
