import {
  type Order,
  OWNER,
  PROVIDER_PREFIX,
  type Receipt,
  type SimApi,
  type SimInstance,
} from "../../cloud/sim/api.js";
import { linkedAbort } from "../../host/abort.js";
import type { Clock } from "../../host/clock.js";
import { MINUTE } from "../../model/duration.js";
import type { InstanceType } from "../../model/instance-type.js";
import { NODE_POOL } from "../../model/labels.js";
import type { Purchase } from "../../model/plan.js";
import type { Random } from "../../model/random.js";
import type { Taint } from "../../model/taint.js";
import type { Kubelets } from "../kubelet.js";
import { type Goods, machineOf, type Quirks } from "./machine.js";
import { covers, type OfferingFilter, SimMarket } from "./market.js";

export interface CloudParts {
  readonly clock: Clock;
  readonly random: Random;
  readonly kubelets: Pick<Kubelets, "boot" | "stop">;
  readonly types: readonly InstanceType[];
  /** For the NodeClasses that have other types than those. */
  readonly typesByClass?: ReadonlyMap<string, readonly InstanceType[]>;
  /** From a launch until the Node registers. */
  readonly bootMs: number;
  /** From then until it is Ready. */
  readonly warmUpMs?: number;
  /** Those that an agent on each node of the pool lifts once it is Ready. */
  readonly startupTaints?: (pool: string) => readonly Taint[];
  readonly pageSize?: number;
  /** If it is given, the instances that another cluster launches don't join this one. */
  readonly clusterUid?: string;
}

const NOTICE_MS = 2 * MINUTE;
const LONG_POLL_MS = MINUTE;

/** A cloud in memory, whose instances join a cluster through simulated kubelets. */
export class SimulatedCloud {
  /** Asked once for each instance, as it is launched. */
  quirks: (instance: SimInstance) => Quirks = () => ({});
  /** Each is called when an instance is launched or ends. */
  readonly listeners = new Set<(instance: SimInstance, goods: Goods) => void>();
  readonly #market: SimMarket;
  readonly #instances = new Map<string, { instance: SimInstance; readonly goods: Goods }>();
  /** Each with its place in the order of launch, by which a listing is paged. */
  readonly #running = new Map<string, { readonly instance: SimInstance; readonly place: number }>();
  readonly #idByToken = new Map<string, string>();
  readonly #interruptions = new Set<string>();
  readonly #rations = new Set<{ readonly filter: OfferingFilter; readonly nodes: number }>();
  readonly #polls = new Set<() => void>();
  #imageId = "image-1";

  readonly api: Required<SimApi> = {
    describe: async () => ({ revision: this.#market.revision, imageId: this.#imageId }),
    instanceTypes: async (nodeClass) => this.#market.types(nodeClass),
    launch: async (order) => this.launch(order),
    list: async (from) => this.#page(Number(from ?? 0)),
    get: async (id) => ({ instance: this.#instances.get(id)?.instance }),
    terminate: async (id) => this.kill(id),
    interruptions: (signal) => this.#awaitInterruptions(signal),
    acknowledge: async (id) => void this.#interruptions.delete(id),
  };

  constructor(private readonly parts: CloudParts) {
    this.#market = new SimMarket(parts.clock, parts.types, parts.typesByClass);
  }

  /** Every one that was ever launched. */
  instances(): SimInstance[] {
    return [...this.#instances.values()].map(({ instance }) => instance);
  }

  running(): SimInstance[] {
    return [...this.#running.values()].map(({ instance }) => instance);
  }

  sellOut(filter: OfferingFilter, forMs: number): void {
    this.#market.sellOut(filter, forMs);
  }

  /** Lets only so many instances of these offerings run at once, which no catalog tells. Gives a function that ends that. */
  ration(filter: OfferingFilter, nodes: number): () => void {
    const ration = { filter, nodes };
    this.#rations.add(ration);
    return () => void this.#rations.delete(ration);
  }

  setTypes(types: readonly InstanceType[]): void {
    this.#market.setTypes(types);
  }

  /** Every instance on another image has then drifted. */
  setImage(imageId: string): void {
    this.#imageId = imageId;
  }

  launch(order: Order): Receipt {
    const earlier = this.#instances.get(this.#idByToken.get(order.token) ?? "");
    if (earlier) return { instance: earlier.instance, soldOut: [] };
    const soldOut: Purchase[] = [];
    for (const choice of order.choices) {
      const isSpent = [...this.#rations].some(
        ({ filter, nodes }) =>
          covers(filter, choice) && this.running().filter((it) => covers(filter, it)).length >= nodes,
      );
      const goods = isSpent ? undefined : this.#market.buy(choice, order);
      if (goods) return { instance: this.#start(order, goods), soldOut };
      soldOut.push(choice);
    }
    return { soldOut };
  }

  /** Takes in the instance of a node that runs already. The caller plays its kubelet. */
  adopt(order: Order, goods: Goods, nodeName: string): SimInstance {
    return this.#start(order, goods, nodeName);
  }

  /** Ends an instance with no notice. */
  kill(id: string): void {
    const entry = this.#instances.get(id);
    if (entry?.instance.state !== "running") return;
    entry.instance = { ...entry.instance, state: "terminated", terminatedAt: this.parts.clock.now() };
    this.#running.delete(id);
    this.#market.giveBack(entry.instance.stockId);
    this.parts.kubelets.stop(entry.instance.nodeName);
    for (const listener of this.listeners) listener(entry.instance, entry.goods);
  }

  /** Gives notice now, and ends the instance two minutes later. */
  interrupt(id: string): void {
    this.#interruptions.add(id);
    for (const wake of this.#polls) wake();
    void this.parts.clock.sleep(NOTICE_MS).then(() => this.kill(id));
  }

  /** Another cluster's instance, with a pool of the same name as one of ours. */
  addForeign(pool = "default"): SimInstance | undefined {
    return this.#launchAny("another-cluster", pool);
  }

  /** An instance with our cluster's name that no claim holds. With no UID it is like one of Karpenter's. */
  addOrphan(pool = "default", clusterUid?: string): SimInstance | undefined {
    return this.#launchAny(OWNER, pool, clusterUid);
  }

  #launchAny(owner: string, pool: string, clusterUid?: string): SimInstance | undefined {
    const choices = this.#market
      .types()
      .flatMap(({ name, offerings }) =>
        offerings.map((offering) => ({ ...offering, instanceType: name, pricePerHour: 0 })),
      );
    const labels = { [NODE_POOL]: pool };
    return this.launch({ token: this.#newId(), owner, clusterUid, pool, choices, labels, taints: [] }).instance;
  }

  #start(order: Order, goods: Goods, adoptedNode?: string): SimInstance {
    const { clock, kubelets, bootMs, warmUpMs = 0, startupTaints, clusterUid: ownUid } = this.parts;
    const { zone, capacityType, pricePerHour, stock } = goods.offering;
    const id = this.#newId();
    const instance: SimInstance = {
      id,
      nodeClaim: order.claim,
      nodeName: adoptedNode ?? id,
      instanceType: goods.type.name,
      zone,
      capacityType,
      pricePerHour: pricePerHour ?? 0,
      state: "running",
      providerId: PROVIDER_PREFIX + id,
      token: order.token,
      owner: order.owner,
      clusterUid: order.clusterUid,
      pool: order.pool,
      stockId: stock?.id,
      imageId: this.#imageId,
      launchedAt: clock.now(),
    };
    this.#running.set(id, { instance, place: this.#instances.size });
    this.#instances.set(id, { instance, goods });
    this.#idByToken.set(order.token, id);
    const joins = order.owner === OWNER && (order.clusterUid ?? ownUid) === (ownUid ?? order.clusterUid);
    const quirks = joins ? this.quirks(instance) : { neverJoins: true };
    const boot = { bootMs: order.bootMs ?? bootMs, warmUpMs, startupTaints: startupTaints?.(order.pool) ?? [] };
    if (!quirks.neverJoins && !adoptedNode) kubelets.boot(machineOf(instance, order, goods, boot, quirks));
    for (const listener of this.listeners) listener(instance, goods);
    return instance;
  }

  #newId(): string {
    const digits = (): string =>
      Math.floor(this.parts.random() * 16 ** 6)
        .toString(16)
        .padStart(6, "0");
    return `i-${digits()}${digits()}`;
  }

  /** The cursor counts ended instances too, so that an end between two pages hides no other. */
  #page(from: number): Awaited<ReturnType<SimApi["list"]>> {
    const rest = [...this.#running.values()].filter(({ place }) => place >= from);
    const page = rest.splice(0, this.parts.pageSize ?? 500);
    return { instances: page.map(({ instance }) => instance), next: rest[0] && String(rest[0].place) };
  }

  async #awaitInterruptions(signal: AbortSignal): Promise<string[]> {
    if (this.#interruptions.size === 0) {
      const poll = linkedAbort(signal);
      this.#polls.add(poll.abort);
      await this.parts.clock.sleep(LONG_POLL_MS, poll.signal);
      this.#polls.delete(poll.abort);
      poll.abort();
    }
    return [...this.#interruptions];
  }
}
