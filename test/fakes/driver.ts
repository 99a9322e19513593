/** Drives any provider on a virtual clock. */
import { setImmediate } from "node:timers/promises";
import type { Attempt, Cloud, Instance, Launched, LaunchRequest, NodeClass } from "../../src/cloud/cloud.js";
import { INSTANCE_TYPE, NODE_POOL } from "../../src/model/labels.js";
import type { Purchase } from "../../src/model/plan.js";
import { UNREGISTERED_TAINT } from "../../src/model/taint.js";
import type { VirtualClock } from "../../src/sim/clock.js";

/** Each method of the cloud lets virtual time pass until it is done. Calls made together share that time. */
export function letTimePass(cloud: Cloud, clock: VirtualClock): Cloud {
  let busy = 0;
  let ticking = false;
  async function tick() {
    ticking = true;
    // A call may wait for a module to load, which takes the real event loop.
    while (busy > 0) if (!(await clock.until(() => busy === 0, 1000))) await setImmediate();
    ticking = false;
  }
  const timed =
    (method) =>
    (...args) => {
      busy++;
      if (!ticking) void tick();
      return method(...args).finally(() => busy--);
    };
  const entries = Object.entries(cloud).map(([key, value]) => [
    key,
    typeof value === "function" ? timed(value) : value,
  ]);
  return Object.fromEntries(entries);
}

/** Drives a `Cloud` as the controller does. */
export class CloudDriver {
  private readonly attempts = new Map<string, Attempt>();
  private claims = 0;

  constructor(
    public cloud: Cloud,
    private readonly usual: { nodeClass(): NodeClass; choice(): Purchase },
  ) {}

  /** Gives the NodeClass as the API server would hold it afterwards. */
  async resolve(nodeClass = this.usual.nodeClass()) {
    const metadata = { uid: `uid-${nodeClass.metadata.name}`, generation: 1, ...nodeClass.metadata };
    const { status, conditions, annotations } = await this.cloud.resolve({ ...nodeClass, metadata });
    return { ...nodeClass, metadata: { ...metadata, annotations }, status: { ...status, conditions } };
  }

  /** For a new claim, unless `more` names one. */
  launch(nodeClass, choices = [this.usual.choice()], more: Partial<LaunchRequest> = {}) {
    const name = more.claim?.name ?? `general-${++this.claims}`;
    return this.cloud.launch({
      claim: { name, uid: `uid-${name}` },
      pool: "general",
      nodeClass,
      choices,
      labels: { [NODE_POOL]: "general" },
      taints: [UNREGISTERED_TAINT],
      requests: { cpu: 100, pods: 1 },
      attempt: this.attempts.get(name),
      record: async (attempt) => void this.attempts.set(name, attempt),
      ...more,
    });
  }
}

export function claimOf(
  { providerId, imageId, instanceType, labels, annotations = {} }: Instance,
  name = "general-1",
): Launched {
  return { name, providerId, imageId, labels: { ...labels, [INSTANCE_TYPE]: instanceType }, annotations };
}

/** The conditions that are not True, as `type: reason: message`. */
export function complaintsOf({ status }): string[] {
  return status.conditions
    .filter((condition) => condition.status !== "True")
    .map(({ type, reason, message }) => `${type}: ${reason}: ${message}`);
}
