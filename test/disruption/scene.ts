/** The real controller on the virtual clock, with a record of what disruption does to the cluster. */
import { expect } from "vitest";
import { MINUTE } from "../../src/model/duration.js";
import { INSTANCE_TYPE } from "../../src/model/labels.js";
import { DISRUPTED_TAINT } from "../../src/model/taint.js";
import { parseSettings } from "../../src/run/settings.js";
import { isActive, isReady, type PodObject } from "../../src/sim/objects.js";
import { World, type WorldOptions } from "../../src/sim/world.js";
import { instanceType } from "../build.js";
import { nodePool } from "../objects.js";

export const SMALL = instanceType("small", 2, 8, 0.1);
export const LARGE = instanceType("large", 8, 32, 0.3);
export const FROZEN = [{ nodes: "0" }];
export const OPEN = [{ nodes: "100%" }];

export function only(...types: string[]) {
  return { requirements: [{ key: INSTANCE_TYPE, operator: "In", values: types }] };
}

export function gates(list: string) {
  return { featureGates: parseSettings({ FEATURE_GATES: list }).featureGates };
}

export class Scene {
  /** Those that the API server granted, of pods that are no DaemonSet's. */
  readonly evictions: { pod: string; node: string; at: number }[] = [];
  /** The most nodes that were tainted for disruption at one time. */
  mostDisrupted = 0;
  /** Stands between the controller and the world, as `World.intercept` does. */
  intercept: World["intercept"] = (_call, proceed) => proceed();

  /** It returns once every pod is Ready. */
  static async of(objects: object[], options: WorldOptions = {}): Promise<Scene> {
    const scene = new Scene(await World.create({ types: [SMALL, LARGE], ...options }));
    scene.cluster.apply(...objects);
    scene.world.start();
    await scene.clock.advance(MINUTE);
    await scene.until(() => scene.pods().every(isReady));
    return scene;
  }

  /** Workloads on nodes of one type, in a pool whose budget is 0 until `release`. */
  static on(type: string, objects: object[], options?: WorldOptions, templateSpec = {}): Promise<Scene> {
    const pool = nodePool("default", { disruption: { budgets: FROZEN } }, { ...only(type), ...templateSpec });
    return Scene.of([pool, ...objects], options);
  }

  private constructor(readonly world: World) {
    world.intercept = (call, proceed) =>
      this.intercept(call, async () => {
        const pod = call.verb === "evict" ? this.cluster.find<PodObject>("Pod", call.name) : undefined;
        const reply = await proceed();
        if (pod && isActive(pod) && pod.metadata.ownerReferences?.[0]?.kind !== "DaemonSet")
          this.evictions.push({ pod: call.name, node: pod.spec.nodeName, at: this.clock.now() });
        return reply;
      });
    world.cluster.onChange((kind) => {
      if (kind === "Node") this.mostDisrupted = Math.max(this.mostDisrupted, this.disrupted().length);
    });
  }

  get cluster() {
    return this.world.cluster;
  }

  get clock() {
    return this.world.clock;
  }

  get cloud() {
    return this.world.cloud;
  }

  /** Lets the pool have every type, under this policy. */
  release(disruption = {}): void {
    const spec = { disruption: { budgets: OPEN, ...disruption }, template: { spec: { requirements: [] } } };
    this.cluster.patch("NodePool", { name: "default" }, { spec });
  }

  setBudgets(budgets: object[]): void {
    this.cluster.patch("NodePool", { name: "default" }, { spec: { disruption: { budgets } } });
  }

  annotate(kind: string, name: string, annotations: Record<string, string | null>): void {
    this.cluster.patch(kind, { name }, { metadata: { annotations } });
  }

  async until(condition: () => boolean, limitMs = 30 * MINUTE): Promise<void> {
    const met = await this.clock.until(condition, limitMs);
    expect(met, `${condition}\nThe last events:\n${this.told().slice(-12).join("\n")}`).toBe(true);
  }

  /** Waits for instances of just these types, with every pod Ready and no trace of a move. */
  async restsOn(types: string[], limitMs?: number): Promise<void> {
    const isThere = () => this.types().join() === types.toSorted().join();
    await this.until(() => isThere() && this.marks().length === 0 && this.pods().every(isReady), limitMs);
  }

  /** Fails if anything is launched, ended or evicted in this time. */
  async staysStill(ms: number): Promise<void> {
    const state = () => [this.cloud.instances().length, this.nodes(), this.evictions.length];
    const before = state();
    await this.clock.advance(ms);
    expect(state()).toEqual(before);
  }

  /** The names of the running instances' nodes, oldest first. */
  nodes(): string[] {
    return this.cloud.running().map(({ nodeName }) => nodeName);
  }

  types(): string[] {
    return this.cloud
      .running()
      .map((instance) => instance.instanceType)
      .sort();
  }

  pods(): PodObject[] {
    return this.cluster.all<PodObject>("Pod").filter(isActive);
  }

  disrupted(): string[] {
    const isTainted = (node) => node.spec?.taints?.some(({ key }) => key === DISRUPTED_TAINT.key);
    return this.cluster
      .all("Node")
      .filter(isTainted)
      .map(({ metadata }) => metadata.name);
  }

  /** All that moves and steering have written, and have yet to take back. */
  marks(): string[] {
    const written = [
      ...this.cluster.all("Node").map(({ metadata, spec }) => [metadata.annotations, spec?.taints]),
      ...this.cluster.all("NodeClaim").map(({ status }) => status?.conditions),
      ...this.cluster.all("Deployment").map(({ metadata }) => metadata.labels),
    ];
    const mark = /karpenter.sh\/disrupted|dovetail.sh\/(move|retiring|reserved|surged-for)|DisruptionReason/g;
    return JSON.stringify(written).match(mark) ?? [];
  }

  /** The events of one object, or of all, as `Reason: message`. */
  told(name?: string): string[] {
    const events = this.cluster.all("Event").filter(({ involvedObject }) => !name || involvedObject.name === name);
    return events.map(({ reason, message }) => `${reason}: ${message}`);
  }

  condition(kind: string, name: string, type: string) {
    return this.cluster.find(kind, name).status?.conditions?.find((each) => each.type === type);
  }
}

/** A pod spec whose pods take this long to get Ready. */
export function slowToStart(initialDelaySeconds: number) {
  return { container: { readinessProbe: { initialDelaySeconds, tcpSocket: { port: 80 } } } };
}

export function containing(text: string | RegExp) {
  return typeof text === "string" ? expect.stringContaining(text) : expect.stringMatching(text);
}
