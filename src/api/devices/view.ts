/**
 * Dynamic resource allocation (DRA), from a cluster's objects to the model: pods get their claims, nodes their devices,
 * and the snapshot its templates. CEL is evaluated here, once for each device and expression, so that no later layer
 * needs it. The controller keeps one view over its caches, and a preview makes one of its input.
 */
import { Derived, DerivedEach } from "../../model/derived.js";
import { type Device, type DeviceTemplate, expectedDevices, NO_DEVICES } from "../../model/device.js";
import { groupBy } from "../../model/group-by.js";
import { memo } from "../../model/memo.js";
import type { Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import type { Pool } from "../../model/pool.js";
import { amountOf } from "../../model/resources.js";
import { type ClaimObjects, ClaimResolver, claimIdOf } from "./claims.js";
import type { ClaimRecord, Declaration, Read, ResourceClaimSpec, readDeviceClass, SliceRecord } from "./records.js";
import { DeviceSelector } from "./selector.js";
import { Sightings } from "./sightings.js";
import { allocationsOf, completePools, type DevicePool, devicesOf, pluginDevices, poolIdOf } from "./slices.js";
import { templatesOf } from "./templates.js";

/** The objects of one kind, by `name` or `namespace/name`. */
export interface Lister<T> {
  /** Rises with every change. */
  readonly revision: number;
  get(key: string): T | undefined;
  values(): Iterable<T>;
}

export interface DeviceObjects {
  readonly deviceClasses: Lister<ReturnType<typeof readDeviceClass>>;
  readonly draConfigs: Lister<Read<Declaration>>;
  readonly resourceSlices: Lister<Read<SliceRecord>>;
  readonly resourceClaims: Lister<Read<ClaimRecord>>;
  readonly claimTemplates: Lister<Read<ResourceClaimSpec>>;
  /** The claims that have devices of a pool, by `poolsOfClaim`. */
  claimsIn(poolId: string): readonly Read<ClaimRecord>[];
  /** The pods that name a claim, by its `namespace/name`. Finished and gated pods are left out. */
  usersOf(claimId: string): readonly Pod[];
}

export function poolsOfClaim({ value }: Read<ClaimRecord>): string[] {
  return [...new Set(value?.status.allocation?.devices.results.map(({ driver, pool }) => poolIdOf(driver, pool)))];
}

export function namedClaimsOf({ shape }: Pod): string[] {
  return (
    shape.resourceClaims?.flatMap(({ resourceClaimName: name }) => (name ? `${shape.namespace}/${name}` : [])) ?? []
  );
}

export class DeviceView {
  private compiled = new Map<string, DeviceSelector>();
  private readonly expressions = new Derived<string>();
  private readonly inUse = new Derived<DeviceSelector[]>();
  private readonly slices = new Derived<Map<string | undefined, Read<SliceRecord>[]>>();
  private readonly resolver = new Derived<ClaimResolver>();
  private readonly published = new DerivedEach<Read<SliceRecord>, DevicePool[]>();
  private readonly converted = new DerivedEach<DevicePool[], Device[]>();
  private readonly pods = new DerivedEach<Pod, Pod>();
  private readonly nodes = new DerivedEach<Node, Node>();
  private readonly sightings = new Sightings();
  private readonly predicted = new Derived<DeviceTemplate[]>();
  private latest?: DeviceTemplate[];

  constructor(private readonly objects: DeviceObjects) {}

  /** The pod with what its claims ask for. */
  pod(pod: Pod): Pod {
    const resolver = this.currentResolver();
    if (!resolver.concerns(pod.shape)) return pod;
    const { resourceClaims, claimTemplates } = this.objects;
    const objects = (pod.shape.resourceClaims ?? []).map((use): ClaimObjects => {
      const id = claimIdOf(pod, use) ?? "";
      const claim = resourceClaims.get(id);
      const users = use.resourceClaimName && !claim?.value?.status.allocation ? this.objects.usersOf(id) : [];
      const holder = (users.find(({ nodeName }) => nodeName) ?? users[0])?.id;
      const template = claimTemplates.get(`${pod.shape.namespace}/${use.resourceClaimTemplateName}`);
      return { use, claim, template, holder, isShared: users.some((user) => user.id !== pod.id) };
    });
    const extended = resourceClaims.get(claimIdOf(pod, { name: "" }) ?? "");
    const inputs = [resolver, extended, ...objects.flatMap(Object.values)];
    return this.pods.get(pod, inputs, () => resolver.resolve(pod, objects, extended));
  }

  /** The node with its devices. One that `isNew` also counts on those that its drivers have yet to publish. */
  node(node: Node, isNew: boolean): Node {
    if (!this.isInUse()) return node;
    const pools = this.poolsOn(node.name);
    if (isNew && pools.length === 0) return node;
    const selectors = this.selectors();
    const own = this.converted.get(pools, [selectors], () => pools.flatMap((pool) => devicesOf(pool, selectors)));
    const claims = this.claimsOn(pools);
    const expected = isNew ? expectedDevices(this.latest, node.labels) : NO_DEVICES;
    const resolver = this.currentResolver();
    return this.nodes.get(node, [own, expected, resolver, ...claims], () => {
      const awaited = expected.filter(({ driver }) => driver !== "" && !pools.some((pool) => pool.driver === driver));
      const plugged = resolver.servedResources.flatMap((it) => pluginDevices(it, amountOf(node.allocatable, it)));
      return {
        ...node,
        devices: awaited.length + plugged.length > 0 ? [...own, ...awaited, ...plugged] : own,
        deviceAllocations: claims.flatMap(({ value }) => (value ? allocationsOf(value) : [])),
      };
    });
  }

  /** Whether `on` can tell. For a node that has published nothing, it can't before the first prediction. */
  knows({ devices }: Node): boolean {
    return devices !== undefined || this.latest !== undefined;
  }

  /** The devices that a node has, or that one with these labels will have by the last prediction. */
  on({ devices, labels }: Pick<Node, "devices" | "labels">): readonly Device[] {
    return devices ?? expectedDevices(this.latest, labels);
  }

  /** The ids of the pods that the scheduler has set the node's devices aside for. For an extended resource, a pod says so only later. */
  reservedOn(nodeName: string): Set<string> {
    return new Set(
      this.claimsOn(this.poolsOn(nodeName)).flatMap(
        ({ metadata, value }) => value?.status.reservedFor?.map(({ name }) => `${metadata.namespace}/${name}`) ?? [],
      ),
    );
  }

  /** The drivers that have published a whole pool for the node. */
  driversOn(nodeName: string): string[] {
    return this.poolsOn(nodeName).map(({ driver }) => driver);
  }

  /** Whether the node has published a device of the DeviceClass that serves this extended resource. */
  serves(nodeName: string, resource: string): boolean {
    const selectors = this.objects.deviceClasses.get(this.currentResolver().classOf(resource) ?? "")?.value?.selectors;
    return this.poolsOn(nodeName).some(({ driver, slices }) =>
      slices
        .flatMap(({ devices }) => devices)
        .some((device) =>
          selectors?.every(({ cel }) => this.selectorOf(cel.expression).verdictOn(driver, device) === true),
        ),
    );
  }

  /** Learns from the nodes, and predicts. A node that `hasSettled` shows by having no slice that its type gets none. */
  templates(
    pools: readonly Pool[],
    nodes: readonly Node[],
    hasSettled: (node: Node) => boolean,
    now = 0,
  ): DeviceTemplate[] | undefined {
    if (!this.isInUse()) return undefined;
    this.sightings.learn(
      nodes.map((node) => ({ node, pools: this.poolsOn(node.name), settled: hasSettled(node) })),
      (labels) => expectedDevices(this.latest, labels).flatMap(({ driver }) => driver || []),
      now,
    );
    const { deviceClasses, draConfigs } = this.objects;
    const sightings = this.sightings.all();
    const selectors = this.selectors();
    const inputs = [deviceClasses.revision, draConfigs.revision, selectors, ...pools, ...sightings];
    this.latest = this.predicted.get(inputs, () => {
      const declarations = this.declarations().flatMap(({ value }) => value ?? []);
      return templatesOf({ pools, sightings, declarations, selectors, served: this.currentResolver().servedResources });
    });
    return this.latest;
  }

  /** What is wrong with the objects that no pod names, and so that no pod's reason would tell of. */
  faults(): string[] {
    return [...this.declarations(), ...this.objects.resourceSlices.values()].flatMap(({ error }) => error ?? []);
  }

  private claimsOn(pools: readonly DevicePool[]): Read<ClaimRecord>[] {
    return [...new Set(pools.flatMap(({ driver, name }) => this.objects.claimsIn(poolIdOf(driver, name))))];
  }

  private isInUse(): boolean {
    return [...this.objects.deviceClasses.values()].length > 0;
  }

  private declarations(): Read<Declaration>[] {
    const { deviceClasses, draConfigs } = this.objects;
    const annotated = [...deviceClasses.values()].flatMap(({ declared }) => declared ?? []);
    return [annotated, [...draConfigs.values()]].flatMap((each) => each.sort(byName));
  }

  private slicesOn(nodeName: string | undefined): Read<SliceRecord>[] {
    const { resourceSlices } = this.objects;
    const byNode = this.slices.get([resourceSlices.revision], () =>
      groupBy(
        [...resourceSlices.values()].filter(({ value }) => value).sort(byName),
        ({ value }) => value?.nodeName || undefined,
      ),
    );
    return byNode.get(nodeName) ?? [];
  }

  private poolsOn(nodeName: string): DevicePool[] {
    const slices = this.slicesOn(nodeName);
    return slices[0]
      ? this.published.get(slices[0], slices, () => completePools(slices.flatMap(({ value }) => value ?? [])))
      : NO_POOLS;
  }

  private currentResolver(): ClaimResolver {
    const { deviceClasses } = this.objects;
    const remote = this.slicesOn(undefined);
    return this.resolver.get([deviceClasses.revision, ...remote], () => {
      const classes = new Map([...deviceClasses.values()].map((read) => [read.metadata.name, read]));
      return new ClaimResolver(classes, remote, (expression) => this.selectorOf(expression));
    });
  }

  private selectorOf(expression: string): DeviceSelector {
    return memo(this.compiled, expression, () => new DeviceSelector(expression));
  }

  /** Those of the classes, the templates and the claims that have no devices yet. The list changes only if they do. */
  private selectors(): DeviceSelector[] {
    const { deviceClasses, claimTemplates, resourceClaims } = this.objects;
    const expressions = this.expressions.get(
      [deviceClasses, claimTemplates, resourceClaims].map(({ revision }) => revision),
      () => {
        const waiting = [...resourceClaims.values()].map(({ value }) =>
          value?.status.allocation ? undefined : value?.spec,
        );
        const requests = [...waiting, ...[...claimTemplates.values()].map(({ value }) => value)]
          .flatMap((spec) => spec?.devices.requests ?? [])
          .flatMap(({ exactly, firstAvailable }) => (exactly ? [exactly] : firstAvailable));
        const all = [...requests, ...[...deviceClasses.values()].map(({ value }) => value)].flatMap(
          (it) => it?.selectors ?? [],
        );
        return JSON.stringify([...new Set(all.map(({ cel }) => cel.expression))].sort());
      },
    );
    return this.inUse.get([expressions], () => {
      const selectors = (JSON.parse(expressions) as string[]).map((expression) => this.selectorOf(expression));
      this.compiled = new Map(selectors.map((selector) => [selector.expression, selector]));
      return selectors;
    });
  }
}

const NO_POOLS: DevicePool[] = [];

function byName(a: Read<unknown>, b: Read<unknown>): number {
  return a.metadata.name < b.metadata.name ? -1 : 1;
}
