/** The real provider on the real SDK, over a fake subscription and a virtual clock. */
import { connectAzure } from "../../../src/cloud/azure/connect.js";
import { aksNodeClassCrd } from "../../../src/cloud/azure/schema.js";
import type { Connection } from "../../../src/cloud/provider.js";
import { SECOND } from "../../../src/model/duration.js";
import type { Purchase } from "../../../src/model/plan.js";
import { VirtualClock } from "../../../src/sim/clock.js";
import { CloudDriver, connectionTo, keptLog, letTimePass } from "../driver.js";
import { cloudWorld } from "../world.js";
import { FakeAzure } from "./azure.js";
import { joinCluster } from "./boot.js";
import { aksNodeClass, type FakeSku } from "./market.js";
import { inProcess, settingsFor } from "./transport.js";

const IN_PROCESS = settingsFor("https://127.0.0.1");

export const NODE_CLASS_REF = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };

export function choice(size = "D2s_v5", more: Partial<Purchase> = {}): Purchase {
  return { instanceType: `Standard_${size}`, zone: "eastus-1", capacityType: "on-demand", pricePerHour: 0.1, ...more };
}

export async function openSubscription(settings = {}, skus?: FakeSku[], more: Partial<Connection> = {}) {
  const clock = new VirtualClock();
  const log = keptLog();
  const azure = new FakeAzure(clock, skus);
  const connect = async () =>
    letTimePass(
      await connectAzure(
        connectionTo(clock, { ...IN_PROCESS, ...settings }, { log, ...more }),
        inProcess(azure.handle),
      ),
      clock,
    );
  const cloud = await connect();
  const driver = new CloudDriver(cloud, { nodeClass: aksNodeClass, choice });
  /** The body of each launch so far. */
  const bodies = () => azure.callsOf("machines/write").map(({ body }) => JSON.parse(body));
  return { clock, log, azure, fleet: azure.fleet, cloud, driver, connect, bodies };
}

/** The real controller and provider, between the cluster in memory and a fake subscription. */
export async function azureWorld(skus?: FakeSku[]) {
  const { world, ...rest } = await cloudWorld({}, (clock, remote) =>
    connectAzure(connectionTo(clock, IN_PROCESS), inProcess(remote(azure))),
  );
  const azure = new FakeAzure(world.clock, skus);
  joinCluster(azure, world.kubelets, 30 * SECOND);
  world.cluster.apply(aksNodeClassCrd(), aksNodeClass());
  return { world, azure, fleet: azure.fleet, ...rest };
}
