/** The annotations that Dovetail writes on a NodeClaim, so that another leader can carry on with it. */
import * as z from "zod";
import type { NodeClaim } from "../../api/schema/node-claim.js";
import type { LaunchAttempt } from "../../cloud/cloud.js";
import type { Purchase } from "../../model/plan.js";
import { readNote } from "../note.js";

export const PLAN_ANNOTATION = "dovetail.sh/plan";
/** The DRA drivers that must publish before the node is initialised, with commas. The name is Karpenter's. */
export const DRIVERS_ANNOTATION = "karpenter.sh/requested-dra-drivers";
export const ATTEMPT_ANNOTATION = "dovetail.sh/launch-attempt";

/** What a plan wanted of a NodeClaim. The annotation is removed once the node is initialised. */
export interface ClaimPlan {
  /** The planned offering, then its alternatives. */
  readonly choices: readonly Purchase[];
  /** The ids of the pods that were planned onto the node. */
  readonly pods: readonly string[];
}

const claimPlanSchema = z.object({
  choices: z
    .array(
      z.object({
        instanceType: z.string(),
        zone: z.string(),
        capacityType: z.enum(["on-demand", "spot", "reserved"]),
        pricePerHour: z.number(),
        stockId: z.string().optional(),
      }),
    )
    .min(1),
  pods: z.array(z.string()),
});

const attemptSchema = z.object({ token: z.string(), detail: z.string().optional() });

export function claimPlanOf(claim: NodeClaim): ClaimPlan | undefined {
  return readNote(claim.metadata.annotations?.[PLAN_ANNOTATION], claimPlanSchema);
}

export function attemptOf(claim: NodeClaim): LaunchAttempt | undefined {
  return readNote(claim.metadata.annotations?.[ATTEMPT_ANNOTATION], attemptSchema);
}
