import { apiVersionOf, KWOK_NODE_CLASS_KIND, NODE_POOL_KIND } from "../../api/schema/kinds.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import type { InstanceType } from "../../model/instance-type.js";
import type { Outcome } from "../../model/replay.js";
import type { RunSettings } from "../../run/settings.js";
import { World } from "../world.js";
import { Ledger } from "./ledger.js";
import type { Timeline } from "./timeline.js";

export interface ReplayInput {
  readonly timeline: Timeline;
  /** Each with the types that its own NodeClass would give it. */
  readonly pools: readonly { readonly nodePool: NodePool; readonly types: readonly InstanceType[] }[];
  readonly settings: RunSettings;
  readonly bootMs: number;
}

/** Plays a timeline against the real controller, from an empty cluster. The same input gives the same outcome. */
export async function replay({ timeline, pools, settings, bootMs }: ReplayInput): Promise<Outcome> {
  const world = await World.create({
    types: [],
    typesByClass: new Map(pools.map(({ nodePool, types }) => [nodePool.metadata.name, types])),
    startsAt: timeline.startsAt,
    settings: { ...settings, disableLeaderElection: true },
    bootMs,
  });
  const { clock, cluster } = world;
  const ledger = new Ledger(world);
  cluster.apply(...pools.flatMap(({ nodePool }) => onSimulatedCloud(nodePool)));
  for (const { atMs, manifest, deletes } of timeline.steps) {
    clock.after(atMs, () => (deletes ? cluster.remove(manifest.kind, manifest.metadata) : cluster.replace(manifest)));
  }
  const controller = world.start();
  await clock.until(() => !controller.alive, timeline.durationMs);
  if (!controller.alive) throw controller.error;
  return ledger.outcome();
}

/** The pool, and a NodeClass of its name that stands for its own. */
function onSimulatedCloud({ metadata: { name, annotations }, spec }: NodePool): object[] {
  const { group, kind } = KWOK_NODE_CLASS_KIND;
  const template = { ...spec.template, spec: { ...spec.template.spec, nodeClassRef: { group, kind, name } } };
  return [
    { apiVersion: apiVersionOf(KWOK_NODE_CLASS_KIND), kind, metadata: { name } },
    {
      apiVersion: apiVersionOf(NODE_POOL_KIND),
      kind: NODE_POOL_KIND.kind,
      metadata: { name, annotations },
      spec: { ...spec, template },
    },
  ];
}
