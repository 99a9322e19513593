import { connectAws } from "../../../src/cloud/aws/connect.js";
import { ec2NodeClassCrd } from "../../../src/cloud/aws/schema.js";
import { SECOND } from "../../../src/model/duration.js";
import type { WorldOptions } from "../../../src/sim/world.js";
import { nodePool } from "../../objects.js";
import { cloudWorld } from "../world.js";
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
export async function awsWorld(
  options: WorldOptions = {},
  change?: Parameters<typeof joinCluster>[3],
  connect = connectAws,
) {
  const { world, ...rest } = await cloudWorld(options, (clock, remote) =>
    connect(connectionOf(clock), inProcess(remote(aws))),
  );
  const aws = new FakeAws(world.clock);
  joinCluster(aws, world.kubelets, 30 * SECOND, change);
  world.cluster.apply(ec2NodeClassCrd(), ec2NodeClass());
  return { world, aws, ...rest };
}
