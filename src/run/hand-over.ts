/** Moves one NodePool between a running Karpenter and a Dovetail that runs beside it. */
import { BESIDE_KARPENTER, HANDED_OVER, handBackPatch, handOverPatch, isMarked } from "../api/pool/hand-over.js";
import { NODE_POOL_KIND } from "../api/schema/kinds.js";
import type { NodePool } from "../api/schema/node-pool.js";
import { hasStatus, type KubeApi, type Patch } from "../kube/api.js";
import { isTrue } from "../kube/conditions.js";
import { SECOND } from "../model/duration.js";
import { InputError } from "../model/errors.js";
import { leftovers } from "./hand-back.js";
import { BESIDE_LEASE, leaders } from "./leases.js";
import type { Uses } from "./uses.js";

type HandOverDeps = Uses<"kube" | "clock">;

const WAIT_MS = 60 * SECOND;
const POLL_MS = SECOND / 2;
/** Both controllers write to the pool's status, and kubelets to its nodes. */
const ATTEMPTS = 10;

export async function getPool(kube: KubeApi, name: string): Promise<NodePool> {
  const pool = await kube.get<NodePool>(NODE_POOL_KIND, { name });
  if (!pool) throw new InputError(`there is no NodePool ${name}`);
  return pool;
}

/** Says how Dovetail leads now, if it does. */
export async function dovetailRole({ kube, clock }: HandOverDeps): Promise<"beside" | "alone" | undefined> {
  const held = (await leaders(kube, clock.now())).filter(({ by }) => by === "Dovetail").map(({ lease }) => lease.name);
  if (held.some((name) => name !== BESIDE_LEASE && name !== "cluster-autoscaler")) return "alone";
  return held.includes(BESIDE_LEASE) ? "beside" : undefined;
}

/** Returns false if Dovetail has not begun to serve the pool within a minute, as when Karpenter is still in a move. */
export async function handOver(deps: HandOverDeps, name: string): Promise<boolean> {
  await edit(deps, name, handOverPatch);
  return untilServed(deps, name, true);
}

/** Dovetail lets go first, and only then is Karpenter let in, so that it finds no node reserved or half moved. */
export async function handPoolBack(deps: HandOverDeps, name: string): Promise<void> {
  const role = await dovetailRole(deps);
  if (role !== "alone") {
    await edit(deps, name, (pool) => (isMarked(pool) ? { metadata: { annotations: { [HANDED_OVER]: "false" } } } : {}));
    if (role === "beside" && !(await untilServed(deps, name, false)))
      throw new InputError(`Dovetail has not let go of NodePool ${name}; see its log, and run this again`);
    await retrying(async () => {
      for (const leftover of await leftovers(deps.kube, name)) await leftover.remove();
    });
  }
  await edit(deps, name, (pool) => (isMarked(pool) ? handBackPatch(pool) : {}));
}

function edit({ kube }: HandOverDeps, name: string, patchOf: (pool: NodePool) => Patch): Promise<unknown> {
  return retrying(async () => kube.patch(NODE_POOL_KIND, { name }, patchOf(await getPool(kube, name))));
}

/** Runs `write` again if an object changed or went while it ran. */
export async function retrying<T>(write: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await write();
    } catch (error) {
      if (!hasStatus(error, 404, 409) || attempt === ATTEMPTS) throw error;
    }
  }
}

async function untilServed({ kube, clock }: HandOverDeps, name: string, wanted: boolean): Promise<boolean> {
  for (const deadline = clock.now() + WAIT_MS; clock.now() < deadline; await clock.sleep(POLL_MS)) {
    if (isTrue((await getPool(kube, name)).status?.conditions, BESIDE_KARPENTER) === wanted) return true;
  }
  return false;
}
