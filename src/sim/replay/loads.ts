/** Plays the HorizontalPodAutoscalers of a timeline. Replicas follow from the load alone, so no cluster is needed. */
import { admit, NO_ADMISSION } from "../../api/pod/admission.js";
import { requestsOf } from "../../api/pod/requests.js";
import { AUTOSCALER_KIND, readAutoscaler } from "../../api/workload/autoscaler.js";
import { readWorkload } from "../../api/workload/workload.js";
import { type Autoscaler, nextReplicas, type Sync } from "../../model/autoscaler.js";
import { HOUR, SECOND } from "../../model/duration.js";
import { InputError } from "../../model/errors.js";
import { memo } from "../../model/memo.js";
import { amountOf, type Resources } from "../../model/resources.js";
import { keyOfManifest, type Manifest, podCountOf } from "./manifests.js";

/** kube-controller-manager's defaults. */
const SYNC_MS = 15 * SECOND;
const TOLERANCE = 0.1;
/** The longest stabilisation window that the API server allows. */
const MEMORY_MS = HOUR;

/** A load that moves evenly from one level to another. */
interface Ramp {
  readonly startsAt: number;
  readonly overMs: number;
  readonly from: number;
  readonly to: number;
}

interface Loaded {
  readonly autoscaler: string;
  /** By metric. */
  readonly ramps: Map<string, Ramp>;
  readonly syncs: Sync[];
}

export class WorkloadLoads {
  /** By the workload's key. */
  readonly #loaded = new Map<string, Loaded>();
  readonly #read = new WeakMap<Manifest, Autoscaler>();
  readonly #targets = new WeakMap<Manifest, WeakMap<Manifest, Resources>>();
  #nextSyncAt = 0;

  constructor(
    private readonly present: ReadonlyMap<string, Manifest>,
    private readonly scale: (atMs: number, workload: Manifest, replicas: number) => void,
  ) {}

  /** `loads` are over all the workload's pods. A first ramp starts from the load that its replicas are right for. */
  set(atMs: number, workload: Manifest, loads: Resources, overMs: number): void {
    const key = keyOfManifest(workload);
    const manifest = [...this.present.values()].find(
      (each) => each.kind === AUTOSCALER_KIND && this.#autoscalerOf(each).workload === key,
    );
    if (!manifest) throw new InputError(`no ${AUTOSCALER_KIND} scales ${key} at that time`);
    const { ramps = new Map<string, Ramp>(), syncs = [] } = this.#loaded.get(key) ?? {};
    const targets = this.#targetsOf(manifest, workload);
    for (const [name, to] of Object.entries(loads)) {
      if (!amountOf(targets, name))
        throw new InputError(
          `${keyOfManifest(manifest)} has no target for each pod's ${name}, or the pods request none`,
        );
      const ramp = ramps.get(name);
      const from = ramp ? levelOf(ramp, atMs) : podCountOf(workload) * amountOf(targets, name);
      ramps.set(name, { startsAt: atMs, overMs, from, to });
    }
    this.#loaded.set(key, { autoscaler: keyOfManifest(manifest), ramps, syncs });
  }

  /** Runs every sync before that time. */
  advance(toMs: number): void {
    for (; this.#nextSyncAt < toMs; this.#nextSyncAt += SYNC_MS)
      for (const [key, loaded] of this.#loaded) this.#sync(this.#nextSyncAt, this.present.get(key), loaded);
  }

  #sync(at: number, workload: Manifest | undefined, { autoscaler, ramps, syncs }: Loaded): void {
    const manifest = this.present.get(autoscaler);
    const replicas = workload ? podCountOf(workload) : 0;
    // An autoscaler leaves a workload alone that has been scaled to nothing.
    if (!workload || !manifest || replicas === 0) return;
    const targets = this.#targetsOf(manifest, workload);
    const wanted = [...ramps].map(([name, ramp]) => {
      const needed = amountOf(targets, name) ? levelOf(ramp, at) / amountOf(targets, name) : replicas;
      return Math.abs(needed / replicas - 1) <= TOLERANCE ? replicas : Math.ceil(needed);
    });
    if (syncs.length === 0) syncs.push({ at: at - SYNC_MS, replicas, wanted: replicas });
    if (syncs.push({ at, replicas, wanted: Math.max(...wanted) }) > MEMORY_MS / SYNC_MS) syncs.shift();
    const next = nextReplicas(this.#autoscalerOf(manifest), syncs);
    if (next !== replicas) this.scale(at, workload, next);
  }

  #autoscalerOf(manifest: Manifest): Autoscaler {
    return memo(this.#read, manifest, () => readAutoscaler(manifest));
  }

  /** The load of each metric that one pod is meant to carry. */
  #targetsOf(autoscaler: Manifest, workload: Manifest): Resources {
    const known = memo(this.#targets, autoscaler, () => new WeakMap<Manifest, Resources>());
    return memo(known, workload, () => {
      const spec = admit(readWorkload(workload, workload.kind).template.spec, "", NO_ADMISSION);
      const targets = this.#autoscalerOf(autoscaler).metrics.map(
        ({ name, container, utilization = 0, averageValue }) => {
          const own = [...spec.containers, ...spec.initContainers].find((each) => each.name === container);
          const requests = container ? (own?.resources?.requests ?? {}) : requestsOf(spec);
          return [name, averageValue ?? (amountOf(requests, name) * utilization) / 100];
        },
      );
      return Object.fromEntries(targets);
    });
  }
}

function levelOf({ startsAt, overMs, from, to }: Ramp, at: number): number {
  return at >= startsAt + overMs ? to : from + ((to - from) * (at - startsAt)) / overMs;
}
