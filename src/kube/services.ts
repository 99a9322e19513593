import type { Clock } from "../host/clock.js";
import type { Log } from "../host/log.js";
import type { KubeApi } from "./api.js";

/** The outside world, real or simulated. */
export interface Services {
  readonly api: KubeApi;
  readonly clock: Clock;
  readonly log: Log;
}
