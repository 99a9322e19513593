/** The real provider on the real SDK, over a fake account and a virtual clock. */
import { connectAws } from "../../../src/cloud/aws/connect.js";
import type { Attempt, Cloud, Instance, Launched, LaunchRequest } from "../../../src/cloud/cloud.js";
import type { Connection } from "../../../src/cloud/provider.js";
import type { Clock } from "../../../src/host/clock.js";
import { silentLog } from "../../../src/host/log.js";
import { INSTANCE_TYPE, NODE_POOL } from "../../../src/model/labels.js";
import type { Purchase } from "../../../src/model/plan.js";
import { UNREGISTERED_TAINT } from "../../../src/model/taint.js";
import { VirtualClock } from "../../../src/sim/clock.js";
import { CLUSTER, ec2NodeClass, QUEUE, REGION, ZONES } from "./account.js";
import { FakeAws } from "./aws.js";
import { inProcess } from "./transport.js";

export function connectionOf(clock: Clock, settings = {}, more: Partial<Connection> = {}): Connection {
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

/** Each method of the cloud lets virtual time pass until it is done. Calls made together share that time. */
export function letTimePass(cloud: Cloud, clock: VirtualClock): Cloud {
  let busy = 0;
  let ticking = false;
  async function tick() {
    ticking = true;
    while (busy > 0) await clock.until(() => busy === 0, 1000);
    ticking = false;
  }
  const timed =
    (method) =>
    (...args) => {
      busy++;
      if (!ticking) void tick();
      return method(...args).finally(() => busy--);
    };
  const entries = Object.entries(cloud).map(([key, value]) => [
    key,
    typeof value === "function" ? timed(value) : value,
  ]);
  return Object.fromEntries(entries);
}

/** Drives a `Cloud` as the controller does. */
export class Driver {
  private readonly attempts = new Map<string, Attempt>();
  private claims = 0;

  constructor(public cloud: Cloud) {}

  /** Gives the NodeClass as the API server would hold it afterwards. */
  async resolve(nodeClass = ec2NodeClass()) {
    const metadata = { uid: `uid-${nodeClass.metadata.name}`, generation: 1, ...nodeClass.metadata };
    const { status, conditions, annotations } = await this.cloud.resolve({ ...nodeClass, metadata });
    return { ...nodeClass, metadata: { ...metadata, annotations }, status: { ...status, conditions } };
  }

  /** For a new claim, unless `more` names one. */
  launch(nodeClass, choices = [choice()], more: Partial<LaunchRequest> = {}) {
    const name = more.claim?.name ?? `general-${++this.claims}`;
    return this.cloud.launch({
      claim: { name, uid: `uid-${name}` },
      pool: "general",
      nodeClass,
      choices,
      labels: { [NODE_POOL]: "general" },
      taints: [UNREGISTERED_TAINT],
      requests: { cpu: 100, pods: 1 },
      attempt: this.attempts.get(name),
      record: async (attempt) => void this.attempts.set(name, attempt),
      ...more,
    });
  }
}

export function claimOf(
  { providerId, imageId, instanceType, labels, annotations = {} }: Instance,
  name = "general-1",
): Launched {
  return { name, providerId, imageId, labels: { ...labels, [INSTANCE_TYPE]: instanceType }, annotations };
}

/** The conditions that are not True, as `type: reason: message`. */
export function complaintsOf({ status }): string[] {
  return status.conditions
    .filter((condition) => condition.status !== "True")
    .map(({ type, reason, message }) => `${type}: ${reason}: ${message}`);
}

export async function openAccount(settings = {}, more: Partial<Connection> = {}, types?: readonly string[]) {
  const clock = new VirtualClock();
  const aws = new FakeAws(clock, types);
  const connect = async () =>
    letTimePass(await connectAws(connectionOf(clock, settings, more), inProcess(aws.handle)), clock);
  const cloud = await connect();
  return { clock, aws, cloud, driver: new Driver(cloud), connect };
}
