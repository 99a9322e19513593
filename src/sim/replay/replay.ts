/** A replay: the real controller in a simulated world, with the books kept. */
import { ApiError } from "../../kube/api.js";
import { formatDuration, SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import type { InstanceType } from "../../model/instance-type.js";
import type { ReplayOutcome } from "../../model/replay.js";
import type { RunSettings } from "../../run/settings.js";
import { loadSolver } from "../../solve/solve.js";
import type { SimCluster } from "../cluster/cluster.js";
import type { Process } from "../process.js";
import { World } from "../world.js";
import { Account } from "./account.js";
import { playIncident } from "./incidents.js";
import { Ledger } from "./ledger.js";
import { keyOfManifest, type Manifest } from "./manifests.js";
import { type Pace, PacedDecider } from "./pace.js";
import { addCsiNode, nodePoolOf, onSimulatedCloud, restore, type SimulatedPool, type Start } from "./restore.js";
import type { Timeline, TimelineStep } from "./timeline.js";

export interface SimulationOptions {
  readonly pools: readonly SimulatedPool[];
  readonly start: Start;
  readonly settings: RunSettings;
  readonly bootMs: number;
  /** The least time that a pod takes to become Ready. */
  readonly podReadyMs?: number;
  readonly pace: Pace;
}

export interface ReplayInput extends SimulationOptions {
  readonly timeline: Timeline;
}

/** A cluster in memory under the real controller. Time passes only when it is told to. */
export class Simulation {
  readonly ledger: Ledger;
  readonly #controller: Process;

  static async create(
    options: SimulationOptions,
    manifests: readonly Manifest[],
    startsAt?: number,
  ): Promise<Simulation> {
    const { settings, bootMs, podReadyMs, pace } = options;
    const typesByClass = new Map<string, readonly InstanceType[]>();
    const decider = new PacedDecider(await loadSolver(), pace);
    const world = await World.create({
      ...{ typesByClass, startsAt, bootMs, podReadyMs },
      settings: { ...settings, dryRun: false, disableLeaderElection: true },
      parts: () => ({ decider }),
    });
    return new Simulation(world, decider, typesByClass, options, manifests);
  }

  private constructor(
    readonly world: World,
    private readonly decider: PacedDecider,
    private readonly typesByClass: Map<string, readonly InstanceType[]>,
    { pools, start, settings }: SimulationOptions,
    manifests: readonly Manifest[],
  ) {
    const { clock, cluster, cloud } = world;
    this.ledger = new Ledger(world, new Account(clock.now(), [], settings.plan));
    this.setPools(pools);
    // A pod that runs is made on its node, and so never waits.
    const nodes = new Set(start.nodes.map(({ name }) => name));
    const bare = start.residents.filter(({ workload, nodeName }) => workload.kind === "Pod" && nodes.has(nodeName));
    const running = new Set(bare.map(({ workload }) => keyOfManifest(workload)));
    for (const manifest of manifests) if (!running.has(keyOfManifest(manifest))) this.take({ atMs: 0, manifest });
    restore(world, this.ledger.account.pools, start);
    this.ledger.countsLaunches = true;
    cloud.listeners.add(({ nodeName: name, state }, { type }) => {
      if (state === "running") addCsiNode(cluster, name, type.volumeLimits);
      else cluster.remove("CSINode", { name });
    });
    this.#controller = world.start();
  }

  setPools(pools: readonly SimulatedPool[]): void {
    this.ledger.account.pools = pools.map(({ pool }) => pool);
    for (const { pool } of pools) this.typesByClass.set(pool.name, pool.instanceTypes);
    // This raises the catalog's revision, so that the controller reads each pool's types again.
    this.world.cloud.setTypes([]);
    for (const object of pools.map(nodePoolOf).flatMap(onSimulatedCloud))
      this.world.cluster.replace(object as Manifest);
  }

  take({ atMs, manifest, deletes }: TimelineStep): void {
    const { cluster } = this.world;
    try {
      if (deletes) cluster.remove(manifest.kind, manifest.metadata);
      else cluster.replace(manifest);
    } catch (error) {
      throw error instanceof ApiError ? new InputError(`at ${formatDuration(atMs)}: ${error.message}`) : error;
    }
  }

  outcome(): ReplayOutcome {
    const { world, ledger, decider } = this;
    const share = decider.waitedMs / (world.clock.now() - ledger.account.start) || 0;
    return { ...ledger.outcome(), searchWaitedShare: Number(share.toFixed(3)) };
  }

  async advance(ms: number): Promise<void> {
    await this.world.clock.until(() => !this.#controller.alive, ms);
    if (!this.#controller.alive) throw this.#controller.error;
  }
}

/** Plays a timeline against the real controller. The same input gives the same outcome. */
export async function replay(
  input: ReplayInput,
  onProgress?: (done: number, cluster: SimCluster) => void,
): Promise<{ readonly outcome: ReplayOutcome; readonly uncommitted: readonly number[] }> {
  const { manifests, steps, incidents, durationMs, startsAt = input.start.seenAt } = input.timeline;
  const simulation = await Simulation.create(input, manifests, startsAt);
  const { world, ledger } = simulation;
  const { clock, cluster } = world;
  for (const step of steps) clock.after(step.atMs, () => simulation.take(step));
  for (const incident of incidents) clock.after(incident.atMs, () => playIncident(world, ledger, incident));
  const percents = Array.from({ length: 99 }, (_, index) => (durationMs * (index + 1)) / 100);
  // The first consolidations of a large cluster take long, and a week's first percent is far beyond them.
  const early = Array.from({ length: 30 }, (_, index) => (index + 1) * 20 * SECOND).filter(
    (ms) => ms < durationMs / 100,
  );
  for (const ms of [...early, ...percents]) clock.after(ms, () => onProgress?.(ms / durationMs, cluster));
  await simulation.advance(durationMs);
  return { outcome: simulation.outcome(), uncommitted: ledger.account.uncommittedByHour(clock.now()) };
}
