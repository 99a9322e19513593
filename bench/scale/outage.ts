/**
 * How soon pods run after the API server was down for a minute, on a real control plane with the simulated cloud. Of two
 * pods made together, one needs a new node. The control fits a running node, so it waits for Kubernetes alone.
 */
import { setTimeout } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Child } from "../../scripts/control-plane/child.js";
import { type ControlPlane, startControlPlane } from "../../scripts/control-plane/control-plane.js";
import { eventually } from "../../scripts/control-plane/eventually.js";
import { NODE_CLAIM_KIND } from "../../src/api/schema/kinds.js";
import { POD } from "../../src/kube/kinds.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import { isReady, type PodObject } from "../../src/sim/objects.js";
import { instanceType } from "../../test/build.js";
import { all, controllerKubeconfig, startSimCloud, untilPodsRun } from "../../test/live.js";
import { nodePool, pod } from "../../test/objects.js";
import { median } from "../median.js";

const { values } = parseArgs({ options: { replicas: { type: "string", default: "2" } } });
const RUNS = 5;
const WAIT = { timeoutMs: 3 * MINUTE, intervalMs: 250 };

/** In seconds from the API server's return. */
type Times = Record<"control" | "tried" | "claimed" | "running", number>;

const ROWS: Record<string, (times: Times) => number> = {
  "The control pod runs": ({ control }) => control,
  "kube-scheduler finds no node for the other": ({ tried }) => tried,
  "It has a NodeClaim": ({ claimed }) => claimed,
  "It runs": ({ running }) => running,
  "It runs later than the control by": ({ running, control }) => running - control,
};

/** As a kubelet does: a container that exits is started at once, and then after 10 s, 20 s and so on. */
async function keepRunning(first: Child | undefined, start: () => Child, signal: AbortSignal): Promise<void> {
  for (let exits = 0, child = first; !signal.aborted; exits++, child = undefined) {
    await (child ?? start()).exited;
    await setTimeout(exits === 0 ? 0 : 10 * SECOND * 2 ** (exits - 1), undefined, { ref: false });
  }
}

/** Leaves one node running, with room for a small pod only. */
async function prepare(plane: ControlPlane, signal: AbortSignal): Promise<void> {
  for (const name of ["kube-scheduler", "kube-controller-manager"] as const)
    void keepRunning(plane.components.get(name), () => plane.launch(name), signal);
  const cloud = await startSimCloud(plane, [instanceType("small", 4, 16, 0.1)]);
  const env = { KUBECONFIG: await controllerKubeconfig(plane, { cloud: "sim" }) };
  const args = ["run", ...cloud.flags, "--metrics-port=0", "--health-probe-port=0"];
  for (let replica = 0; replica < Number(values.replicas); replica++)
    void keepRunning(undefined, () => plane.dovetail(args, env), signal);
  await plane.apply([nodePool("default"), pod("before", { cpu: "3" })]);
  await untilPodsRun(plane, 1, WAIT.timeoutMs);
}

async function timePods(plane: ControlPlane): Promise<Times> {
  const back = Date.now();
  const secondsUntil = async (isDone: () => Promise<unknown>): Promise<number> => {
    await eventually(async () => Boolean(await isDone()), WAIT);
    return (Date.now() - back) / SECOND;
  };
  const get = async (name: string): Promise<PodObject> =>
    (await plane.api.get(POD, { namespace: "default", name })) as PodObject;
  await Promise.all([
    plane.api.create(POD, pod("control", { cpu: "100m" })),
    plane.api.create(POD, pod("after", { cpu: "3" })),
  ]);
  const [control, tried, claimed, running] = await Promise.all([
    secondsUntil(async () => isReady(await get("control"))),
    secondsUntil(async () => (await get("after")).status?.conditions?.length),
    secondsUntil(async () => (await all(plane, NODE_CLAIM_KIND)).length > 1),
    secondsUntil(async () => isReady(await get("after"))),
  ]);
  if ((await get("control")).spec.nodeName !== (await get("before")).spec.nodeName)
    throw new Error("the control pod is not on the node that was running");
  return { control, tried, claimed, running };
}

async function run(): Promise<Times> {
  const plane = await startControlPlane({ leaderElection: true });
  const ended = new AbortController();
  try {
    await prepare(plane, ended.signal);
    await plane.components.get("kube-apiserver")?.stop("SIGKILL");
    await setTimeout(MINUTE);
    await plane.restartApiServer();
    return await timePods(plane);
  } finally {
    ended.abort();
    await plane.stop();
  }
}

const runs: Times[] = [];
while (runs.length < RUNS) runs.push(await run());
console.log(`| From the API server's return | Median of ${RUNS} | Least | Most |\n| --- | ---: | ---: | ---: |`);
for (const [row, secondsOf] of Object.entries(ROWS)) {
  const seconds = runs.map(secondsOf);
  const cells = [median(seconds), Math.min(...seconds), Math.max(...seconds)].map((it) => `${it.toFixed(1)} s`);
  console.log(`| ${row} | ${cells.join(" | ")} |`);
}
