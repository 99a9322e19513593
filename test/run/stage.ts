/** The world in memory, with the questions that tests of the controller ask of it. */
import { expect } from "vitest";
import type { NodeClaim } from "../../src/api/schema/node-claim.js";
import type { KubeObject } from "../../src/kube/api.js";
import { type Condition, findCondition } from "../../src/kube/conditions.js";
import { MINUTE, SECOND } from "../../src/model/duration.js";
import type { NodeObject, PodObject } from "../../src/sim/objects.js";
import type { Call } from "../../src/sim/process.js";
import { World, type WorldOptions } from "../../src/sim/world.js";
import { instanceType } from "../build.js";

export const SMALL = instanceType("small", 2, 8, 0.1);
export const LARGE = instanceType("large", 8, 32, 0.5);
/** For a NodePool whose nodes must go only when the test removes them. */
export const NO_CONSOLIDATION = { disruption: { consolidateAfter: "Never" } };

interface Event extends KubeObject {
  readonly reason: string;
  readonly message: string;
}

/** A world that holds these objects, with no controller yet. */
export async function stage(objects: readonly object[], options: WorldOptions = {}): Promise<World> {
  const world = await World.create({ types: [SMALL, LARGE], ...options });
  world.cluster.apply(...objects);
  await world.clock.advance(SECOND);
  return world;
}

/** The same, once a controller has given every pod its node. */
export async function served(objects: readonly object[], options: WorldOptions = {}): Promise<World> {
  const world = await stage(objects, options);
  world.start();
  await podsRun(world);
  await world.clock.advance(10 * SECOND);
  return world;
}

export async function podsRun(world: World, withinMs = 5 * MINUTE): Promise<void> {
  await world.clock.advance(SECOND);
  await world.clock.until(() => world.pendingPods().length === 0, withinMs);
  expect(world.pendingPods().map(({ metadata }) => metadata.name)).toEqual([]);
}

export const claims = (world: World) => world.cluster.all<NodeClaim>("NodeClaim");
export const nodes = (world: World) => world.cluster.all<NodeObject>("Node");
export const pods = (world: World, app?: string) =>
  world.cluster.all<PodObject>("Pod").filter(({ metadata }) => !app || metadata.labels?.app === app);

export function events(world: World, reason: string): string[] {
  return world.cluster.all<Event>("Event").flatMap((event) => (event.reason === reason ? [event.message] : []));
}

export function condition(world: World, kind: string, name: string, type: string): Condition | undefined {
  const object = world.cluster.find<KubeObject & { status?: { conditions?: Condition[] } }>(kind, name);
  return findCondition(object?.status?.conditions, type);
}

/** The controllers' calls from now on, with their times. */
export function recordCalls(world: World): (Call & { readonly at: number })[] {
  const calls: (Call & { at: number })[] = [];
  const { intercept } = world;
  world.intercept = (call, proceed) => {
    calls.push({ ...call, at: world.clock.now() });
    return intercept(call, proceed);
  };
  return calls;
}

export function only<T>(items: readonly T[]): T {
  expect(items).toHaveLength(1);
  return items[0] as T;
}
