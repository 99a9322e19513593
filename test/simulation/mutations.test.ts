/** The simulation's checks can fail: each of these breaks one guard of the product, and some seed must notice. */
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";

const MAX_SEEDS = 300;

/** Each edit is a file, a text in it, and what replaces that. */
async function simulationWith(name: string, edits: string[][]) {
  const sources = new Map();
  for (const [file, right, wrong] of edits) {
    const source = readFileSync(file, "utf8");
    expect(source).toContain(right);
    sources.set(resolve(file), source.replace(right, wrong));
  }
  const outfile = resolve(`.cache/mutations/${name.replaceAll(" ", "-")}.mjs`);
  const mutate = ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) =>
      sources.has(path) ? { loader: "ts", contents: sources.get(path) } : undefined,
    );
  await build({
    ...{ entryPoints: ["test/simulation/seed.ts"], outfile, bundle: true, packages: "external", format: "esm" },
    ...{ platform: "node", plugins: [{ name: "mutation", setup: mutate }] },
  });
  return import(outfile);
}

const SIM_CLOUD = "src/cloud/sim/cloud.ts";
const ORPHANS = "src/run/termination/orphans.ts";
const TOKEN = "request.attempt?.token ?? claim.uid";

test.each([
  ["idempotency token", "one instance", [[SIM_CLOUD, TOKEN, `(${TOKEN}) + "+"`]]],
  [
    "budget count",
    "budget",
    [["src/decide/disruption/budgets/budgets.ts", " - nodes.filter(consumesBudget).length", ""]],
  ],
  [
    // Either guard alone keeps the instance.
    "ownership tests",
    "ownership",
    [
      [SIM_CLOUD, "instance.owner === OWNER", "true"],
      [ORPHANS, "(adopted && !isShared)", "true"],
    ],
  ],
  ["launch backoff", "launches", [["src/run/provision/launch-backoff.ts", "FREE_FAILURES = 2", "FREE_FAILURES = 99"]]],
  ["brake", "removals", [["src/run/disruption/forced.ts", "this.brake(node, nodes) ?? ", ""]]],
  ["limit on collection", "removals", [[ORPHANS, "MAX_ORPHANS = 5", "MAX_ORPHANS = 99"]]],
  ["cluster identity", "ownership", [["src/cloud/foreign-instance.ts", "clusterUid !== ownUid", "false"]]],
  ["fence", "lease", [["src/run/fence.ts", "leading() ?", "true ?"]]],
])("with the %s broken, some seed breaks the rule of %s", async (name, rule, edits) => {
  const { runSeed } = await simulationWith(name, edits);
  let broken = false;
  for (let seed = 1; seed <= MAX_SEEDS && !broken; seed++)
    broken = (await runSeed(seed)).violations.some((violation) => violation.startsWith(`${rule}:`));
  expect(broken).toBe(true);
});
