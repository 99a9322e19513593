import { decideDisruption } from "../../decide/disruption/pass.js";
import { provision, recheck } from "../../decide/provision.js";

/**
 * The decisions that are too slow for the main thread. Each is a pure function of a solver, an input and the hooks
 * that say when time is up. Its input and output must survive a structured clone.
 */
export const JOBS = {
  provision,
  recheck,
  disrupt: decideDisruption,
};
