/** The real provider on the real SDK, over a fake account and a virtual clock. */
import { connectAlibaba } from "../../../src/cloud/alibaba/connect.js";
import { ecsNodeClassCrd } from "../../../src/cloud/alibaba/schema.js";
import type { CloudConnection } from "../../../src/cloud/provider.js";
import { SECOND } from "../../../src/model/duration.js";
import type { Purchase } from "../../../src/model/plan.js";
import { VirtualClock } from "../../../src/sim/clock.js";
import { CloudDriver, connectionTo, keptLog, letTimePass } from "../driver.js";
import { cloudWorld } from "../world.js";
import { ecsNodeClass, type FakeType, ZONES } from "./account.js";
import { FakeAlibaba } from "./alibaba.js";
import { joinCluster } from "./boot.js";
import { inProcess, settingsFor } from "./transport.js";

const IN_PROCESS = settingsFor("https://127.0.0.1");

export function choice(type = "g7.large", more: Partial<Purchase> = {}): Purchase {
  return { instanceType: `ecs.${type}`, zone: ZONES[0], capacityType: "on-demand", pricePerHour: 0.5, ...more };
}

export async function openAccount(settings = {}, types?: FakeType[], more: Partial<CloudConnection> = {}) {
  const clock = new VirtualClock();
  const log = keptLog();
  const alibaba = new FakeAlibaba(clock, types);
  const connection = connectionTo(clock, { ...IN_PROCESS, ...settings }, { log, ...more });
  const connect = async () => letTimePass(await connectAlibaba(connection, inProcess(alibaba.handle)), clock);
  const cloud = await connect();
  const driver = new CloudDriver(cloud, { nodeClass: ecsNodeClass, choice });
  /** The parameters of each launch so far. */
  const groups = () => alibaba.callsOf("CreateAutoProvisioningGroup").map(({ input }) => input);
  return {
    clock,
    log,
    alibaba,
    fleet: alibaba.fleet,
    market: alibaba.market,
    cloud,
    driver,
    connection,
    connect,
    groups,
  };
}

/** The real controller and provider, between the cluster in memory and a fake account. */
export async function alibabaWorld(spec = {}) {
  const log = keptLog();
  const { world, ...rest } = await cloudWorld({ log }, (clock, remote) =>
    connectAlibaba(connectionTo(clock, IN_PROCESS, { log }), inProcess(remote(alibaba))),
  );
  const alibaba = new FakeAlibaba(world.clock);
  joinCluster(alibaba, world.kubelets, 30 * SECOND);
  world.cluster.apply(ecsNodeClassCrd(), ecsNodeClass(spec));
  return { world, log, alibaba, fleet: alibaba.fleet, market: alibaba.market, ...rest };
}
