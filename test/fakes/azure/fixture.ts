/** The real provider on the real SDK, over a fake subscription and a virtual clock. */

import { connectAzure } from "../../../src/cloud/azure/connect.js";
import { aksNodeClassCrd } from "../../../src/cloud/azure/schema.js";
import type { CloudConnection } from "../../../src/cloud/provider.js";
import type { Clock } from "../../../src/host/clock.js";
import { SECOND } from "../../../src/model/duration.js";
import type { Purchase } from "../../../src/model/plan.js";
import { VirtualClock } from "../../../src/sim/clock.js";
import { CloudDriver, connectionTo, keptLog, letTimePass } from "../driver.js";
import { cloudWorld } from "../world.js";
import { FakeAzure, VM_ROLE } from "./azure.js";
import { joinCluster } from "./boot.js";
import { aksNodeClass, type FakeSku, SUBNET } from "./market.js";
import { inProcess, settingsFor } from "./transport.js";

const IN_PROCESS = settingsFor("https://127.0.0.1");

export const NODE_CLASS_REF = { group: "karpenter.azure.com", kind: "AKSNodeClass", name: "default" };

/** What Karpenter's chart sets in its default mode. */
export const VM_SETTINGS = {
  KUBELET_BOOTSTRAP_TOKEN: "abcdef.a-token-to-join-with",
  CLUSTER_ENDPOINT: "https://shop.example.com:443",
  SSH_PUBLIC_KEY: "ssh-rsa AAAA",
  AZURE_TENANT_ID: "a-tenant",
  VNET_SUBNET_ID: SUBNET,
  NODE_IDENTITIES: "/identities/kubelet",
};
const cluster = async () => ({ version: "1.34.1", caBundle: btoa("an authority"), dnsIp: "10.0.0.10" });

/** A cluster of plain VMs has no Machines pool, and its identity may not call AKS. */
function fakeFor(clock: Clock, skus: FakeSku[] | undefined, settings: object): FakeAzure {
  const azure = new FakeAzure(clock, skus);
  return "KUBELET_BOOTSTRAP_TOKEN" in settings ? Object.assign(azure, { poolMode: undefined, role: VM_ROLE }) : azure;
}

export function choice(size = "D2s_v5", more: Partial<Purchase> = {}): Purchase {
  return { instanceType: `Standard_${size}`, zone: "eastus-1", capacityType: "on-demand", pricePerHour: 0.1, ...more };
}

export async function openSubscription(settings = {}, skus?: FakeSku[], more: Partial<CloudConnection> = {}) {
  const clock = new VirtualClock();
  const log = keptLog();
  const azure = fakeFor(clock, skus, settings);
  const connect = async () =>
    letTimePass(
      await connectAzure(
        connectionTo(clock, { ...IN_PROCESS, ...settings }, { log, cluster, ...more }),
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
export async function azureWorld(skus?: FakeSku[], settings = {}) {
  const { world, ...rest } = await cloudWorld({}, (clock, remote) =>
    connectAzure(connectionTo(clock, { ...IN_PROCESS, ...settings }, { cluster }), inProcess(remote(azure))),
  );
  const azure = fakeFor(world.clock, skus, settings);
  joinCluster(azure, world.kubelets, 30 * SECOND);
  world.cluster.apply(aksNodeClassCrd(), aksNodeClass());
  return { world, azure, fleet: azure.fleet, ...rest };
}
