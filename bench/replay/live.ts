/**
 * How far a replay is from the live run that it replays. It takes what `record.ts` printed, fills a Prometheus with the
 * scrapes that kube-state-metrics would have served, and runs `dovetail simulate` from the time when every pod first ran.
 *
 *   npx tsx bench/replay/live.ts RECORDING SCRAPE_SECONDS [flags of simulate]
 */

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dovetailOutput } from "../../scripts/control-plane/child.js";
import { offeringOf } from "../../src/api/node/offering.js";
import { isEvicted } from "../../src/api/pod/status.js";
import type { KubeObject } from "../../src/kube/api.js";
import { HOUR, SECOND } from "../../src/model/duration.js";
import type { Replay } from "../../src/model/replay.js";
import { readCatalog } from "../../src/preview/files/catalog.js";
import { isReady, type PodObject } from "../../src/sim/objects.js";
import { isDaemon } from "../../src/sim/replay/ledger.js";
import { scrape } from "../../test/kube-state-metrics.js";
import { startPrometheus } from "../../test/prometheus.js";

interface Change {
  readonly at: number;
  readonly kind: string;
  readonly key: string;
  readonly object?: KubeObject;
}

const [file = "", seconds = "15", ...flags] = process.argv.slice(2);
const changes: Change[] = readFileSync(file, "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const { types } = await readCatalog(flags[flags.indexOf("--catalog") + 1] ?? "");
const scrapeMs = Number(seconds) * SECOND;
const end = changes.at(-1)?.at ?? 0;

const objects = new Map<string, KubeObject>();
const scrapes: string[] = [];
let settledAt: number | undefined;
for (let at = changes[0]?.at ?? 0, next = 0; at <= end; at += scrapeMs) {
  for (let change = changes[next]; change && change.at <= at; change = changes[++next]) {
    if (change.object) objects.set(`${change.kind} ${change.key}`, change.object);
    else objects.delete(`${change.kind} ${change.key}`);
  }
  scrapes.push(scrape(objects.values(), at));
  const pods = [...objects.values()].filter(({ kind }) => kind === "Pod") as PodObject[];
  if (pods.length > 0 && pods.every(isReady)) settledAt ??= at;
}

const folder = mkdtempSync(join(tmpdir(), "dovetail-bench-"));
const prometheus = await startPrometheus({ openMetrics: scrapes.join("") });
try {
  writeFileSync(join(folder, "today.json"), JSON.stringify([...objects.values()]));
  const period = ["--since", new Date(settledAt ?? 0).toISOString(), "--until", new Date(end).toISOString()];
  const args = ["simulate", "-f", folder, "--prometheus", prometheus.url, ...period, "-o", "json", ...flags];
  const { summary, actual }: Replay = JSON.parse(await dovetailOutput(args));
  const live = liveFigures(Date.parse(actual?.from ?? ""), Date.parse(actual?.to ?? ""));
  const row = ({ cost, evictions, launches }: typeof live): object => ({
    ...{ cost: cost.toFixed(4), costError: `${((cost / live.cost - 1) * 100).toFixed(1)}%` },
    ...{ evictions, evictionsError: `${((evictions / live.evictions - 1) * 100).toFixed(1)}%`, launches },
  });
  console.log(`From ${actual?.from} to ${actual?.to}, scraped every ${seconds} s`);
  console.table({ live: row(live), "read from the metrics": actual && row(actual.summary), replayed: row(summary) });
} finally {
  await prometheus.stop();
  rmSync(folder, { recursive: true });
}

/** From the watches themselves: a node is paid for while its NodeClaim has an instance, and an eviction marks its pod. */
function liveFigures(from: number, to: number): { cost: number; evictions: number; launches: number } {
  const claims = new Map<string, { price: number; from: number; to: number }>();
  const evicted = new Map<string | undefined, number>();
  for (const { at, kind, key, object } of changes) {
    const known = claims.get(key);
    if (kind === "NodeClaim" && known && !object) known.to = at;
    if (kind === "NodeClaim" && !known && (object as { status?: { providerID?: string } })?.status?.providerID) {
      const price = offeringOf(types, object?.metadata.labels ?? {})?.offering?.pricePerHour ?? Number.NaN;
      claims.set(key, { price, from: at, to: Infinity });
    }
    const pod = kind === "Pod" ? (object as PodObject | undefined) : undefined;
    if (pod && isEvicted(pod) && !isDaemon(pod) && !evicted.has(pod.metadata.uid)) evicted.set(pod.metadata.uid, at);
  }
  const hours = (claim: { from: number; to: number }): number =>
    Math.max(Math.min(claim.to, to) - Math.max(claim.from, from), 0) / HOUR;
  return {
    cost: [...claims.values()].reduce((total, claim) => total + claim.price * hours(claim), 0),
    evictions: [...evicted.values()].filter((at) => at > from && at <= to).length,
    launches: [...claims.values()].filter((claim) => claim.from > from && claim.from <= to).length,
  };
}
