/** Random Auto Scaling groups, what can befall them, and the rules for their sizes. */

import { groupPool } from "../../src/cloud/group-pool.js";
import type { Group, GroupCloud } from "../../src/cloud/groups.js";
import { OWNER, type SimInstance } from "../../src/cloud/sim/api.js";
import { SECOND } from "../../src/model/duration.js";
import type { InstanceType } from "../../src/model/instance-type.js";
import { FENCE_ANNOTATION } from "../../src/run/fence.js";
import { groupSettings } from "../../src/run/groups/settings.js";
import type { Process } from "../../src/sim/process.js";
import { ZONES } from "../build.js";
import type { Dice } from "../generate/dice.js";
import type { Fleet } from "./fleet.js";
import type { Mishap, Scene } from "./mishaps.js";
import { DEDICATED } from "./scenario.js";

const RETRY_MS = 40 * SECOND;
const TERMINATING_MS = 20 * SECOND;

export class GroupFleet implements Fleet {
  readonly specs: ReturnType<typeof generateGroup>[];
  readonly poolNames: string[];
  readonly mishaps: Record<string, Mishap> = {
    "group raised by hand": ({ roll }) => {
      const group = roll.pick(this.specs);
      this.#resize(group, Math.min(group.desired + 1, group.maxSize));
      return group.name;
    },
    "empty group listing": ({ world, roll, calmAt }) => {
      this.#emptyUntil = Math.min(world.clock.now() + roll.pick([5, 70, 200]) * SECOND, calmAt);
    },
  };
  readonly changes = ["resize", "terminate", "protect"];
  readonly #flags: Record<string, string>;
  readonly #mayProtect: boolean;
  readonly #protected = new Set<string>();
  readonly #failedAt = new Map<string, number>();
  readonly #retrying = new Set<string>();
  #emptyUntil = 0;
  #orders = 0;
  #scene: Scene;

  constructor(roll: Dice) {
    this.specs = roll.several(1, 3, (index) => generateGroup(roll, index));
    this.poolNames = this.specs.map(({ name }) => name);
    this.#mayProtect = roll.chance(0.6);
    this.#flags = {
      "scale-down-unneeded-time": roll.pick(["20s", "1m"]),
      "scale-down-unready-time": "1m",
      "scale-down-delay-after-add": roll.pick(["0s", "1m"]),
      "scale-down-delay-after-failure": "30s",
      "max-node-provision-time": "2m",
      "max-node-startup-time": "2m",
      "initial-node-group-backoff-duration": "1m",
      "max-node-group-backoff-duration": "2m",
      "max-drain-parallelism": roll.pick(["1", "3"]),
      "consolidate-groups": String(roll.chance(0.25)),
    };
  }

  readonly parts = (process: Process) => {
    // Named so that the faults can tell reads from writes.
    const api = process.remote({
      describe: async (name?: string) => this.#describe(name),
      get: async (name: string) => this.#failedAt.get(name),
      resize: async (name: string, desired: number) => this.#resize(this.#named(name), desired),
      terminate: async (providerId: string) => this.#terminate(providerId),
      protect: async (providerIds: readonly string[], on: boolean) => this.#protect(providerIds, on),
    });
    const cloud: GroupCloud = {
      list: () => api.describe(),
      get: async (name) => (await api.describe(name))[0],
      resize: api.resize,
      terminate: api.terminate,
      protect: (_name, providerIds, on) => api.protect(providerIds, on),
      failureSince: async (name, since) =>
        (await api.get(name)) >= since ? { code: "sold-out", message: "sold out" } : undefined,
    };
    const settings = groupSettings(new Map(Object.entries(this.#flags).map(([name, value]) => [name, [value]])));
    return {
      cloud: undefined,
      leases: [{ name: "cluster-autoscaler", namespace: "kube-system" }],
      groups: { cloud, settings },
    };
  };

  open(scene: Scene): void {
    this.#scene = scene;
    scene.world.cloud.listeners.add(
      ({ state, pool, owner }) => state === "terminated" && owner === OWNER && this.#react(this.#named(pool)),
    );
    for (const group of this.specs) this.#react(group);
  }

  isServing({ nodeName }: SimInstance): boolean {
    return this.#scene.world.cluster.find("Node", nodeName) !== undefined;
  }

  isOverdue(instance: SimInstance): boolean {
    return !this.isServing(instance);
  }

  isDraining(): boolean {
    return false;
  }

  leaks(): string[] {
    const { world } = this.#scene;
    const marked = world.cluster
      .all("Node")
      .filter(({ metadata }) =>
        Object.keys(metadata.annotations ?? {}).some(
          (key) => key.startsWith("dovetail.sh/") && key !== FENCE_ANNOTATION,
        ),
      );
    return [
      ...this.specs.flatMap((group) =>
        this.#live(group).length === group.desired ? [] : `${group.name} has not reached its size`,
      ),
      ...this.surplus().flatMap((instance) =>
        this.isServing(instance) ? [] : `the instance ${instance.id} has no node`,
      ),
      ...this.#scene.referee
        .ours()
        .flatMap(({ id, providerId }) => (this.#protected.has(providerId) ? `${id} is still protected` : [])),
      ...marked.map(({ metadata }) => `${metadata.name} still has our annotations`),
    ];
  }

  /** At its minimum a group keeps even an instance that has no node. */
  surplus(): SimInstance[] {
    return this.specs.flatMap((group) => {
      const live = this.#live(group).sort((a, b) => Number(this.isServing(b)) - Number(this.isServing(a)));
      // Nor may one go from a group that the controller can't tell from another cluster's, if it says so.
      return this.#isDoubted(group) ? [] : live.slice(group.minSize);
    });
  }

  pools(types: readonly InstanceType[]) {
    return this.specs.map((spec) => {
      const group = this.#toGroup(spec, types);
      const lost = this.#live(spec).filter((instance) => !this.isServing(instance)).length;
      return groupPool({ ...group, maxSize: group.maxSize - lost }, group.template);
    });
  }

  poolOf(node: string): string | undefined {
    return this.#scene.referee.ours().find(({ nodeName }) => nodeName === node)?.pool;
  }

  #isDoubted(group): boolean {
    const isAbout = ({ reason, message }) => reason === "InstancesNotCollected" && message.includes(group.name);
    const hasNode = this.#live(group).some((instance) => this.isServing(instance));
    return !hasNode && this.#scene.world.cluster.all("Event").some(isAbout);
  }

  #named(name: string) {
    return this.specs.find((group) => group.name === name);
  }

  #live({ name }): SimInstance[] {
    return this.#scene.referee.ours().filter(({ pool }) => pool === name);
  }

  #describe(name?: string): Group[] {
    const { world, scenario } = this.#scene;
    const shown = world.clock.now() < this.#emptyUntil ? [] : this.specs;
    return shown
      .filter((group) => group.name === (name ?? group.name))
      .map((group) => this.#toGroup(group, scenario.types));
  }

  #toGroup(
    { name, minSize, maxSize, desired, type, zones, capacityType, taints },
    types: readonly InstanceType[],
  ): Group {
    const { cloud, clock } = this.#scene.world;
    const own = cloud
      .instances()
      .filter(
        (each) =>
          this.#scene.referee.isOurs(each) && each.pool === name && !(clock.now() > each.terminatedAt + TERMINATING_MS),
      );
    const instances = own.map(({ providerId, zone, state }) => ({
      providerId,
      zone,
      terminating: state !== "running",
      protected: this.#protected.has(providerId),
    }));
    const sold = types.find((each) => each.name === type);
    const offerings = sold.offerings.filter((each) => zones.includes(each.zone) && each.capacityType === capacityType);
    const template = { types: [{ ...sold, offerings }] as const, labels: {}, taints };
    return { name, minSize, maxSize, desired, instances, template, scaleDown: {}, evensZones: false, notes: [] };
  }

  #resize(group, desired: number): void {
    if (desired < group.minSize || desired > group.maxSize)
      this.#scene.referee.cry("limit", `${group.name} was set to ${desired}`);
    group.desired = desired;
    this.#react(group);
  }

  #terminate(providerId: string): void {
    const instance = this.#scene.world.cloud.running().find((each) => each.providerId === providerId);
    if (!instance) throw new Error("no such instance");
    const group = this.#named(instance.pool);
    this.#resize(group, group.desired - 1);
    this.#scene.world.cloud.kill(instance.id);
  }

  #protect(providerIds: readonly string[], on: boolean): boolean {
    for (const id of this.#mayProtect ? providerIds : []) this.#protected[on ? "add" : "delete"](id);
    for (const group of this.specs) this.#react(group);
    return this.#mayProtect;
  }

  #react(group): void {
    const { world, roll } = this.#scene;
    world.clock.after(roll.between(0, 3 * SECOND), () => this.#converge(group));
  }

  /** With too many instances it ends the oldest that isn't protected, and the referee sees whether that was busy. */
  #converge(group): void {
    const { cloud, clock } = this.#scene.world;
    const exposed = this.#live(group).filter(({ providerId }) => !this.#protected.has(providerId));
    for (const { id } of exposed.slice(0, Math.max(this.#live(group).length - group.desired, 0))) cloud.kill(id);
    while (this.#live(group).length < group.desired) {
      const countIn = (zone) => this.#live(group).filter((each) => each.zone === zone).length;
      const { name: pool, type: instanceType, capacityType, taints } = group;
      const choices = group.zones
        .toSorted((a, b) => countIn(a) - countIn(b))
        .map((zone) => ({ instanceType, zone, capacityType, pricePerHour: 0 }));
      if (cloud.launch({ token: `order-${++this.#orders}`, owner: OWNER, pool, choices, labels: {}, taints }).instance)
        continue;
      this.#failedAt.set(pool, clock.now());
      if (!this.#retrying.has(pool)) clock.after(RETRY_MS, () => this.#retrying.delete(pool) && this.#converge(group));
      this.#retrying.add(pool);
      return;
    }
  }
}

function generateGroup(roll: Dice, index: number) {
  const zones = roll.pick([[ZONES[0]], [ZONES[1]], ZONES.slice(0, 2)]);
  const minSize = roll.pick([0, 0, 0, 1]);
  return {
    name: `group-${index}`,
    type: roll.pick(["small", "medium", "medium", "large", "gpu"]),
    capacityType: roll.pick(["on-demand", "spot"]),
    taints: roll.maybe(index > 0 ? 0.3 : 0, () => DEDICATED),
    // A pod that needs one zone of several may take a node in each.
    ...{ zones, minSize, desired: minSize, maxSize: zones.length > 1 ? 50 : roll.pick([2, 4, 20]) },
  };
}
