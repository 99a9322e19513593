/** The cluster's own objects, and what its NodeClasses come to, read once for all the checks. */
import { kindOf } from "../../api/schema/definition.js";
import { NODE_CLAIM_KIND, NODE_POOL_KIND, refersTo } from "../../api/schema/kinds.js";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { NodePool } from "../../api/schema/node-pool.js";
import type { Resolution } from "../../cloud/cloud.js";
import type { Kind } from "../../kube/api.js";
import { listIfInstalled } from "../../kube/list.js";
import { memo } from "../../model/memo.js";
import type { Stored } from "../state/caches.js";
import type { DoctorDeps } from "./check.js";

interface KarpenterObjects {
  readonly nodeClassKind: Kind;
  readonly nodeClasses: readonly Stored[];
  readonly nodePools: readonly NodePool[];
  readonly claims: readonly NodeClaim[];
  /** NodePools of other kinds of NodeClass. */
  readonly foreignPools: readonly NodePool[];
}

const fleets = new WeakMap<DoctorDeps, Promise<KarpenterObjects>>();
const resolutions = new WeakMap<Stored, Promise<Resolution>>();

export function fleetOf(deps: DoctorDeps): Promise<KarpenterObjects> {
  return memo(fleets, deps, async () => {
    const nodeClassKind = kindOf(deps.provider.crd());
    const isOurs = (ref: NodeClaim["spec"]["nodeClassRef"]): boolean => refersTo(ref, nodeClassKind);
    const nodePools = await listIfInstalled<NodePool>(deps.kube, NODE_POOL_KIND);
    const claims = await listIfInstalled<NodeClaim>(deps.kube, NODE_CLAIM_KIND);
    return {
      nodeClassKind,
      nodeClasses: await listIfInstalled<Stored>(deps.kube, nodeClassKind),
      nodePools: nodePools.filter(({ spec }) => isOurs(spec.template.spec.nodeClassRef)),
      foreignPools: nodePools.filter(({ spec }) => !isOurs(spec.template.spec.nodeClassRef)),
      claims: claims.filter(({ spec }) => isOurs(spec.nodeClassRef)),
    };
  });
}

export function resolutionOf(deps: DoctorDeps, nodeClass: Stored): Promise<Resolution> {
  return memo(resolutions, nodeClass, async () => (await deps.connect()).resolve(nodeClass));
}
