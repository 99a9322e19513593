import { coreCrds } from "../api/schema/core-crds.js";
import { apiVersionOf, KWOK_NODE_CLASS_KIND, NODE_POOL_KIND } from "../api/schema/kinds.js";
import { kwokNodeClassCrd } from "../api/schema/kwok-node-class.js";
import type { NodePool } from "../api/schema/node-pool.js";
import { simCloud } from "../cloud/sim/cloud.js";
import { type Log, silentLog } from "../host/log.js";
import { SECOND } from "../model/duration.js";
import type { InstanceType } from "../model/instance-type.js";
import { type Random, seededRandom } from "../model/random.js";
import type { Solver } from "../model/solver.js";
import { type ControllerParts, startController } from "../run/controller.js";
import { inlineDecider } from "../run/decider/decider.js";
import { SYSTEM_NAMESPACE } from "../run/identity.js";
import { DEFAULT_SETTINGS, type RunSettings } from "../run/settings.js";
import { loadSolver } from "../solve/solve.js";
import { VirtualClock } from "./clock.js";
import { type CloudParts, SimulatedCloud } from "./cloud/cloud.js";
import { SimCluster } from "./cluster/cluster.js";
import { frozen } from "./cluster/patch.js";
import { Kubelets } from "./kubelet.js";
import { isActive, type PodObject } from "./objects.js";
import { type Interceptor, type Network, Process } from "./process.js";

export interface WorldOptions extends Partial<Pick<CloudParts, "typesByClass" | "bootMs" | "warmUpMs" | "pageSize">> {
  /** What the simulated cloud sells. */
  readonly types?: readonly InstanceType[];
  /** The least time that a pod takes to become Ready. */
  readonly podReadyMs?: number;
  readonly seed?: number;
  readonly startsAt?: number;
  readonly settings?: Partial<RunSettings>;
  readonly log?: Log;
  /**
   * Parts that replace the usual ones in each controller. Another cloud goes here, behind `process.remote`, and boots
   * its instances with `world.kubelets`.
   */
  readonly parts?: (process: Process) => Partial<ControllerParts>;
}

/** No watch lags by more writes than this. */
const TIMED_WRITES = 100_000;

let definitions: readonly object[] | undefined;

/** A cluster, a cloud and any number of real controllers, on one virtual clock. One seed gives one history. */
export class World implements Network {
  readonly clock: VirtualClock;
  readonly random: Random;
  readonly cluster: SimCluster;
  readonly clusterUid?: string;
  readonly kubelets: Kubelets;
  readonly cloud: SimulatedCloud;
  /** Dead ones too. */
  readonly processes: Process[] = [];
  intercept: Interceptor = (_call, proceed) => proceed();
  /** How far the controllers' watches of a kind lag. */
  watchDelay: (kind: string) => number = () => 0;
  /** By resource version, for the latest writes. */
  readonly #writeTimes = new Map<number, number>();

  static async create(options: WorldOptions): Promise<World> {
    return new World(options, await loadSolver());
  }

  private constructor(
    private readonly options: WorldOptions,
    private readonly solver: Solver,
  ) {
    const { types = [], seed = 1, startsAt, bootMs = 30 * SECOND, podReadyMs, log = silentLog } = options;
    const clock = new VirtualClock(startsAt);
    const random = seededRandom(seed);
    const cluster = new SimCluster(clock, random);
    const kubelets = new Kubelets({ api: cluster.api, clock, log }, { renewsLeases: false, podReadyMs });
    const startupTaints: CloudParts["startupTaints"] = (pool) =>
      cluster.find<NodePool>(NODE_POOL_KIND.kind, pool)?.spec.template.spec.startupTaints ?? [];
    const clusterUid = cluster.find("Namespace", SYSTEM_NAMESPACE)?.metadata.uid;
    this.clusterUid = clusterUid;
    this.clock = clock;
    this.random = random;
    this.cluster = cluster;
    this.kubelets = kubelets;
    this.cloud = new SimulatedCloud({ ...options, types, clock, random, kubelets, bootMs, startupTaints, clusterUid });

    cluster.onChange(() => {
      this.#writeTimes.set(cluster.version, clock.now()).delete(cluster.version - TIMED_WRITES);
    });
    definitions ??= frozen([...coreCrds(), kwokNodeClassCrd()]);
    const nodeClass = { apiVersion: apiVersionOf(KWOK_NODE_CLASS_KIND), kind: KWOK_NODE_CLASS_KIND.kind };
    cluster.apply(...definitions, { ...nodeClass, metadata: { name: "default" } });
    void kubelets.run(new AbortController().signal);
  }

  /** Starts a controller. With several, one leads. */
  start(settings?: Partial<RunSettings>): Process {
    const process = new Process(`controller-${this.processes.length + 1}`, this);
    const { clock } = process;
    const { log = silentLog } = this.options;
    const controller = startController({
      kube: process.kube(this.cluster.api),
      cloud: simCloud(process.remote(this.cloud.api), { clock, log }),
      clock,
      log,
      random: seededRandom(this.random() * 2 ** 32),
      decider: inlineDecider(this.solver),
      settings: { ...DEFAULT_SETTINGS, ...this.options.settings, ...settings },
      identity: process.name,
      ...this.options.parts?.(process),
    });
    const ended = controller.done.catch((error) => {
      process.error = error;
    });
    void ended.then(() => process.crash());
    process.onStop = () => controller.stop();
    this.processes.push(process);
    return process;
  }

  /** Kills every controller and starts a new one. */
  restart(settings?: Partial<RunSettings>): Process {
    for (const process of this.processes) process.crash();
    return this.start(settings);
  }

  /** Those that are not yet running, bound or not. */
  pendingPods(): PodObject[] {
    return this.cluster.all<PodObject>("Pod").filter((pod) => isActive(pod) && pod.status?.phase === "Pending");
  }

  deliveryTime(kind: string, resourceVersion: string | undefined): number {
    return (this.#writeTimes.get(Number(resourceVersion)) ?? 0) + this.watchDelay(kind);
  }
}
