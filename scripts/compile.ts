import { readdirSync } from "node:fs";
import { build } from "esbuild";

/** Strips the types from each source file into `dist/`. Vitest calls it too, since tests start the real command. */
export default async function compile(): Promise<void> {
  const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts") && !file.endsWith(".test.ts"))
    .map((file) => `src/${file}`);
  await build({ entryPoints: sources, outbase: "src", outdir: "dist", format: "esm", target: "node20" });
}
