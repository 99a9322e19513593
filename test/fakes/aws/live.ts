import { onTestFinished } from "vitest";
import { systemClock as clock } from "../../../src/host/clock.js";
import { silentLog } from "../../../src/host/log.js";
import { SECOND } from "../../../src/model/duration.js";
import { Kubelets } from "../../../src/sim/kubelet.js";
import type { ControlPlane } from "../../cluster.js";
import { FakeAws } from "./aws.js";
import { joinCluster } from "./boot.js";
import { environmentFor, listen } from "./transport.js";

/** For one test: a fake account on loopback, whose instances join a real control plane, and a process's way to it. */
export async function liveAws(plane: ControlPlane) {
  const aws = new FakeAws(clock);
  const kubelets = new Kubelets({ api: plane.api, clock, log: silentLog });
  joinCluster(aws, kubelets, SECOND);
  const ending = new AbortController();
  const running = kubelets.run(ending.signal);
  const server = await listen(aws);
  onTestFinished(async () => {
    ending.abort();
    await Promise.all([running, server.close()]);
  });
  return { aws, env: environmentFor(server.url) };
}
