/** What operators, the cloud and the network do to a cluster between calls. */
import { ApiError } from "../../src/kube/api.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import { ZONES } from "../build.js";
import type { Stage } from "./call-faults.js";
import type { Referee } from "./referee.js";
import { generateTypes, MAX_REPLICAS, type Scenario } from "./scenario.js";

export interface Scene extends Stage {
  readonly scenario: Scenario;
  readonly referee: Referee;
  /** When the faults stop. */
  readonly calmAt: number;
}

/** It gives a word on what it did. */
type Mishap = (scene: Scene) => unknown;

/** Something that takes a node away against the controller's will. */
function blow(strike: (scene: Scene, instance: { id: string; nodeName: string; nodeClaim?: string }) => void): Mishap {
  return (scene) => {
    const instance = scene.roll.pick(scene.referee.ours());
    if (!instance) return "no instance";
    scene.referee.excuse(instance);
    strike(scene, instance);
    return instance.id;
  };
}

function onWatches(error?: () => Error): Mishap {
  return ({ world }) => {
    for (const process of world.processes) process.dropWatches(error?.());
  };
}

export function rescale({ world, roll, scenario }: Scene): string {
  const { kind, metadata } = roll.pick(scenario.workloads);
  const replicas = roll.between(0, MAX_REPLICAS);
  world.cluster.patch(kind, metadata, { spec: { replicas } });
  return `${metadata.name} to ${replicas}`;
}

export const MISHAPS: Record<string, Mishap> = {
  "new template"({ world, roll, scenario }) {
    const { metadata } = roll.pick(scenario.pools);
    const labels = { release: String(world.cluster.version) };
    world.cluster.patch("NodePool", metadata, { spec: { template: { metadata: { labels } } } });
    return metadata.name;
  },
  "new image": ({ world }) => world.cloud.setImage(`image-${world.cluster.version}`),
  "new prices": ({ world, roll }) => world.cloud.setTypes(generateTypes(roll)),
  "claim deleted": blow(({ world }, { nodeClaim = "" }) => world.cluster.remove("NodeClaim", { name: nodeClaim })),
  "node deleted": blow(({ world }, { nodeName }) => world.cluster.remove("Node", { name: nodeName })),
  "newest claim deleted"({ world, referee }) {
    const name = world.cluster.all("NodeClaim").at(-1)?.metadata.name ?? "";
    referee.excuse({ nodeClaim: name });
    world.cluster.remove("NodeClaim", { name });
    return name;
  },
  "spot interruption": blow(({ world }, { id }) => world.cloud.interrupt(id)),
  "instance lost": blow(({ world }, { id }) => world.cloud.kill(id)),
  "orphan instance": ({ world, roll, scenario }) => world.cloud.addOrphan(roll.pick(scenario.pools).metadata.name)?.id,
  "sold out"({ world, roll, scenario, calmAt }) {
    const filter = roll.pick([
      {},
      { capacityType: "spot" as const },
      { zone: roll.pick(ZONES) },
      { instanceType: roll.pick(scenario.types).name },
    ]);
    world.cloud.sellOut(filter, Math.min(roll.between(1, 4) * MINUTE, calmAt - world.clock.now()));
    return JSON.stringify(filter);
  },
  "stale watch"({ world, roll }) {
    const stale = roll.pick(["Pod", "Node", "NodeClaim", "NodeClaim", "PodDisruptionBudget", "every kind"]);
    const ms = roll.pick([1, 10, 25]) * SECOND;
    world.watchDelay = (kind) => (stale === kind || stale === "every kind" ? ms : 0);
    return `${stale} by ${ms} ms`;
  },
  "closed watches": onWatches(),
  "dropped watches": onWatches(() => new Error("connection reset")),
  "expired watches": onWatches(() => new ApiError(410, "too old resource version")),
  SIGTERM({ world, roll }) {
    const process = roll.pick(world.processes.filter(({ alive }) => alive));
    void process?.onStop();
    return process?.name;
  },
};

/** Ways for a new instance to let the controller down. */
export const QUIRKS = {
  "never joins": { neverJoins: true },
  "late GPU": { lateGpuMs: 90 * SECOND },
  "stray taint": {
    strayTaint: { taint: { key: "example.com/cni", effect: "NoSchedule" as const }, forMs: 30 * SECOND },
  },
  "keeps its startup taints": { keepsStartupTaints: true },
};
