/** Times one disruption pass on the controller's own worker threads, and provisioning with and without one beside it. */
import { MINUTE, SECOND } from "../../src/model/duration.js";
import { nodesOf } from "../../src/model/move.js";
import { disruptionSettings } from "../../src/run/disruption/settings.js";
import { DEFAULT_SETTINGS } from "../../src/run/settings.js";
import { replicas, shape } from "../../test/build.js";
import { fleet, NODES, PODS, type Variety } from "./fleet.js";

const LIMIT_MS = 10 * SECOND;
const CLUSTERS: Readonly<Record<string, Variety>> = {
  "Half empty": { room: 2 },
  "Half empty, 20 pools": { room: 2, pools: 20 },
  "Each node fits its pods": { room: 1 },
  "All drifted": { room: 1, drifted: true },
};

// A worker thread loads the built files.
const built = new URL("../../dist/run/decider/workers.js", import.meta.url);
const { WorkerDecider }: typeof import("../../src/run/decider/workers.js") = await import(built.href);
const decider = new WorkerDecider();

async function timed<T>(work: () => Promise<T>): Promise<[ms: number, result: T]> {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

console.log(`${NODES} nodes and ${PODS} pods, under the default budget of 10%.\n`);
console.log("| Cluster | Pass | Moves | Nodes removed | Evictions | Plan for 100 pods, alone | During the pass |");
console.log("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
for (const [name, variety] of Object.entries(CLUSTERS)) {
  const snapshot = await fleet(variety);
  const demand = { snapshot, pods: replicas("new", 100, shape(3, 6)), settings: DEFAULT_SETTINGS.plan };
  const provision = (): Promise<unknown> => decider.decide("provision", demand, MINUTE);
  await provision();
  const [aloneMs] = await timed(provision);
  const input = { snapshot, now: 0, settings: disruptionSettings(DEFAULT_SETTINGS) };
  const [[passMs, { moves }], [duringMs]] = await Promise.all([
    timed(() => decider.decide("disrupt", input, MINUTE)),
    timed(provision),
  ]);
  const seconds = (ms: number): string => `${(ms / SECOND).toFixed(2)} s`;
  const evictions = moves.reduce((total, move) => total + move.evictions, 0);
  const cells = [name, seconds(passMs), moves.length, moves.flatMap(nodesOf).length, evictions];
  console.log(`| ${[...cells, seconds(aloneMs), seconds(duringMs)].join(" | ")} |`);
  if (passMs > LIMIT_MS) process.exitCode = 1;
}
await decider.close();
