/** Halts a pool's rollout when its replacements keep failing to join. The count is kept on the NodePool. */
import { createHash } from "node:crypto";
import * as z from "zod";
import { NODE_POOL_KIND } from "../../api/schema/kinds.js";
import { isTrue } from "../../kube/conditions.js";
import type { Blocker } from "../../model/move.js";
import { readNote } from "../note.js";
import type { Cluster } from "../state/cluster.js";
import type { Uses } from "../uses.js";

interface RolloutDeps extends Uses<"kube" | "clock"> {
  readonly cluster: Cluster;
}

export const FAILURES_ANNOTATION = "dovetail.sh/failed-replacements";
const MAX_FAILURES = 3;

const failuresSchema = z.object({ count: z.int(), at: z.number(), template: z.string() });

export function haltOf(cluster: Cluster, pool: string): Blocker | undefined {
  const count = failuresOf(cluster, pool);
  if (count < MAX_FAILURES) return undefined;
  const message =
    `the rollout in pool ${pool} is halted, as ${count} replacements in a row never joined the cluster; ` +
    `fix the NodePool or its NodeClass, or remove ${FAILURES_ANNOTATION} from the NodePool to try again`;
  return { rule: "halted", message };
}

export async function noteJoinFailure({ cluster, kube, clock }: RolloutDeps, pool: string): Promise<void> {
  const metadata = cluster.nodePools.get(pool)?.stored.metadata;
  if (!metadata) return;
  const failures = { count: failuresOf(cluster, pool) + 1, at: clock.now(), template: fingerprint(cluster, pool) };
  await kube.patch(NODE_POOL_KIND, metadata, {
    metadata: { annotations: { [FAILURES_ANNOTATION]: JSON.stringify(failures) } },
  });
}

/** Failures count only until what the pool launches changes, or a node launched since has joined. */
function failuresOf(cluster: Cluster, pool: string): number {
  const failures = readNote(
    cluster.nodePools.get(pool)?.stored.metadata.annotations?.[FAILURES_ANNOTATION],
    failuresSchema,
  );
  if (!failures || failures.template !== fingerprint(cluster, pool)) return 0;
  const joinedSince = cluster.claims
    .byIndex("pool", pool)
    .some(
      ({ metadata, status }) =>
        Date.parse(metadata.creationTimestamp ?? "") > failures.at && isTrue(status?.conditions, "Initialized"),
    );
  return joinedSince ? 0 : failures.count;
}

/** A NodeClass's status is in it because an alias such as `@latest` can come to mean another image. */
function fingerprint(cluster: Cluster, pool: string): string {
  const template = cluster.nodePools.get(pool)?.stored.spec.template;
  const { spec, status } = cluster.nodeClasses.get(template?.spec.nodeClassRef.name ?? "") ?? {};
  // Clouds list subnets by their free addresses, so the order says nothing.
  const resolved = Object.entries({ ...status, conditions: undefined }).map(([field, value]: [string, unknown]) => [
    field,
    Array.isArray(value) ? value.map((entry) => JSON.stringify(entry)).sort() : value,
  ]);
  return createHash("sha256")
    .update(JSON.stringify([template, spec, resolved]))
    .digest("hex")
    .slice(0, 16);
}
