/** Turns each CapacityBuffer into virtual pods, for provisioning to buy room for and consolidation to leave it. */
import { isDeepStrictEqual } from "node:util";
import type { CapacityBuffer } from "../../api/schema/capacity-buffer.js";
import { CAPACITY_BUFFER_KIND } from "../../api/schema/kinds.js";
import { WatchCache } from "../../kube/cache.js";
import type { WorkQueue } from "../../kube/queue.js";
import { SECOND } from "../../model/duration.js";
import type { Pod } from "../../model/pod.js";
import { type LoopDeps, workOn } from "../loop.js";
import { type ConditionEdit, setConditions } from "../set-conditions.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";
import { type ResolvedBuffer, resolveBuffer } from "./resolve-buffer.js";

interface BuffersDeps extends LoopDeps, Uses<"kube" | "settings"> {
  readonly cluster: Cluster;
}

/** Templates and workloads are not watched. */
const REFRESH_MS = 30 * SECOND;
/** A buffer is often applied just before the template or workload that it names. */
const UNRESOLVED_REFRESH_MS = 5 * SECOND;

export class Buffers {
  /** Rises whenever `pods` would give others. */
  revision = 0;
  private readonly cache: WatchCache<CapacityBuffer>;
  private readonly queue: WorkQueue;
  private readonly virtual = new Map<string, readonly Pod[]>();
  /** By pod id, whether the last pass found it room. */
  private fits = new Map<string, boolean>();

  constructor(
    private readonly deps: BuffersDeps,
    private readonly options = { writesStatus: true },
  ) {
    const { kube: api, clock, log } = deps;
    this.cache = new WatchCache({ api, clock, log }, CAPACITY_BUFFER_KIND, { optional: true });
    this.queue = workOn(deps, "capacitybuffer", (key) => this.reconcile(key));
  }

  async run(): Promise<void> {
    const { cluster, settings, signal } = this.deps;
    if (!settings.featureGates.CapacityBuffer) return;
    cluster.extraPods.add(() => this.pods());
    this.cache.subscribe((key) => this.queue.add(key));
    await Promise.all([this.cache.run(signal), this.queue.run(signal)]);
  }

  /** False until every buffer has been read. Consolidation would take their room for waste. */
  get known(): boolean {
    if (!this.deps.settings.featureGates.CapacityBuffer) return true;
    return this.cache.synced && [...this.cache.keys()].every((key) => this.virtual.has(key));
  }

  pods(): Pod[] {
    return [...this.virtual.values()].flat().map((pod) => this.deps.cluster.devices.pod(pod));
  }

  /** Real pods take a buffer's room with no word to anyone, so each pass says what is left of it. */
  notePlaced(pods: readonly Pod[], placedHeadroom: readonly string[]): void {
    const found = new Set(placedHeadroom);
    const fits = new Map(pods.map(({ id }) => [id, found.has(id)]));
    if (pods.some(({ id }) => !found.has(id))) this.deps.cluster.wantPlan();
    if (isDeepStrictEqual(fits, this.fits)) return;
    this.fits = fits;
    for (const key of this.cache.keys()) this.queue.add(key);
  }

  private async reconcile(key: string): Promise<number | undefined> {
    const buffer = this.cache.get(key);
    const resolved = buffer && !buffer.metadata.deletionTimestamp ? await resolveBuffer(this.deps, buffer) : undefined;
    const pods = resolved?.pods ?? [];
    if (!isDeepStrictEqual(pods, this.virtual.get(key))) {
      this.virtual.set(key, pods);
      this.revision++;
      this.deps.cluster.wantPlan();
    }
    if (!buffer) this.virtual.delete(key);
    if (!buffer || !resolved) return undefined;
    const conditions = [{ type: "ReadyForProvisioning", ...resolved.verdict }, ...this.provisioning(resolved)];
    if (this.options.writesStatus)
      await setConditions(this.deps, CAPACITY_BUFFER_KIND, buffer, conditions, resolved.status);
    return resolved.verdict.status === "True" ? REFRESH_MS : UNRESOLVED_REFRESH_MS;
  }

  private provisioning({ pods, verdict }: ResolvedBuffer): ConditionEdit[] {
    const type = "Provisioning";
    if (verdict.status !== "True")
      return [{ type, status: "False", reason: "NotReadyForProvisioning", message: verdict.message }];
    if (pods.length === 0) return [{ type, status: "False", reason: "BufferEmpty", message: "It asks for no pods" }];
    if (!pods.every(({ id }) => this.fits.has(id))) return [];
    const placedHeadroom = pods.filter(({ id }) => this.fits.get(id)).length;
    const message = `There is room for ${placedHeadroom} of its ${pods.length} pods`;
    return placedHeadroom === pods.length
      ? [{ type, status: "True", reason: "FitsExistingCapacity", message }]
      : [{ type, status: "False", reason: "RequiresNewCapacity", message }];
  }
}
