/** The controller at 1,000 nodes and 20,000 pods, on a real control plane with the simulated cloud. */
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type ControlPlane, startControlPlane } from "../../scripts/control-plane/control-plane.js";
import { eventually } from "../../scripts/control-plane/eventually.js";
import { provider } from "../../src/cloud/aws/index.js";
import { POD } from "../../src/kube/kinds.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import type { Workload as Deployment } from "../../src/sim/objects.js";
import { type RunningCloud, startController, startSimCloud } from "../../test/live.js";
import { daemonSet, deployment, nodePool, pod } from "../../test/objects.js";
import { Gauge } from "./gauge.js";
import { LONG, populate } from "./populate.js";
import { demote } from "./priority.js";
import { requirements, services } from "./services.js";

const REPLICAS = 50;
/** Consolidation evicts some pods, and nothing makes them again. */
const PODS = 22_000;
const BURST = 5000;
const REST_MS = MINUTE;
const CREATED = "created a NodeClaim";

const { values } = parseArgs({ options: { failovers: { type: "string" } } });
const rows: string[] = [];

function report(what: string, value: number, unit: string, target?: number): void {
  const row = `| ${what} | ${value.toFixed(value < 100 ? 1 : 0)} ${unit} | ${target ? `${target} ${unit}` : ""} |`;
  console.error(row);
  rows.push(row);
  if (target && !(value <= target)) process.exitCode = 1;
}

/** The one size makes about twenty pods a node. */
function poolOf(name: string): ReturnType<typeof nodePool> {
  const sizes = { "karpenter.k8s.aws/instance-cpu": ["16"] };
  const labels = { tier: name };
  return nodePool(name, { disruption: { consolidateAfter: "1m" } }, { requirements: requirements(sizes) }, { labels });
}

function deployments(tier: string, pods: number): Deployment[] {
  return services(tier, pods / REPLICAS).map(({ name, cpu, memory, spec }) =>
    deployment(name, REPLICAS, { cpu: `${cpu}m`, memory: `${memory}Mi` }, { ...spec, nodeSelector: { tier } }),
  );
}

/** After a change, disruption passes give every node a turn. The cluster is at rest once a spell goes by without one. */
async function atRest(gauge: Gauge, cloud: RunningCloud): Promise<void> {
  const [start, startCpu] = [Date.now(), gauge.cpuSeconds()];
  const state = async (): Promise<string> => JSON.stringify([gauge.passes, await cloud.instances()]);
  const spell = await eventually(async () => {
    const [before, from, cpu] = [await state(), Date.now(), gauge.cpuSeconds()];
    await setTimeout(REST_MS);
    const used = gauge.cpuSeconds() - cpu;
    console.error(`${((100 * used * SECOND) / REST_MS).toFixed(1)}% of a core, ${gauge.passes} passes so far`);
    return before === (await state()) && { from, cpu, used };
  }, LONG);
  report("From the last change to rest", (spell.from - start) / SECOND, "s");
  report("CPU until then", (100 * (spell.cpu - startCpu) * SECOND) / (spell.from - start), "%");
  report("Nodes", (await cloud.instances()).filter(({ state }) => state === "running").length, "");
  report("Pods", (await gauge.scrape()).match(/^karpenter_pods_state\{/gm)?.length ?? 0, "");
  report("CPU at rest", (100 * spell.used * SECOND) / REST_MS, "%", 3);
  report("Resident memory at rest", gauge.memoryMib("VmRSS"), "MiB", 400);
  report("Resident memory, the most since an empty cluster", gauge.memoryMib("VmHWM"), "MiB");
}

async function onePod(plane: ControlPlane, gauge: Gauge): Promise<void> {
  const times: number[] = [];
  for (const name of ["one", "two", "three"]) {
    const [before, start] = [gauge.timesOf(CREATED).length, Date.now()];
    // No node has this much left.
    await plane.api.create(POD, pod(name, { cpu: "15" }));
    times.push((await eventually(() => gauge.timesOf(CREATED)[before] ?? false)) - start);
    await setTimeout(15 * SECOND);
  }
  report("One pending pod to its NodeClaim, the slowest of three", Math.max(...times) / SECOND, "s", 2);
}

/** The pods wait for a pool that isn't there, since the control plane can't make them all within one batch. */
async function burst(plane: ControlPlane, gauge: Gauge): Promise<void> {
  await plane.apply(deployments("burst", BURST));
  const unplaced = `karpenter_scheduler_unschedulable_pods_count{controller="provisioner"} ${BURST}`;
  await eventually(async () => (await gauge.scrape()).includes(unplaced), { ...LONG, intervalMs: 15 * SECOND });
  const before = gauge.timesOf(CREATED).length;
  await plane.apply([poolOf("burst")]);
  const planned = await eventually(() => {
    const plans = gauge.controller.child.output().match(/^.*"planned new nodes".*$/gm) ?? [];
    return plans.map((line) => JSON.parse(line)).find(({ pods }) => pods === BURST) ?? false;
  });
  const last = await eventually(() => gauge.timesOf(CREATED)[before + planned.nodes - 1] ?? false);
  const seconds = planned.seconds + (last - Date.parse(planned.time)) / SECOND;
  report(`${BURST} pending pods, from the batch's close to a plan`, planned.seconds, "s");
  report(`And to the last of ${planned.nodes} NodeClaims`, seconds, "s", 10);
  await setTimeout(MINUTE);
}

async function failOver(leader: Gauge, standby: Gauge): Promise<void> {
  leader.stop();
  const start = Date.now();
  await leader.controller.child.stop("SIGKILL");
  const full = await eventually(() => standby.timesOf("the caches are full")[0] ?? false);
  report(
    "A standby leads, after the leader is killed",
    ((standby.timesOf("became the leader")[0] ?? Number.NaN) - start) / SECOND,
    "s",
    20,
  );
  report("And its caches are full", (full - start) / SECOND, "s", 17);
}

async function everything(plane: ControlPlane, cloud: RunningCloud, first: Gauge, second: Gauge): Promise<void> {
  await atRest(first, cloud);
  await onePod(plane, first);
  await first.scrape();
  report("Longest event-loop stall, from an empty cluster to here", first.longestStallMs, "ms", 250);
  await failOver(first, second);
  await setTimeout(MINUTE);
  await burst(plane, second);
  await second.scrape();
  report("Longest stall of the new leader, with the burst", second.longestStallMs, "ms", 250);
  report("Its most resident memory, with the burst", second.memoryMib("VmHWM"), "MiB");
}

/** Each new standby has half a minute to list the pods. */
async function onlyFailovers(plane: ControlPlane, cloud: RunningCloud, first: Gauge, second: Gauge): Promise<void> {
  for (let [left, leader, standby] = [Number(values.failovers), first, second]; left > 0; left--) {
    await setTimeout(MINUTE / 2);
    await failOver(leader, standby);
    [leader, standby] = [standby, new Gauge(await startController(plane, cloud.flags))];
  }
}

const plane = await startControlPlane();
try {
  const cloud = await startSimCloud(plane, (await provider.offline({ region: "us-east-1", settings: {} })).types);
  for (const child of [...plane.components.values(), cloud.child]) await demote(child);
  const first = new Gauge(await startController(plane, cloud.flags));
  await eventually(() => first.timesOf("the caches are full").length > 0);
  const second = new Gauge(await startController(plane, cloud.flags));
  const agent = daemonSet("agent", { cpu: "100m", memory: "128Mi" });
  await populate(plane, cloud, [poolOf("main"), agent], deployments("main", PODS));
  await (values.failovers ? onlyFailovers : everything)(plane, cloud, first, second);
  console.log(["| Measure | Result | Target |", "| --- | ---: | ---: |", ...rows].join("\n"));
} finally {
  await plane.stop();
}
