import * as z from "zod";
import { detailOf } from "../../attempt.js";
import type { Attempt } from "../../cloud.js";

const detailSchema = z.object({
  /** It rises only once ECS has said that the last round made no instance. */
  round: z.int().nonnegative(),
  /** For the claim: those of the NodeClass as it was then. */
  annotations: z.record(z.string(), z.string()),
});

/** What a claim remembers of its last call. The claim's uid and the round make that call's client token. */
type Progress = z.output<typeof detailSchema>;

export function progressOf(attempt: Attempt): Progress {
  return detailOf(attempt, detailSchema);
}
