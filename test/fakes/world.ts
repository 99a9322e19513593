/** The real controller and a real provider, between the cluster in memory and a fake of the provider's cloud. */
import type { Cloud } from "../../src/cloud/cloud.js";
import type { Clock } from "../../src/host/clock.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import type { Process } from "../../src/sim/process.js";
import { World, type WorldOptions } from "../../src/sim/world.js";
import { nodePool } from "../objects.js";

/** Gives a fake's handler as the running controller reaches it, so that a crash can fall between any two calls. */
type Remote = <Fake extends { handle: unknown }>(fake: Fake) => Fake["handle"];

export async function cloudWorld(options: WorldOptions, connect: (clock: Clock, remote: Remote) => Promise<Cloud>) {
  let cloud: Cloud;
  const world = await World.create({ ...options, parts: (process) => ({ cloud, ...options.parts?.(process) }) });

  /** Kills the last controller, if there is one. */
  async function start(): Promise<Process> {
    const clock = { now: () => world.clock.now(), sleep: (ms, signal) => process.clock.sleep(ms, signal) };
    const remote = (fake) => (request, signal) => process.remote(fake).handle(request, signal);
    cloud = await connect(clock, remote);
    const process = world.restart();
    return process;
  }

  async function untilPodsRun(limitMs = 10 * MINUTE): Promise<void> {
    await world.clock.advance(SECOND);
    const until = world.clock.now() + limitMs;
    while (world.pendingPods().length > 0) {
      if (world.clock.now() > until) throw new Error(`${world.pendingPods().length} pods are still pending`);
      await world.clock.advance(5 * SECOND);
    }
  }

  const nodeLabels = (key: string) => world.cluster.all("Node").map(({ metadata }) => metadata.labels[key]);
  return { world, cluster: world.cluster, clock: world.clock, start, untilPodsRun, nodeLabels };
}

/** The pool `general`. `allowed` has the values of each label that it restricts. */
export function poolOf(nodeClassRef: object, allowed: Record<string, string[]> = {}, consolidateAfter = "Never") {
  const requirements = Object.entries(allowed).map(([key, values]) => ({ key, operator: "In", values }));
  const disruption = { consolidateAfter, budgets: [{ nodes: "100%" }] };
  return nodePool("general", { disruption }, { nodeClassRef, requirements });
}
