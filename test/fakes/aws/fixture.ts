/** The real provider on the real SDK, over a fake account and a virtual clock. */
import { connectAws } from "../../../src/cloud/aws/connect.js";
import type { Cloud } from "../../../src/cloud/cloud.js";
import type { CloudConnection } from "../../../src/cloud/provider.js";
import type { Clock } from "../../../src/host/clock.js";
import { silentLog } from "../../../src/host/log.js";
import type { Purchase } from "../../../src/model/plan.js";
import { VirtualClock } from "../../../src/sim/clock.js";
import { CloudDriver, letTimePass } from "../driver.js";
import { CLUSTER, ec2NodeClass, QUEUE, REGION, ZONES } from "./account.js";
import { FakeAws } from "./aws.js";
import { inProcess } from "./transport.js";

export { claimOf, complaintsOf, letTimePass } from "../driver.js";

export function connectionOf(clock: Clock, settings = {}, more: Partial<CloudConnection> = {}): CloudConnection {
  return {
    settings: { AWS_REGION: REGION, CLUSTER_NAME: CLUSTER, INTERRUPTION_QUEUE: QUEUE, ...settings },
    clock,
    log: silentLog,
    cluster: async () => ({ version: "1.34.1", caBundle: btoa("the cluster's authority"), dnsIp: "10.100.0.10" }),
    observe() {},
    ...more,
  };
}

export function choice(instanceType = "m5.large", more: Partial<Purchase> = {}): Purchase {
  return { instanceType, zone: ZONES[0], capacityType: "on-demand", pricePerHour: 0.1, ...more };
}

export class Driver extends CloudDriver {
  constructor(cloud: Cloud) {
    super(cloud, { nodeClass: ec2NodeClass, choice });
  }
}

export async function openAccount(settings = {}, more: Partial<CloudConnection> = {}, types?: readonly string[]) {
  const clock = new VirtualClock();
  const aws = new FakeAws(clock, types);
  const connect = async () =>
    letTimePass(await connectAws(connectionOf(clock, settings, more), inProcess(aws.handle)), clock);
  const cloud = await connect();
  return { clock, aws, cloud, driver: new Driver(cloud), connect };
}
