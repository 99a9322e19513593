import * as z from "zod";
import type { Attempt } from "../../cloud.js";

const detailSchema = z.object({
  /** It rises only once ECS has said that the last round made no instance. */
  round: z.int().nonnegative(),
  /** For the claim: those of the NodeClass as it was then. */
  annotations: z.record(z.string(), z.string()),
});

/** What a claim remembers of its last call. The claim's uid and the round make that call's client token. */
export type Progress = z.output<typeof detailSchema>;

export function progressOf({ detail = "" }: Attempt): Progress {
  try {
    return detailSchema.parse(JSON.parse(detail));
  } catch {
    throw new Error("the claim's record of its last launch has been changed, so it may have an instance already");
  }
}
