/** Drives any provider on a virtual clock. */
import { setImmediate } from "node:timers/promises";
import type { Cloud, Instance, LaunchAttempt, Launched, LaunchRequest, NodeClass } from "../../src/cloud/cloud.js";
import type { CloudConnection, SettingValues } from "../../src/cloud/provider.js";
import type { Clock } from "../../src/host/clock.js";
import { type Log, silentLog } from "../../src/host/log.js";
import { INSTANCE_TYPE, NODE_POOL } from "../../src/model/labels.js";
import type { Purchase } from "../../src/model/plan.js";
import { type Taint, UNREGISTERED_TAINT } from "../../src/model/taint.js";
import type { VirtualClock } from "../../src/sim/clock.js";

export const CLUSTER_UID = "7c1c4c0e-5a3b-4d6e-9f10-2b8a6d4e1c33";

/** To a cluster of Kubernetes 1.34. */
export function connectionTo(
  clock: Clock,
  settings: SettingValues,
  more: Partial<CloudConnection> = {},
): CloudConnection {
  return { settings, clock, log: silentLog, cluster: async () => ({ version: "1.34.1" }), observe() {}, ...more };
}

/** A log that keeps each line as text, at every level. */
export function keptLog(): Log & { lines: string[] } {
  const lines: string[] = [];
  const write = (fields, message) => void lines.push(`${message} ${JSON.stringify(fields)}`);
  return { lines, debug: write, info: write, warn: write, error: write };
}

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
  private readonly attempts = new Map<string, LaunchAttempt>();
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
      clusterUid: CLUSTER_UID,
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

/** Reads `key=value:Effect`, as a kubelet does. */
export function parseTaint(text: string): Taint {
  const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(text);
  return { key, value, effect } as Taint;
}
