import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build, type Plugin } from "esbuild";
import { BUNDLE } from "../src/cli/bundle.js";

/**
 * The packages that `plan` loads each time, whose files Node takes longer to find and link than to run, and the last,
 * which can't be required.
 */
const INLINED = ["zod", "js-yaml", "commander", "encoding-sniffer", "@exodus/bytes", "@marcbachmann/cel-js"];

const otherPackagesStayOut: Plugin = {
  name: "other-packages-stay-out",
  setup({ onResolve }) {
    onResolve({ filter: /^[\w@]/ }, ({ path }) =>
      INLINED.some((name) => `${path}/`.startsWith(`${name}/`)) ? undefined : { external: true },
    );
  },
};

/** A module finds its data and its workers from where its own compiled file is. */
const modulesKeepTheirUrl: Plugin = {
  name: "modules-keep-their-url",
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      const compiled = JSON.stringify(relative("src/cli", path).replace(/\.ts$/, ".js"));
      const source = readFileSync(path, "utf8");
      return {
        loader: "ts",
        contents: source.replaceAll("import.meta.url", `new URL(${compiled}, bundleUrl).href`),
      };
    });
  },
};

/** Makes the files that `src/cli/bundle.ts` runs. Each module in them is still run only when it is first imported. */
export async function bundle(): Promise<void> {
  for (const name of readdirSync("dist/cli")) if (name.startsWith("bundled")) rmSync(`dist/cli/${name}`);
  await build({
    entryPoints: ["./src/cli/main.ts"],
    outfile: `dist/cli/${BUNDLE}`,
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node20",
    logLevel: "silent",
    // A script that comes from bytecode can't import.
    supported: { "dynamic-import": false },
    banner: { js: "(function (require, bundleUrl) {" },
    footer: { js: "})" },
    plugins: [otherPackagesStayOut, modulesKeepTheirUrl],
  });
  execFileSync(process.execPath, ["--import", "tsx", "scripts/bytecode.ts"]);
  writeFileSync("dist/cli/bundled-licenses.txt", INLINED.map(licenseOf).join("\n"));
}

function licenseOf(name: string): string {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith("LICENSE"));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
}
