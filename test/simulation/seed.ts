/** One simulated history: a generated cluster, a storm of faults, a calm, and a wind-down to nothing. */
import { silentLog } from "../../src/host/log.js";
import { formatDuration, HOUR, MINUTE, SECOND } from "../../src/model/duration.js";
import { messageOf } from "../../src/model/errors.js";
import { ZONE } from "../../src/model/labels.js";
import { GIB } from "../../src/model/quantity.js";
import { DEFAULT_SETTINGS } from "../../src/run/settings.js";
import type { Interceptor } from "../../src/sim/process.js";
import { World } from "../../src/sim/world.js";
import { ZONES } from "../build.js";
import { dice } from "../generate/dice.js";
import { CALL_FAULTS, interceptWith, MAX_FLIGHT_MS } from "./call-faults.js";
import { MISHAPS, QUIRKS, rescale, type Scene } from "./mishaps.js";
import { FOREIGN_NODE, Referee } from "./referee.js";
import { looseEnds } from "./rest.js";
import { generateScenario } from "./scenario.js";
import { trace } from "./trace.js";

const STORM_MS = 6 * MINUTE;
/** Longer than any consolidateAfter of a scenario, with the wait before a move. */
const QUIET_MS = 3 * MINUTE;
const MAX_CALM_MS = 2 * HOUR;
const PAUSE = "pause past the lease";

export interface Outcome {
  /** Empty if the seed passed. */
  readonly violations: readonly string[];
  /** The faults that struck, by name. */
  readonly faults: ReadonlySet<string>;
}

export function replayCommand(seed: number): string {
  return `npm run soak -- --seed ${seed}`;
}

/** `print` is given the whole history, a line at a time. */
export async function runSeed(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const roll = dice(seed);
  const scenario = generateScenario(roll);
  // Each seed has only some of the faults, since together they would hide one another.
  const some = (table: object, odds: number) => Object.keys(table).filter(() => roll.chance(odds));
  const [callFaults, mishaps, quirks] = [some(CALL_FAULTS, 0.25), some(MISHAPS, 0.25), some(QUIRKS, 0.12)];
  const controllers = callFaults.includes(PAUSE) ? 2 : 1;
  const settings = {
    disableLeaderElection: controllers === 1,
    steering: roll.chance(0.85),
    featureGates: { ...DEFAULT_SETTINGS.featureGates, SpotToSpotConsolidation: roll.chance(0.3) },
  };
  const tell = (text: string) => print?.(`${new Date(world.clock.now()).toISOString().slice(11, 23)} ${text}`);
  const write = (fields: object, message: string) => tell(`  log: ${message} ${JSON.stringify(fields)}`);
  const log = print ? { debug: write, info: write, warn: write, error: write } : silentLog;
  const timing = { bootMs: roll.pick([5, 20, 45]) * SECOND, warmUpMs: roll.pick([0, 5]) * SECOND };
  const world = await World.create({ types: scenario.types, seed, settings, log, pageSize: 4, ...timing });

  const faults = new Set<string>();
  const note = (text: string) => {
    faults.add(text.replace(/:.*/, ""));
    tell(`FAULT ${text}`);
  };
  const referee = new Referee(world, scenario);
  const scene: Scene = { world, roll, scenario, referee, note, calmAt: world.clock.now() + STORM_MS };
  if (print) {
    for (const part of [settings, ...scenario.pools, ...scenario.workloads, ...scenario.others])
      print(JSON.stringify(part));
    trace(world, tell);
  }
  try {
    populate(scene);
    supervise(world, controllers);
    await storm(scene, callFaults, mishaps, quirks);
    tell("CALM");
    await calm(scene);
    tell("WIND-DOWN");
    await windDown(scene);
  } catch (error) {
    referee.violations.push(`error: ${messageOf(error)}`);
  }
  return { violations: referee.violations, faults };
}

function populate({ world, scenario, roll }: Scene): void {
  world.cluster.apply(...scenario.pools, ...scenario.others, ...scenario.workloads);
  world.cloud.addForeign(scenario.pools[0].metadata.name);
  if (!roll.chance(0.3)) return;
  const size = { cpu: 2000, memory: 4 * GIB, pods: 110 };
  const machine = { name: FOREIGN_NODE, providerId: "metal://1", labels: { [ZONE]: ZONES[0] }, taints: [], bootMs: 0 };
  world.kubelets.boot({ ...machine, capacity: size, allocatable: size });
}

/** Keeps that many controllers running, as their Deployment would. */
function supervise(world: World, count: number): void {
  const start = () => void world.start().exited.then(() => world.clock.after(MAX_FLIGHT_MS + SECOND, start));
  for (let started = 0; started < count; started++) start();
}

function judged({ world, referee }: Scene, intercept: Interceptor): void {
  world.intercept = (call, proceed) =>
    intercept(call, () => {
      referee.before(call);
      return proceed();
    });
}

async function storm(scene: Scene, callFaults: string[], mishaps: string[], quirks: string[]): Promise<void> {
  const { world, roll, scenario, referee, note, calmAt } = scene;
  judged(scene, interceptWith(scene, callFaults));
  world.cloud.quirks = ({ id, instanceType }) => {
    const quirk = world.clock.now() < calmAt && roll.chance(0.3) ? roll.pick(quirks) : undefined;
    if (quirk) note(`${quirk}: ${id}`);
    return { missingMemory: scenario.missingMemory.get(instanceType), ...QUIRKS[quirk] };
  };
  const strike = (name: string, mishap) =>
    world.clock.after(roll.between(0, STORM_MS - SECOND), () => note(`${name}: ${mishap(scene) ?? ""}`));
  roll.several(1, 4, () => strike("scaled", rescale));
  for (const name of mishaps) roll.several(1, 2, () => strike(name, MISHAPS[name]));
  await world.clock.until(() => referee.violations.length > 0, STORM_MS);
}

async function calm(scene: Scene): Promise<void> {
  const { world, scenario } = scene;
  judged(scene, (_call, proceed) => proceed());
  world.watchDelay = () => 0;
  // Nodes that expire every few minutes would never let it rest.
  for (const { metadata } of scenario.pools)
    world.cluster.patch("NodePool", metadata, { spec: { template: { spec: { expireAfter: "Never" } } } });
  await rest(scene, QUIET_MS, () => looseEnds(scene));
}

async function windDown(scene: Scene): Promise<void> {
  const { world, scenario, referee } = scene;
  for (const { kind, metadata } of scenario.workloads) world.cluster.remove(kind, metadata);
  await rest(scene, 0, () => [
    ...referee.ours().map(({ id }) => `leak: ${id} still runs, with no workload left`),
    ...looseEnds(scene),
  ]);
}

/** Waits until nothing is unfinished and no node or pod has changed for `quietMs`. */
async function rest(
  { world, referee: { violations } }: Scene,
  quietMs: number,
  unfinished: () => string[],
): Promise<void> {
  const { clock, cluster } = world;
  const end = clock.now() + MAX_CALM_MS;
  let last = { at: clock.now(), what: "" };
  cluster.onChange((kind, after, before) => {
    if (["Pod", "Node", "NodeClaim"].includes(kind))
      last = { at: clock.now(), what: `${kind} ${(after ?? before).metadata.name}` };
  });
  while (violations.length === 0) {
    await clock.until(() => violations.length > 0, 30 * SECOND);
    if (clock.now() - last.at >= quietMs && unfinished().length === 0) return;
    if (clock.now() >= end)
      violations.push(
        ...unfinished(),
        `rest: not reached in ${formatDuration(MAX_CALM_MS)}; ${last.what} changed last`,
      );
  }
}
