import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { build, type Plugin } from "esbuild";

/** The packages that `plan` loads each time. Node takes longer to find and link their files than to run them. */
const INLINED = ["zod", "js-yaml", "commander", "encoding-sniffer", "@exodus/bytes"];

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
        contents: source.replaceAll("import.meta.url", `new URL(${compiled}, import.meta.url).href`),
      };
    });
  },
};

/** Replaces `dist/cli/main.js` with a few large files, which start in half the time. */
export async function bundle(): Promise<void> {
  await build({
    entryPoints: ["./src/cli/main.ts"],
    outdir: "dist/cli",
    chunkNames: "bundled-[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    logLevel: "silent",
    // Commander is CommonJS, and requires Node's own modules.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    plugins: [otherPackagesStayOut, modulesKeepTheirUrl],
  });
  writeFileSync("dist/cli/bundled-licenses.txt", INLINED.map(licenseOf).join("\n"));
}

function licenseOf(name: string): string {
  const file = readdirSync(`node_modules/${name}`).find((entry) => entry.startsWith("LICENSE"));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
}
