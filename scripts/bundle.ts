/** Bundles the source and the libraries that it uses into `dist/`, so that an install fetches no other package. */
import { readFileSync } from "node:fs";
import { build, type Metafile, type Plugin } from "esbuild";

/** A worker's file is found beside the code that starts it. Those in folders are for tests and benchmarks. */
const ENTRY_POINTS = {
  main: "src/cli/main.ts",
  index: "src/index.ts",
  worker: "src/run/decider/worker.ts",
  packing: "src/preview/packing-worker.ts",
  yaml: "src/preview/files/yaml-worker.ts",
  shadow: "src/preview/replay/shadow-worker.ts",
  "run/decider/workers": "src/run/decider/workers.ts",
  "run/controller": "src/run/controller.ts",
  "run/settings": "src/run/settings.ts",
  "host/network": "src/host/network.ts",
};

/** Rewrites the two ways in which a source file depends on where it is. */
const relocate: Plugin = {
  name: "relocate",
  setup({ onLoad }) {
    onLoad({ filter: /\.ts$/ }, ({ path }) => {
      // A URL that climbs out of src/ names a file of the package, whose root is one folder above the bundle.
      const source = readFileSync(path, "utf8").replace(/(?<=new URL\(["`])(\.\.\/)+/g, "../");
      // esbuild follows a call only if it is spelt `require`.
      const [, loader] = /const (\w+) = createRequire\(/.exec(source) ?? [];
      return { loader: "ts", contents: loader ? source.replaceAll(` ${loader}("`, ' require("') : source };
    });
  },
};

/** Each `import()` becomes a file of its own, so a command loads only its own code and its own cloud's SDK. */
export async function bundle(): Promise<Metafile> {
  const { metafile } = await build({
    entryPoints: ENTRY_POINTS,
    outdir: "dist",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    // The AWS SDK loads its credential providers with `import()`, which finds no named export in a CommonJS build.
    mainFields: ["module", "main"],
    // CommonJS libraries require Node's own modules.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
    // V8 keeps the source of all that it loads, at two bytes a character if even a comment needs them. Names stay, for
    // stack traces, and lines are short, since Node prints the one that crashed.
    minifyWhitespace: true,
    lineLimit: 160,
    metafile: true,
    logLevel: "silent",
    plugins: [relocate],
  });
  return metafile;
}

/** For Vitest, since tests start the real command. One broken import shouldn't keep the tests that don't from running. */
export default async function bundleForTests(): Promise<void> {
  await bundle().catch((error) => console.warn(`The command is not bundled. ${error.message}`));
}
