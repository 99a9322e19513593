/** The real provider on the real SDK, over a fake subscription and a virtual clock. */
import { connectAzure } from "../../../src/cloud/azure/connect.js";
import type { Connection } from "../../../src/cloud/provider.js";
import type { Clock } from "../../../src/host/clock.js";
import { silentLog } from "../../../src/host/log.js";
import type { Purchase } from "../../../src/model/plan.js";
import { VirtualClock } from "../../../src/sim/clock.js";
import { nodePool } from "../../objects.js";
import { CloudDriver, letTimePass } from "../driver.js";
import { FakeAzure } from "./azure.js";
import { aksNodeClass, type FakeSku } from "./market.js";
import { inProcess, settingsFor } from "./transport.js";

export function connectionOf(clock: Clock, settings = {}, more: Partial<Connection> = {}): Connection {
  return {
    settings: { ...settingsFor("https://127.0.0.1"), ...settings },
    clock,
    log: silentLog,
    cluster: async () => ({ version: "1.34.1" }),
    observe() {},
    ...more,
  };
}

export function choice(size = "D2s_v5", more: Partial<Purchase> = {}): Purchase {
  return { instanceType: `Standard_${size}`, zone: "eastus-1", capacityType: "on-demand", pricePerHour: 0.1, ...more };
}

export function aksNodePool(name = "general", requirements = [], labels = undefined) {
  const nodeClassRef = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };
  const disruption = { consolidateAfter: "0s", budgets: [{ nodes: "100%" }] };
  return nodePool(name, { disruption }, { nodeClassRef, requirements }, labels && { labels });
}

export async function openSubscription(settings = {}, skus?: FakeSku[], more: Partial<Connection> = {}) {
  const clock = new VirtualClock();
  const azure = new FakeAzure(clock, skus);
  const connect = async () =>
    letTimePass(await connectAzure(connectionOf(clock, settings, more), inProcess(azure.handle)), clock);
  const cloud = await connect();
  const driver = new CloudDriver(cloud, { nodeClass: aksNodeClass, choice });
  return { clock, azure, fleet: azure.fleet, cloud, driver, connect };
}
