/** Reads a Timeline into the steps and incidents that a replay plays. */
import * as z from "zod";
import { type RawObject, unwrap } from "../../api/list.js";
import { namespaceOf } from "../../api/object.js";
import { filledText, timestamp } from "../../api/schema/fields.js";
import { parseObject } from "../../api/schema/parse.js";
import { parseMetric } from "../../api/workload/autoscaler.js";
import { formatDuration, HOUR, MINUTE, parseDuration } from "../../model/duration.js";
import { InputError, naming } from "../../model/errors.js";
import type { Workload } from "../objects.js";
import { RUN_FOR_ANNOTATION } from "../pod-runner.js";
import { Mounts, type ReplayDemand } from "./demand.js";
import { WorkloadLoads } from "./loads.js";
import {
  keyOfManifest,
  type Manifest,
  podCountOf,
  REPLAYED_KINDS,
  resized,
  SCALABLE_KINDS,
  templateOf,
  toManifest,
  withRevision,
  withSpec,
} from "./manifests.js";

export const TIMELINE_KIND = "Timeline";

export const MAX_DURATION_MS = 31 * 24 * HOUR;
const MAX_PODS = 20_000;
const ROLLED_KINDS = ["Deployment", "StatefulSet"];
const ACTIONS = ["scale", "apply", "delete", "rollout", "load", "reclaim", "soldOut", "outage"] as const;
const NOT_A_DURATION = "must be a duration, such as 7h30m";

/** YAML reads a bare 0 as a number. */
const duration = z
  .union([z.literal(0), z.string()], NOT_A_DURATION)
  .refine((value) => parseDuration(String(value)) !== undefined, NOT_A_DURATION)
  .transform((value) => parseDuration(String(value)) ?? 0);

const reclaim = z.strictObject({
  instanceType: filledText.optional(),
  zone: filledText.optional(),
  percent: z.number().positive().max(100).default(100),
});

const soldOut = z.strictObject({
  instanceType: filledText.optional(),
  zone: filledText.optional(),
  capacityType: z.enum(["on-demand", "spot", "reserved"]).optional(),
  for: duration.optional(),
});

const outage = z.strictObject({ zone: filledText, for: duration.optional() });

const entry = z.strictObject({
  at: duration,
  scale: filledText.optional(),
  replicas: z.int().min(0).optional(),
  delete: filledText.optional(),
  rollout: filledText.optional(),
  load: filledText.optional(),
  to: z.record(filledText, z.union([z.string(), z.number()])).optional(),
  over: duration.optional(),
  namespace: filledText.optional(),
  apply: z.looseObject({}).optional(),
  reclaim: reclaim.optional(),
  soldOut: soldOut.optional(),
  outage: outage.optional(),
});
type Entry = z.output<typeof entry>;

/** An entry as a file has it. */
export type EntryInput = z.input<typeof entry>;

/** What befalls the cloud. It has one of the three. */
export type Incident = Pick<Entry, "reclaim" | "soldOut" | "outage"> & {
  readonly atMs: number;
  readonly place: string;
};

const timeline = z.object({
  metadata: z.object({ name: filledText }),
  spec: z.strictObject({
    start: timestamp.optional(),
    duration: duration.refine((ms) => ms >= MINUTE && ms <= MAX_DURATION_MS, "must be from 1m to 744h (31 days)"),
    growth: z.number().positive().default(1),
    entries: z.array(entry).default([]),
  }),
});

/** An object to apply, or to delete. */
export interface TimelineStep {
  readonly atMs: number;
  readonly manifest: Manifest;
  readonly deletes?: boolean;
}

export interface Timeline {
  readonly name: string;
  readonly startsAt?: number;
  readonly durationMs: number;
  /** The objects that are there at the start. */
  readonly manifests: readonly Manifest[];
  /** In order of time. */
  readonly steps: readonly TimelineStep[];
  readonly incidents: readonly Incident[];
}

/**
 * It tries each entry on what the earlier ones leave, and throws an `InputError` that names a bad one. `growth`
 * replaces the Timeline's own.
 */
export function readTimeline(
  raw: RawObject,
  demand: Pick<ReplayDemand, "manifests" | "revised">,
  growth?: number,
): Timeline {
  const { metadata, spec } = parseObject(timeline, raw, TIMELINE_KIND);
  const script = new TimelineBuilder(growth ?? spec.growth);
  for (const manifest of demand.manifests) script.apply(0, manifest);
  const manifests = script.steps.splice(0).map(({ manifest }) => manifest);
  for (const manifest of demand.revised) script.apply(0, manifest);
  const incidents: Incident[] = [];
  for (const [index, each] of [...spec.entries.entries()].sort(([, a], [, b]) => a.at - b.at)) {
    const place = `${TIMELINE_KIND} ${metadata.name}: spec.entries[${index}] (at ${formatDuration(each.at)})`;
    naming(place, () => {
      if (each.at >= spec.duration)
        throw new InputError(`at: must be before the end, ${formatDuration(spec.duration)}`);
      script.play(each);
    });
    const { at: atMs, reclaim, soldOut, outage } = each;
    if (reclaim || soldOut || outage) incidents.push({ atMs, place, reclaim, soldOut, outage });
  }
  script.loads.advance(spec.duration);
  const startsAt = spec.start ? Date.parse(spec.start) : undefined;
  return { name: metadata.name, startsAt, durationMs: spec.duration, manifests, steps: script.steps, incidents };
}

/** The steps so far, and the objects that they leave. */
class TimelineBuilder {
  readonly steps: TimelineStep[] = [];
  readonly #present = new Map<string, Manifest>();
  readonly #mounts = new Mounts(this.#present);
  readonly loads = new WorkloadLoads(this.#present, (atMs, workload, replicas) =>
    this.#take({ atMs, manifest: resized(workload, replicas) }),
  );
  #pods = 0;
  /** The part of a pod that rounding has added to the Jobs so far. Most Jobs have one pod, and would never grow without it. */
  #jobSurplus = 0;

  constructor(private readonly growth: number) {}

  play(entry: Entry): void {
    const { at: atMs, scale, replicas, apply, rollout, load, to, over, namespace } = entry;
    if (ACTIONS.filter((action) => entry[action] !== undefined).length !== 1)
      throw new InputError(`must have exactly one of ${ACTIONS.join(", ")}`);
    if ((scale === undefined) !== (replicas === undefined)) throw new InputError("scale and replicas go together");
    if ((load === undefined) !== (to === undefined) || (over !== undefined && !load))
      throw new InputError("load and to go together, and only they take over");
    if (apply && namespace) throw new InputError("namespace: belongs in the metadata of the object that is applied");
    this.loads.advance(atMs);
    const named = (action: (typeof ACTIONS)[number], kinds: readonly string[]): Manifest =>
      naming(action, () => find(String(entry[action]), namespace, this.#present, kinds));
    if (apply) for (const each of naming("apply", () => applied(apply))) this.apply(atMs, this.#mounts.mountable(each));
    if (entry.delete) this.#take({ atMs, manifest: named("delete", REPLAYED_KINDS), deletes: true });
    if (scale) this.apply(atMs, resized(named("scale", SCALABLE_KINDS), replicas ?? 0));
    if (rollout) this.#take({ atMs, manifest: withRevision(named("rollout", ROLLED_KINDS), `at ${atMs}`) });
    if (load) {
      const workload = named("load", SCALABLE_KINDS);
      naming("load", () => this.loads.set(atMs, workload, this.#amountsOf(to ?? {}), over ?? 0));
    }
  }

  apply(atMs: number, manifest: Manifest): void {
    this.#take({ atMs, manifest: this.#grown(manifest) });
  }

  #grown(manifest: Manifest): Manifest {
    const pods = podCountOf(manifest);
    if (this.growth === 1 || pods === 0 || manifest.kind === "Pod") return manifest;
    if (manifest.kind !== "Job") return resized(manifest, Math.max(Math.round(pods * this.growth), 1));
    const exact = pods * this.growth - this.#jobSurplus;
    const grown = Math.max(Math.round(exact), 0);
    this.#jobSurplus = grown - exact;
    const { completions } = manifest.spec as Workload["spec"];
    return withSpec(manifest, {
      parallelism: grown,
      completions: completions && Math.round((completions * grown) / pods),
    });
  }

  #amountsOf(quantities: NonNullable<Entry["to"]>): Record<string, number> {
    const amounts = Object.entries(quantities).map(([name, quantity]) => {
      const amount = parseMetric(name, quantity) ?? -1;
      if (amount < 0) throw new InputError(`to.${name}: must be a quantity that is not negative`);
      return [name, amount * this.growth];
    });
    return Object.fromEntries(amounts);
  }

  #take(step: TimelineStep): void {
    const { manifest, deletes } = step;
    const key = keyOfManifest(manifest);
    const replaced = this.#present.get(key);
    const pods = this.#pods + (deletes ? 0 : podCountOf(manifest)) - (replaced ? lastingPodsOf(replaced) : 0);
    if (pods > MAX_PODS) throw new InputError(`${key} brings the pods to ${pods}, over the limit of ${MAX_PODS}`);
    this.#pods = deletes ? pods : pods - podCountOf(manifest) + lastingPodsOf(manifest);
    if (deletes) this.#present.delete(key);
    else this.#present.set(key, manifest);
    this.steps.push(step);
  }
}

/** Pods that finish by themselves count against the limit only as they are made. */
function lastingPodsOf(manifest: Manifest): number {
  return templateOf(manifest)?.metadata?.annotations?.[RUN_FOR_ANNOTATION] ? 0 : podCountOf(manifest);
}

function applied(document: object): Manifest[] {
  const manifests: Manifest[] = [];
  unwrap(
    document,
    (raw) => {
      const manifest = toManifest(raw);
      if (!manifest) throw new InputError(`kind: is ${raw.kind}, but must be one of ${REPLAYED_KINDS.join(", ")}`);
      manifests.push(manifest);
    },
    "the object",
  );
  return manifests;
}

/** `reference` is a name, or `kind/name` in any case, as for kubectl. */
function find(
  reference: string,
  namespace: string | undefined,
  present: ReadonlyMap<string, Manifest>,
  kinds: readonly string[],
): Manifest {
  const [name, kind] = reference.split(/\/(.*)/, 2).reverse();
  const allowed = kinds.filter(
    (each) => kind === undefined || [each, `${each}s`].some((form) => form.toLowerCase() === kind.toLowerCase()),
  );
  if (allowed.length === 0) throw new InputError(`"${kind}" is not one of the kinds ${kinds.join(", ")}`);
  const exact = kind && namespace && present.get(`${allowed[0]} ${namespace}/${name}`);
  if (exact) return exact;
  const [found, ...others] = [...present.values()].filter(
    (each) =>
      allowed.includes(each.kind) &&
      each.metadata.name === name &&
      (!namespace || namespaceOf(each.metadata) === namespace),
  );
  if (!found) throw new InputError(`there is no ${reference}${namespace ? ` in ${namespace}` : ""} at that time`);
  if (others.length > 0)
    throw new InputError(
      `${reference} could be ${[found, ...others].map(keyOfManifest).join(" or ")}; give its kind and namespace`,
    );
  return found;
}
