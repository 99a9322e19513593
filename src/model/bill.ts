/** The bill and the cost of a cluster's nodes, and what a plan or a move does to them. `objective.ts` has the terms. */
import { amountCommitted, applyCommitments, type Coverage } from "./commitment.js";
import type { InstanceType, Offering } from "./instance-type.js";
import { CAPACITY_TYPE, INSTANCE_TYPE, OS, ZONE } from "./labels.js";
import { memo } from "./memo.js";
import type { Node } from "./node.js";
import { type Costed, type CostSettings, costOf, creditsOf } from "./objective.js";
import type { Placement, PlannedNode } from "./plan.js";
import { daemonSetsOn, type Pod } from "./pod.js";
import { pendingPods, podsOn } from "./pods-by-node.js";
import { amountOf } from "./resources.js";
import type { Snapshot } from "./snapshot.js";

/** For an hour. */
export interface Bill {
  /** At list prices. */
  readonly instances: number;
  readonly cpuCredits: number;
  readonly disks: number;
  readonly addresses: number;
  readonly licences: number;
  /** The part of `instances` that commitments have paid for. */
  readonly covered: number;
  /** All but what is `covered`. The commitments' own fees are not in it, as no plan changes them. */
  readonly total: number;
}

/** What a plan or a move does. */
export interface FleetChange {
  readonly removed?: readonly Node[];
  readonly nodes?: readonly PlannedNode[];
  readonly existingNodes?: readonly Placement[];
}

type AnyNode = Pick<Node, "name" | "labels" | "pool" | "pricePerHour">;

interface BillItem extends Costed {
  readonly node: AnyNode;
  readonly capacityType: string;
}

const typesByName = new WeakMap<readonly InstanceType[], Map<string, InstanceType>>();

/** Build one for each snapshot, and ask it many times. It counts the priced nodes of pools. */
export class Billing {
  private readonly types: ReadonlyMap<string, readonly InstanceType[]>;
  private readonly items = new Map<AnyNode, BillItem>();
  private byName?: ReadonlyMap<string, Node>;

  constructor(
    private readonly snapshot: Snapshot,
    private readonly settings: CostSettings,
  ) {
    this.types = new Map(snapshot.pools.map(({ name, instanceTypes }) => [name, instanceTypes]));
  }

  /** The node's own bill, as if there were no commitments. */
  chargesOf(node: Node): number {
    const { total, covered } = this.billOf([this.running(node)]);
    return total + covered;
  }

  /** Of the whole cluster. */
  bill(): Bill {
    return this.billOf(this.priced().map((node) => this.running(node)));
  }

  /** What the change adds to each term of the bill. A saving is negative. */
  billOfChange(change: FleetChange): Bill {
    const { before, after } = this.sidesOf(change);
    // What a commitment covers depends on all the other nodes.
    const touched = new Set(before.map(({ node }) => node.name));
    const others = (this.settings.commitments.length > 0 ? this.staying() : []).filter(
      ({ node }) => !touched.has(node.name),
    );
    const [from, to] = [this.billOf([...others, ...before]), this.billOf([...others, ...after])];
    const terms = Object.keys(from) as (keyof Bill)[];
    return { ...to, ...Object.fromEntries(terms.map((term) => [term, to[term] - from[term]])) };
  }

  /** What the change adds to the nodes' cost, as if there were no commitments. */
  costOfChange(change: FleetChange): number {
    const { before, after } = this.sidesOf(change);
    const total = (items: readonly BillItem[]): number =>
      items.reduce((sum, item) => sum + costOf(item, this.settings), 0);
    return total(after) - total(before);
  }

  /** What the nodes that are not leaving leave of each commitment. */
  unusedCommitments(): readonly number[] {
    return this.coverageOf(this.staying()).unused;
  }

  /** The share of each commitment that is in use, from 0 to 1. */
  commitmentUse(): number[] {
    const { unused } = this.coverageOf(this.priced().map((node) => this.running(node)));
    return this.settings.commitments.map((each, at) => 1 - (unused[at] ?? 0) / amountCommitted(each));
  }

  /** Whether it is a spot node with the on-demand price, which stands in where a catalog has no other. */
  isEstimate(node: AnyNode): boolean {
    const { type, offering } = this.soldAs(node);
    const isStandIn = ({ capacityType, pricePerHour }: Offering): boolean =>
      capacityType === "on-demand" && pricePerHour === node.pricePerHour;
    return offering?.capacityType === "spot" && (type?.offerings.some(isStandIn) ?? false);
  }

  private priced(): Node[] {
    return this.snapshot.nodes.filter(({ pool, pricePerHour }) => pool !== undefined && pricePerHour !== undefined);
  }

  private staying(): BillItem[] {
    return this.priced().flatMap((node) => (node.phase === "leaving" ? [] : this.running(node)));
  }

  /** The nodes that the change bears on. A running node that gains pods is among them only if it is burstable. */
  private sidesOf({ removed = [], nodes = [], existingNodes = [] }: FleetChange): {
    before: BillItem[];
    after: BillItem[];
  } {
    const before = removed.map((node) => this.running(node));
    let placed: ReadonlyMap<string, Pod> | undefined;
    const cpuOfPlaced = (ids: readonly string[]): number => {
      placed ??= this.podsToPlace(removed);
      return cpuOf(ids.flatMap((id) => placed?.get(id) ?? []));
    };
    const after = nodes.map((node) => this.itemOf(node, () => this.daemonCpuOn(node) + cpuOfPlaced(node.pods)));
    for (const { name, pods } of existingNodes) {
      this.byName ??= new Map(this.priced().map((node) => [node.name, node]));
      const node = this.byName.get(name);
      const item = node && this.running(node);
      if (!item?.type?.burst) continue;
      before.push(item);
      after.push({ ...item, requestedCpu: item.requestedCpu + cpuOfPlaced(pods) });
    }
    return { before, after };
  }

  private billOf(items: readonly BillItem[]): Bill {
    const sum = (term: (item: BillItem) => number | undefined): number =>
      items.reduce((total, item) => total + (term(item) ?? 0), 0);
    const charges = {
      instances: sum(({ pricePerHour }) => pricePerHour),
      cpuCredits: sum(({ type, requestedCpu }) =>
        type?.burst && !type.burst.throttled ? creditsOf(type.burst, requestedCpu) : 0,
      ),
      disks: sum(({ type }) => type?.extras?.disks),
      addresses: sum(({ type }) => type?.extras?.address),
      licences: sum(({ type }) => type?.extras?.licence),
    };
    const covered = this.coverageOf(items).coveredPerHour;
    return { ...charges, covered, total: Object.values(charges).reduce((a, b) => a + b) - covered };
  }

  private coverageOf(items: readonly BillItem[]): Coverage {
    const { commitments } = this.settings;
    const usages = (commitments.length > 0 ? items : [])
      .filter(({ capacityType }) => capacityType === "on-demand")
      .map(({ node: { labels }, pricePerHour }) => ({
        ...{ instanceType: labels[INSTANCE_TYPE] ?? "", zone: labels[ZONE], os: labels[OS] },
        pricePerHour,
      }));
    return applyCommitments(commitments, usages);
  }

  private running(node: Node): BillItem {
    return memo(this.items, node, () => this.itemOf(node, () => cpuOf(podsOn(this.snapshot, node.name))));
  }

  /** Only a burstable node's requests matter, so they are summed for no other. */
  private itemOf(node: AnyNode, requestedCpu: () => number): BillItem {
    const { type, offering } = this.soldAs(node);
    return {
      node,
      type,
      pricePerHour: node.pricePerHour ?? 0,
      requestedCpu: type?.burst ? requestedCpu() : 0,
      interruptions: offering?.interruptions,
      capacityType: node.labels[CAPACITY_TYPE] ?? offering?.capacityType ?? "on-demand",
    };
  }

  /** A group's node has no label for its capacity type, so its price tells. */
  private soldAs({ pool = "", labels, pricePerHour }: AnyNode): { type?: InstanceType; offering?: Offering } {
    const listed = pricePerHour === undefined ? undefined : this.types.get(pool);
    const byName = listed && memo(typesByName, listed, () => new Map(listed.map((each) => [each.name, each])));
    const type = byName?.get(labels[INSTANCE_TYPE] ?? "");
    const offering = type?.offerings.find(
      (each) =>
        each.zone === labels[ZONE] &&
        (labels[CAPACITY_TYPE] ? each.capacityType === labels[CAPACITY_TYPE] : each.pricePerHour === pricePerHour),
    );
    return { type, offering };
  }

  private daemonCpuOn({ labels, taints }: PlannedNode): number {
    return cpuOf(daemonSetsOn(this.snapshot.daemonSets, labels, taints));
  }

  /** By id. */
  private podsToPlace(removed: readonly Node[]): Map<string, Pod> {
    const pods = pendingPods(this.snapshot).concat(...removed.map(({ name }) => podsOn(this.snapshot, name)));
    return new Map(pods.map((pod) => [pod.id, pod]));
  }
}

function cpuOf(pods: readonly Pick<Pod, "shape">[]): number {
  return pods.reduce((total, { shape }) => total + amountOf(shape.requests, "cpu"), 0);
}
