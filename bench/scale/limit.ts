/** `npm run bench:limit`: the medians of some runs of `limit-run.ts`, each in a process of its own. This one serves them. */
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { outputOf } from "../../scripts/control-plane/child.js";
import { provider } from "../../src/cloud/aws/index.js";
import { median } from "../median.js";
import type { LimitRun } from "./limit-run.js";
import { NODES, PENDING, PODS, serveCluster } from "./served.js";

const RUNS = 3;
const [MAX_SECONDS, MAX_MIB] = [30, 1536];

const script = fileURLToPath(new URL("limit-run.ts", import.meta.url));
const server = await serveCluster(await provider.offline({ region: "us-east-1", settings: {} }));
const args = [...process.execArgv, script, `http://127.0.0.1:${(server.address() as AddressInfo).port}`];
const runs: LimitRun[] = [];
while (runs.length < RUNS) runs.push(JSON.parse(await outputOf(process.execPath, args)));
server.close();
const of = (measure: Exclude<keyof LimitRun, "results">): number => median(runs.map((run) => run[measure]));
console.log(`${NODES} nodes and ${PODS} pods, ${PENDING} of them pending: ${runs[0]?.results.join(", ")}.

| Measure | Median of ${RUNS} |
| --- | ---: |
| Filling the caches | ${of("filling").toFixed(1)} s |
| From then to the plan for the pending pods | ${of("plan").toFixed(1)} s |
| From then to the end of a disruption pass | ${of("pass").toFixed(1)} s |
| Peak resident memory | ${Math.round(of("mib"))} MiB |`);
if (Math.max(of("plan"), of("pass")) > MAX_SECONDS || of("mib") > MAX_MIB) process.exitCode = 1;
