import { randomInt } from "node:crypto";
import type { Command } from "commander";
import { systemClock as clock } from "../../host/clock.js";
import { createLog } from "../../host/logger.js";
import { connect } from "../../kube/http/connect.js";
import { SECOND } from "../../model/duration.js";
import { InputError, messageOf } from "../../model/errors.js";
import { seededRandom } from "../../model/random.js";
import { readCatalog } from "../../preview/files/catalog.js";
import { amount, integer, readFlag } from "../../run/flags.js";
import { SimulatedCloud } from "../../sim/cloud/cloud.js";
import { serveCloud } from "../../sim/cloud/server.js";
import { Kubelets } from "../../sim/kubelet.js";

interface SimCloudFlags {
  readonly kubeconfig: string;
  readonly catalog: string;
  readonly port: string;
  readonly bootSeconds: string;
  readonly podReadySeconds: string;
}

const EXAMPLES = `
Example:
  dovetail sim-cloud --kubeconfig test.yaml --catalog types.json --port 8090 &
  dovetail run --kubeconfig test.yaml --cloud sim --sim-url http://127.0.0.1:8090
  curl http://127.0.0.1:8090/instances

Its Nodes report pods as running, and run nothing. Use it only on a test cluster.`;

/** One process speaks for every kubelet, so it needs their rates together. */
const RATE = { qps: 2000, burst: 4000 };

export function configure(command: Command): void {
  command
    .requiredOption("--kubeconfig <file>", "the test cluster that its instances join")
    .requiredOption("--catalog <file>", "the instance types that it sells")
    .requiredOption("--port <port>", "where it listens, on 127.0.0.1")
    .option("--boot-seconds <n>", "from a launch until the Node registers", "2")
    .option("--pod-ready-seconds <n>", "the least time from a pod's start until it is Ready", "0")
    .addHelpText("after", EXAMPLES)
    .action(serve);
}

async function serve(options: SimCloudFlags): Promise<void> {
  const port = readFlag("--port", options.port, integer(0, 65535));
  const bootMs = readFlag("--boot-seconds", options.bootSeconds, amount) * SECOND;
  const podReadyMs = readFlag("--pod-ready-seconds", options.podReadySeconds, amount) * SECOND;
  const { types } = await readCatalog(options.catalog);
  const connection = await connect({ kubeconfig: options.kubeconfig, ...RATE });
  const log = createLog();
  const kubelets = new Kubelets({ api: connection.api, clock, log }, { podReadyMs });
  const cloud = new SimulatedCloud({ clock, random: seededRandom(randomInt(2 ** 32)), kubelets, types, bootMs });
  cloud.listeners.add(({ id, nodeClaim, instanceType, zone, state }) =>
    log.info({ id, nodeClaim, instanceType, zone }, state === "running" ? "launched an instance" : "ended an instance"),
  );
  const server = await serveCloud(cloud, port).catch((error) => {
    throw new InputError(`--port: ${messageOf(error)}`);
  });
  log.info({ url: server.url, instanceTypes: types.length }, "serving the simulated cloud");

  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stop.abort());
  stop.signal.addEventListener("abort", server.close);
  await kubelets.run(stop.signal);
  await connection.close();
}
