/** One full decision at Kubernetes' own limit: the real caches and worker threads, over a cluster served from memory. */
import { provider } from "../../src/cloud/aws/index.js";
import { systemClock as clock } from "../../src/host/clock.js";
import { keepHeapSmall } from "../../src/host/heap.js";
import { silentLog as log } from "../../src/host/log.js";
import { SECOND } from "../../src/model/duration.js";
import { seededRandom } from "../../src/model/random.js";
import { NODES, PENDING, PODS, servedCluster, serving } from "./served.js";

const [MAX_SECONDS, MAX_MIB] = [30, 1536];

// A worker thread loads the built files.
const built = <T>(path: string): Promise<T> => import(new URL(`../../dist/${path}.js`, import.meta.url).href);
const { WorkerDecider } = await built<typeof import("../../src/run/decider/workers.js")>("run/decider/workers");
const { startController } = await built<typeof import("../../src/run/controller.js")>("run/controller");
const { parseSettings } = await built<typeof import("../../src/run/settings.js")>("run/settings");

keepHeapSmall();
const { kube, cloud } = servedCluster(await provider.offline({ region: "us-east-1", settings: {} }));
const workers = new WorkerDecider();
const times = new Map<string, number>();
const results: string[] = [];
const start = performance.now();
const note = (what: string): void => void times.set(what, times.get(what) ?? (performance.now() - start) / SECOND);

await new Promise<void>((done) => {
  startController({
    ...{ kube, cloud, clock, random: seededRandom(1), identity: "bench" },
    settings: parseSettings({ DRY_RUN: "true" }),
    log: {
      ...log,
      error: console.error,
      info: (_fields, message) => message === "the caches are full" && note("filled"),
    },
    decider: {
      async decide(job, input, deadlineMs) {
        note("asked");
        const output = await workers.decide(job, input, deadlineMs);
        note(job);
        if ("moves" in Object(output)) results.push(`${Object(output).moves.length} moves`);
        else
          results.push(
            `${Object(output).nodes.length} new nodes and ${Object(output).unschedulable.length} pods left out`,
          );
        if (times.has("provision") && times.has("disrupt")) done();
        return output;
      },
    },
  });
});

const filled = times.get("filled") ?? 0;
const since = (what: string): number => (times.get(what) ?? 0) - filled;
const mib = process.resourceUsage().maxRSS / 1024;
console.log(`${NODES} nodes and ${PODS} pods, ${PENDING} of them pending: ${results.join(", ")}.

| Measure | Result |
| --- | ---: |
| Filling the caches | ${filled.toFixed(1)} s |
| Of that, making and encoding the objects | ${(serving.ms / SECOND).toFixed(1)} s |
| From then to the plan for the pending pods | ${since("provision").toFixed(1)} s |
| From then to the end of a disruption pass | ${since("disrupt").toFixed(1)} s |
| Peak resident memory | ${Math.round(mib)} MiB |`);
process.exit(Math.max(since("provision"), since("disrupt")) <= MAX_SECONDS && mib <= MAX_MIB ? 0 : 1);
