import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { deployment, nodePool } from "../../bench/solver/manifests.js";
import { formatCatalog } from "../../src/api/catalog/kwok.js";
import { instanceType } from "../build.js";
import { scratch } from "../command.js";

const write = scratch();
const folder = dirname(
  write("catalog.json", formatCatalog({ types: [instanceType("small", 2, 8, 0.1)], currency: "USD", notes: [] })),
);
const items = [nodePool("default", ["on-demand"]), deployment("web", 4, { cpu: 1000, memory: 100 })];
write("workloads/a&b.json", { apiVersion: "v1", kind: "List", items });
const bench = (...args) => spawnSync("npm", ["run", "-s", "bench", "--", ...args], { encoding: "utf8" });

test("npm run bench sets each planner beside the baseline, and fails on a missed target", () => {
  write("baseline.json", { workloads: { "a&b": { peerPricePerHour: 0.4, peerNodes: 4, bestKnownPerHour: 0.1 } } });
  const peer = write("peer.mjs", 'console.log(\'{"nodes":[{}],"summary":{"pricePerHour":0.3}}\')');
  const chart = join(folder, "chart.svg");
  const { status, stdout } = bench(folder, "--effort", "normal", "--peer", `node ${peer}`, "--chart", chart);
  const rows = stdout.split("\n").map((row) => row.split("|").map((cell) => cell.trim()));
  expect(rows.slice(2, 5).map((row) => [2, 3, 5, 7, 12].map((at) => row[at]))).toEqual([
    ["normal", "0.200", "0.200", "2", "price, bound"],
    ["peer", "0.300", "", "1", ""],
    ["recorded peer", "0.400", "", "4", ""],
  ]);
  expect(status).toBe(1);
  expect(readFileSync(chart, "utf8")).toMatch(/a&#38;b.*100\.0%.*50\.0%.*0\.0%/s);
});

test("npm run bench names a folder that it can't use", () => {
  expect(bench(join(folder, "workloads"))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no folder named"),
  });
});
