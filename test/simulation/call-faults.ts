/** What can go wrong with one call to the API server or the cloud. */
import { ApiError } from "../../src/kube/api.js";
import { SECOND } from "../../src/model/duration.js";
import type { Call, Interceptor } from "../../src/sim/process.js";
import type { World } from "../../src/sim/world.js";
import type { Dice } from "../generate/dice.js";

export interface Stage {
  readonly world: World;
  readonly roll: Dice;
  note(text: string): void;
}

interface CallFault {
  /** For each call that it suits. */
  readonly odds: number;
  suits(call: Call): boolean;
  strike(stage: Stage, call: Call, proceed: () => Promise<unknown>): Promise<unknown>;
}

/** A request may be in flight this long. It is less than the margin that the lease leaves between two leaders. */
export const MAX_FLIGHT_MS = 2 * SECOND;

const READS = new Set(["get", "list", "watch", "describe", "instanceTypes", "interruptions"]);
const isWrite = ({ verb, kind }: Call) => !READS.has(verb) && kind !== "Event" && kind !== "Lease";
/** The few calls that matter most would seldom be hit among the many. */
const isMomentous = (call: Call) => isWrite(call) && (call.target === "cloud" || call.verb !== "patch");
const fail = (message: string) => Promise.reject(new Error(message));

const crash: CallFault["strike"] = async ({ roll }, { process }, proceed) => {
  if (roll.chance(0.6)) await proceed().catch(() => {});
  process.crash();
};

const loseReply: CallFault["strike"] = (_stage, _call, proceed) => proceed().then(() => fail("socket hang up"));

export const CALL_FAULTS: Record<string, CallFault> = {
  crash: { odds: 0.01, suits: isWrite, strike: crash },
  "crash at a launch or deletion": { odds: 0.08, suits: isMomentous, strike: crash },
  "lost reply": { odds: 0.05, suits: (call) => !READS.has(call.verb), strike: loseReply },
  "lost reply to a launch or deletion": { odds: 0.3, suits: isMomentous, strike: loseReply },
  "lost request": { odds: 0.05, suits: () => true, strike: () => fail("connection refused") },
  throttling: {
    odds: 0.15,
    suits: () => true,
    strike: (_stage, { target }) =>
      target === "kube" ? Promise.reject(new ApiError(429, "too many requests")) : fail("throttled"),
  },
  latency: {
    odds: 0.4,
    suits: () => true,
    async strike({ world, roll }, _call, proceed) {
      await world.clock.sleep(roll.between(1, roll.pick([50, 300, MAX_FLIGHT_MS])));
      return proceed().finally(() => world.clock.sleep(roll.between(1, roll.pick([50, 300, MAX_FLIGHT_MS]))));
    },
  },
  conflict: {
    odds: 0.15,
    suits: (call) => call.verb === "patch" && ["Node", "NodeClaim", "NodePool"].includes(call.kind),
    strike({ world: { cluster } }, { kind, name }, proceed) {
      const touched = { metadata: { annotations: { "example.com/touched": String(cluster.version) } } };
      if (cluster.find(kind, name)) cluster.patch(kind, { name }, touched);
      return proceed();
    },
  },
  "partial or empty listing": {
    odds: 0.5,
    suits: ({ target, verb }) => target === "cloud" && verb === "list",
    async strike({ roll }, _call, proceed) {
      const page = (await proceed()) as { instances: unknown[] };
      return roll.chance(0.5)
        ? { instances: [] }
        : { ...page, instances: page.instances.filter(() => roll.chance(0.5)) };
    },
  },
  "pause past the lease": {
    odds: 0.015,
    suits: isWrite,
    strike({ roll }, { process }, proceed) {
      process.pause(roll.between(16, 60) * SECOND);
      return proceed();
    },
  },
};

export function interceptWith(stage: Stage, names: readonly string[]): Interceptor {
  return (call, proceed) => {
    const name = names.find((each) => CALL_FAULTS[each].suits(call) && stage.roll.chance(CALL_FAULTS[each].odds));
    if (!name) return proceed();
    if (name !== "latency")
      stage.note(`${name}: ${call.process.name} ${call.verb} ${call.kind ?? call.target} ${call.name ?? ""}`);
    return CALL_FAULTS[name].strike(stage, call, proceed);
  };
}
