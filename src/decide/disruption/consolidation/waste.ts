/** What can be told of each node without the solver. */

import { lastingRefusal } from "../../../check/filter.js";
import type { Host } from "../../../check/host.js";
import { amountCommitted } from "../../../model/commitment.js";
import { memo } from "../../../model/memo.js";
import type { Node } from "../../../model/node.js";
import { type Pod, type PodShape, reachesBeyondNode } from "../../../model/pod.js";
import { amountOf } from "../../../model/resources.js";
import { type Candidate, candidatesOf, total } from "../candidate.js";
import type { PassState } from "../pass-state.js";
import { UnitPrices } from "./unit-prices.js";

/** The share of its price that a full node's resources should be worth. */
const FAIR_VALUE = 0.85;

interface Room {
  readonly host: Host;
  readonly cpu: number;
  readonly memory: number;
}

export class WasteEstimates {
  private readonly values = new Map<Node, number>();
  private readonly charges = new Map<Node, number>();
  /** Any node may then be replaced by one that is paid for already. */
  private readonly hasUnusedCommitment: boolean;
  private clusterWaste?: number;
  private readonly byWeight = new Map<number, UnitPrices>();
  private readonly hostsByShape = new Map<PodShape, readonly Host[]>();
  private readonly shapes: readonly PodShape[];
  private rooms?: readonly Room[];

  constructor(private readonly pass: PassState) {
    const { pods } = pass.before;
    const { commitments } = pass.settings.plan;
    const unused = commitments.length > 0 ? pass.billing().unusedCommitments() : [];
    this.hasUnusedCommitment = commitments.some((each, at) => (unused[at] ?? 0) > amountCommitted(each) * 1e-6);
    this.shapes = [...new Set(pods.map(({ shape }) => shape))];
  }

  /** Its price, and what is billed beside that. */
  chargesOf({ node }: Candidate): number {
    return memo(this.charges, node, () => this.pass.billing().chargesOf(node));
  }

  /** What the pods would cost on perfectly filled nodes of the best types, and at most the price of their own. */
  valueOf(candidate: Candidate, pods?: readonly Pod[]): number {
    const value = (some: readonly Pod[]): number =>
      Math.min(this.pricesFor(candidate).valueOf(some), this.chargesOf(candidate));
    return pods ? value(pods) : memo(this.values, candidate.node, () => value(candidate.movable));
  }

  /** How much more it costs than its pods are worth: it is poorly filled, or of a dear type. */
  wasteOf(candidate: Candidate): number {
    return this.chargesOf(candidate) - this.valueOf(candidate);
  }

  /** No move saves more than this, unless it fills a node of no pool or a commitment. */
  get wasteOfCluster(): number {
    const { before } = this.pass;
    const hasOthers = this.hasUnusedCommitment || before.nodes.some(({ pool }) => pool === undefined);
    this.clusterWaste ??= hasOthers ? Infinity : total(candidatesOf(before), (each) => this.wasteOf(each));
    return this.clusterWaste;
  }

  /** Whether it would be poor value even if it were full. */
  isOverpriced(candidate: Candidate): boolean {
    const { node, movable } = candidate;
    const full = movable.slice(0, 1).map((pod) => ({ ...pod, shape: { ...pod.shape, requests: node.allocatable } }));
    return this.pricesFor(candidate).valueOf(full) < FAIR_VALUE * this.chargesOf(candidate);
  }

  /** Removing it alone saves no more than this. */
  ceilingOf(candidate: Candidate): number {
    if (this.hasUnusedCommitment) return this.chargesOf(candidate);
    const stuck = candidate.movable.filter((pod) => !this.fitsElsewhere(pod));
    return this.chargesOf(candidate) - this.pricesFor(candidate).floorOf(stuck);
  }

  private pricesFor({ pool: { weight } }: Candidate): UnitPrices {
    const pools = this.pass.before.pools.filter((pool) => pool.weight >= weight);
    return memo(this.byWeight, weight, () => new UnitPrices(pools, this.shapes));
  }

  private fitsElsewhere(pod: Pod): boolean {
    // In a wider domain the pod would be in its own way, as it still stands where it is.
    const antiAffinity = pod.shape.antiAffinity.filter(reachesBeyondNode);
    if (antiAffinity.length > 0) return true;
    return memo(this.hostsByShape, pod.shape, () => this.twoHosts(pod)).some(({ name }) => name !== pod.nodeName);
  }

  /** Two are enough, as a pod stands on only one. */
  private twoHosts(pod: Pod): Host[] {
    const [cpu, memory] = [amountOf(pod.shape.requests, "cpu"), amountOf(pod.shape.requests, "memory")];
    const replica = { ...pod, volumes: [] };
    const found: Host[] = [];
    this.rooms ??= roomsOf(this.pass);
    for (const room of this.rooms) {
      if (room.cpu < cpu || room.memory < memory || lastingRefusal(this.pass.layout(), replica, room.host)) continue;
      if (found.push(room.host) === 2) break;
    }
    return found;
  }
}

function roomsOf(pass: PassState): Room[] {
  const hosts = pass.before.nodes.flatMap(
    ({ name, phase }) => (phase !== "leaving" && pass.layout().hosts.get(name)) || [],
  );
  const free = ({ allocatable, used }: Host, name: string): number =>
    amountOf(allocatable, name) - amountOf(used, name);
  return hosts.map((host) => ({ host, cpu: free(host, "cpu"), memory: free(host, "memory") }));
}
