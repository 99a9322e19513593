import { isDeepStrictEqual } from "node:util";
import type { NodeRecord } from "../../api/node/record.js";
import { priceOf } from "../../cloud/group-pool.js";
import type { Group, GroupCloud } from "../../cloud/groups.js";
import type { Clock } from "../../host/clock.js";
import { Derived, DerivedEach } from "../../model/derived.js";
import { MINUTE } from "../../model/duration.js";
import type { Node } from "../../model/node.js";
import type { PlannedNode } from "../../model/plan.js";
import type { Pool } from "../../model/pool.js";
import type { CapacityProvider, StateNode } from "../capacity-provider.js";
import type { Cluster } from "../state/cluster.js";
import { expectedNode, plainNode, startingNode } from "./describe.js";
import { type GroupSlot, GroupState } from "./group-state.js";
import { removalOf } from "./marks.js";
import { poolOf } from "./pool.js";
import type { GroupSettings } from "./settings.js";

export interface SlotInGroup {
  readonly groupState: GroupState;
  readonly slot: GroupSlot;
}

/** NodePools wait no longer than this for a first listing. */
const FIRST_LISTING_MS = MINUTE;

/**
 * The pools that are Auto Scaling groups, with their instances and placeholders. Call `touch` after changing a
 * `GroupState`.
 */
export abstract class Groups implements CapacityProvider {
  revision = 0;
  readonly groupStates = new Map<string, GroupState>();
  /** When the groups were last listed, or undefined until a listing has succeeded. */
  listedAt?: number;
  /** Why no group is scaled now, either way. */
  halt?: string;
  /** A group's rank, for the priority expander. */
  priorityOf: (group: string) => number | undefined = () => undefined;
  /** The ConfigMap that has the events about groups. */
  status?: { readonly name: string; readonly namespace?: string; readonly uid?: string };
  private readonly startedAt: number;
  private readonly offered = new Derived<Map<string, Pool>>();
  private readonly made = new WeakMap<GroupState, Pool>();
  private readonly stale = new WeakSet<GroupState>();
  private readonly index = new Derived<Map<string, SlotInGroup>>();
  private readonly described = new DerivedEach<GroupSlot, Node>();
  private keysMade = 0;

  constructor(
    readonly cloud: GroupCloud,
    readonly settings: GroupSettings,
    private readonly cluster: Cluster,
    private readonly clock: Clock,
  ) {
    this.startedAt = clock.now();
  }

  get ready(): boolean {
    return this.listedAt !== undefined || this.clock.now() >= this.startedAt + FIRST_LISTING_MS;
  }

  /** Rebuilds the pool of a group whose state has changed, or of every group if none is given. */
  touch(groupState?: GroupState): void {
    this.revision++;
    for (const each of groupState ? [groupState] : this.groupStates.values()) this.stale.add(each);
  }

  add(group: Group): void {
    // Pods keep the tolerations of an earlier leader's keys.
    const newKey = (): string => `upcoming-${this.startedAt.toString(36)}-${++this.keysMade}`;
    const groupState = new GroupState(group, newKey, this.clock.now());
    this.groupStates.set(group.name, groupState);
    this.touch(groupState);
  }

  pools(): Pool[] {
    return [...this.poolsByName().values()];
  }

  poolOf({ name }: GroupState): Pool | undefined {
    return this.poolsByName().get(name);
  }

  /** Finds a slot by its key, its provider id or its Node's name. */
  findSlot(name: string): SlotInGroup | undefined {
    const index = this.index.get([this.revision], () => {
      const all = [...this.groupStates.values()].flatMap((groupState) =>
        groupState.slots.map((slot) => ({ groupState, slot })),
      );
      return new Map(
        all.flatMap((each) =>
          [each.slot.key, each.slot.instance?.providerId ?? each.slot.key].map((key) => [key, each]),
        ),
      );
    });
    return index.get(name) ?? index.get(this.cluster.nodes.get(name)?.providerId ?? "");
  }

  nodeOf({ instance }: GroupSlot): NodeRecord | undefined {
    return instance && this.cluster.nodes.byIndex("providerId", instance.providerId)[0];
  }

  stateNodes(): StateNode[] {
    return [...this.groupStates.values()].flatMap((groupState) =>
      groupState.slots.flatMap((slot) => this.stateNodeOf({ groupState, slot }) ?? []),
    );
  }

  stateNode(name: string): StateNode | undefined {
    const member = this.findSlot(name);
    return member && this.stateNodeOf(member);
  }

  describe({ key, node: record }: StateNode): Node {
    const { settings } = this;
    const { groupState, slot } = this.findSlot(key) ?? {};
    if (!groupState || !slot) throw new Error(`${key} is in no group`);
    const pool = this.poolOf(groupState);
    if (!record && pool)
      return this.described.get(slot, [pool, slot.zone, slot.instance?.providerId], () => expectedNode(slot, pool));
    if (!record) throw new Error(`the group ${groupState.name} has no template`);
    const limits = this.cluster.csiNodes.get(record.metadata.name)?.limits;
    const terminating = slot.instance?.terminating;
    const isNew = slot.state !== "serving";
    return this.described.get(slot, [record, pool, limits, terminating, isNew, slot.kept], () => {
      const plain = plainNode(slot, record, limits, settings);
      // It no longer counts towards its group's size.
      if (terminating) return { ...plain, phase: "leaving", pool: undefined };
      const { template } = groupState.group;
      const node = { ...plain, pool: groupState.name, pricePerHour: template && priceOf(template, plain.labels) };
      if (node.phase === "leaving") return node;
      return isNew && pool ? startingNode(node, expectedNode(slot, pool), settings) : { ...node, kept: slot.kept };
    });
  }

  /** A size whose reply was lost counts as set until a listing shows otherwise, so nothing is left to find out. */
  async settle(): Promise<void> {}

  abstract launch(nodes: readonly PlannedNode[], reason: string): Promise<(string | undefined)[]>;

  abstract remove(stateNode: StateNode, reason: string): Promise<void>;

  private stateNodeOf({ groupState, slot }: SlotInGroup): StateNode | undefined {
    const { key, instance, state } = slot;
    const node = this.nodeOf(slot);
    if (!node)
      return state === "coming" && !instance?.terminating && this.poolOf(groupState)
        ? { name: key, key, provider: this }
        : undefined;
    const note = removalOf(node);
    return {
      name: node.metadata.name,
      key,
      node,
      removed: instance?.terminating || (note && !note.ended),
      evensZones: slot.wantedBy !== undefined,
      provider: this,
    };
  }

  private poolsByName(): Map<string, Pool> {
    return this.offered.get([this.revision], () => {
      const pools = [...this.groupStates.values()].flatMap((groupState) => {
        const last = this.made.get(groupState);
        const pool = this.stale.delete(groupState) || !last ? poolOf(this, groupState) : last;
        if (pool && pool !== last && !isDeepStrictEqual(pool, last)) this.made.set(groupState, pool);
        return this.made.get(groupState) ?? [];
      });
      return new Map(pools.map((pool) => [pool.name, pool]));
    });
  }
}
