import { connectAws } from "../../../src/cloud/aws/connect.js";
import { ec2NodeClassCrd } from "../../../src/cloud/aws/schema.js";
import type { Cloud } from "../../../src/cloud/cloud.js";
import { MINUTE, SECOND } from "../../../src/model/duration.js";
import type { Process } from "../../../src/sim/process.js";
import { World, type WorldOptions } from "../../../src/sim/world.js";
import { nodePool } from "../../objects.js";
import { ec2NodeClass, NODE_CLASS_REF } from "./account.js";
import { FakeAws } from "./aws.js";
import { joinCluster } from "./boot.js";
import { connectionOf } from "./fixture.js";
import { inProcess } from "./transport.js";

/** A pool that is never consolidated. `allowed` has the values of each label that it restricts. */
export function awsPool(name: string, allowed: Record<string, string[]> = {}, nodeClass = "default", more = {}) {
  const requirements = Object.entries(allowed).map(([key, values]) => ({ key, operator: "In", values }));
  const disruption = { consolidateAfter: "Never", budgets: [{ nodes: "100%" }] };
  return nodePool(
    name,
    { disruption },
    { requirements, nodeClassRef: { ...NODE_CLASS_REF, name: nodeClass }, ...more },
  );
}

/** The real controller and provider, between the cluster in memory and a fake account. */
export async function awsWorld(options: WorldOptions = {}, change?: Parameters<typeof joinCluster>[3]) {
  let cloud: Cloud;
  const world = await World.create({ ...options, parts: () => ({ cloud }) });
  const aws = new FakeAws(world.clock);
  joinCluster(aws, world.kubelets, 30 * SECOND, change);
  world.cluster.apply(ec2NodeClassCrd(), ec2NodeClass());

  /** Kills the last controller, if there is one. A crash can fall between any two calls of the SDK. */
  async function start(): Promise<Process> {
    const clock = { now: () => world.clock.now(), sleep: (ms, signal) => process.clock.sleep(ms, signal) };
    const handle = (request, signal) => process.remote(aws).handle(request, signal);
    cloud = await connectAws(connectionOf(clock), inProcess(handle));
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

  return { world, cluster: world.cluster, clock: world.clock, aws, start, untilPodsRun };
}
