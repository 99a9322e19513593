/** Keeps a leader that has lost the Lease from acting. `kube/fence.ts` refuses its own new writes to the cluster. */

import { NODE_CLAIM_KIND } from "../api/schema/kinds.js";
import { hasStatus, type Kind } from "../kube/api.js";
import { timestamp } from "../kube/conditions.js";
import { FencedError } from "../kube/fence.js";
import { NODE } from "../kube/kinds.js";
import { SECOND } from "../model/duration.js";
import { messageOf } from "../model/errors.js";
import { isKnown } from "./disruption/step-check.js";
import type { Cluster } from "./state/cluster.js";
import type { Uses } from "./uses.js";

interface FenceObjectsDeps extends Uses<"kube" | "clock" | "log" | "signal"> {
  readonly cluster: Cluster;
}

/** On the Nodes and NodeClaims of pools: when a leader last took over from one that had not stepped down. */
export const FENCE_ANNOTATION = "dovetail.sh/fenced-at";
/** Few, so that launches keep most of the client's rate. */
const CONCURRENCY = 4;
const RETRY_MS = 2 * SECOND;

/** A cloud that takes calls only while `leading` says so. A leader that wakes from a pause would act on old caches. */
export function fenceCloud<Cloud extends object>(cloud: Cloud, leading: () => boolean): Cloud {
  return new Proxy(cloud, {
    get(_cloud, name) {
      const member: unknown = Reflect.get(cloud, name);
      if (typeof member !== "function") return member;
      return (...call: unknown[]) => (leading() ? member.apply(cloud, call) : Promise.reject(new FencedError()));
    },
  });
}

/**
 * Makes the late writes of an earlier leader fail. One that was paused past its Lease may still send a write that had
 * passed its own check. Every write that disrupts a node is conditional on the version of its Node or NodeClaim, so the
 * next leader changes all those versions before it counts the budgets.
 */
export async function fenceObjects(deps: FenceObjectsDeps): Promise<void> {
  const { cluster, kube, clock, log, signal } = deps;
  while (!signal.aborted && !isKnown(cluster)) await clock.sleep(RETRY_MS, signal);
  const patch = { metadata: { annotations: { [FENCE_ANNOTATION]: timestamp(clock.now()) } } };
  async function touch(kind: Kind, name: string): Promise<void> {
    while (!signal.aborted) {
      try {
        return void (await kube.patch(kind, { name }, patch));
      } catch (error) {
        // An object that refuses our writes refuses the earlier leader's too.
        if (hasStatus(error, 400, 403, 404, 422)) return;
        log.debug({ name, error: messageOf(error) }, `could not fence a ${kind.kind}`);
        await clock.sleep(RETRY_MS, signal);
      }
    }
  }
  const queue = cluster.stateNodes().values();
  async function work(): Promise<void> {
    for (const { provider, node, claim } of queue) {
      if (provider && node) await touch(NODE, node.metadata.name);
      if (claim) await touch(NODE_CLAIM_KIND, claim.metadata.name);
    }
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, work));
}
