/** One full decision at Kubernetes' own limit: the real client, caches and worker threads. It is given the server's URL. */
import { KWOK_NODE_CLASS_KIND } from "../../src/api/schema/kinds.js";
import { provider } from "../../src/cloud/aws/index.js";
import type { Cloud } from "../../src/cloud/cloud.js";
import { systemClock as clock } from "../../src/host/clock.js";
import { optimiseOnlyHotCode } from "../../src/host/compiler.js";
import { keepHeapSmall } from "../../src/host/heap.js";
import { silentLog as log } from "../../src/host/log.js";
import { HttpKubeApi } from "../../src/kube/http/client.js";
import { Transport } from "../../src/kube/http/transport.js";
import { SECOND } from "../../src/model/duration.js";
import { seededRandom } from "../../src/model/random.js";

/** What it prints. The times are in seconds, and those of the plan and the pass count from when the caches are full. */
export interface LimitRun extends Record<"filling" | "plan" | "pass" | "mib", number> {
  readonly results: readonly string[];
}

// A worker thread loads the built files.
const built = <T>(path: string): Promise<T> => import(new URL(`../../dist/${path}.js`, import.meta.url).href);
const { WorkerDecider } = await built<typeof import("../../src/run/decider/workers.js")>("run/decider/workers");
const { startController } = await built<typeof import("../../src/run/controller.js")>("run/controller");
const { parseSettings } = await built<typeof import("../../src/run/settings.js")>("run/settings");

keepHeapSmall();
optimiseOnlyHotCode();
const settings = parseSettings({ DRY_RUN: "true" });
const access = { server: process.argv[2] ?? "", namespace: "default", identity: {} };
const kube = new HttpKubeApi(
  new Transport(access, { qps: settings.kubeClientQps, burst: settings.kubeClientBurst }, clock),
);
const catalog = await provider.offline({ region: "us-east-1", settings: {} });
const cloud = {
  nodeClassKind: KWOK_NODE_CLASS_KIND,
  conditionRules: [],
  catalog: async () => catalog,
} as unknown as Cloud;
const workers = new WorkerDecider();
const times = new Map<string, number>();
const results: string[] = [];
const start = performance.now();
const note = (what: string): void => void times.set(what, times.get(what) ?? (performance.now() - start) / SECOND);

await new Promise<void>((done) => {
  startController({
    ...{ kube, cloud, clock, settings, random: seededRandom(1), identity: "bench" },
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
const run: LimitRun = {
  ...{ results, filling: filled, plan: since("provision"), pass: since("disrupt") },
  mib: process.resourceUsage().maxRSS / 1024,
};
process.stdout.write(JSON.stringify(run), () => process.exit());
