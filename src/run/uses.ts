import type { Clock } from "../host/clock.js";
import type { Log } from "../host/log.js";
import type { KubeApi } from "../kube/api.js";
import type { Events } from "../kube/events.js";
import type { Random } from "../model/random.js";
import type { Metrics } from "./metrics/metrics.js";
import type { RunSettings } from "./settings.js";

/** The controller's plumbing. It has no state of the cluster and no reconciler, so naming it makes no import circle. */
interface Plumbing {
  /** This client writes only while the Lease is held, and its writes show in the caches at once. */
  readonly kube: KubeApi;
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Log;
  readonly settings: RunSettings;
  /** Aborts when the term as leader ends. */
  readonly signal: AbortSignal;
  readonly events: Events;
  readonly metrics: Metrics;
}

/** Declares which parts of the plumbing a reconciler needs, as in `Uses<"kube" | "clock">`. */
export type Uses<Name extends keyof Plumbing> = Pick<Plumbing, Name>;
