import { onTestFinished } from "vitest";
import { systemClock as clock } from "../../../src/host/clock.js";
import { SECOND } from "../../../src/model/duration.js";
import type { ControlPlane } from "../../cluster.js";
import { liveKubelets } from "../live.js";
import { FakeAws } from "./aws.js";
import { joinCluster } from "./boot.js";
import { environmentFor, listen } from "./transport.js";

/** For one test: a fake account on loopback, whose instances join a real control plane, and a process's way to it. */
export async function liveAws(plane: ControlPlane) {
  const aws = new FakeAws(clock);
  joinCluster(aws, liveKubelets(plane), SECOND);
  const server = await listen(aws);
  onTestFinished(() => server.close());
  return { aws, env: environmentFor(server.url) };
}
