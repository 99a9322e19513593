import * as z from "zod";
import { detailOf } from "../../attempt.js";
import type { Attempt } from "../../cloud.js";

const detailSchema = z.object({
  /** The claim gets the batch's instance at this place, in order of id. */
  slot: z.int().nonnegative(),
  size: z.int().positive(),
  /** When it was recorded. */
  at: z.number(),
  /** For the claim: those of the NodeClass as it was then. */
  annotations: z.record(z.string(), z.string()),
});

/** A claim's place in one `CreateFleet` call. All the claims of the call have its token. */
export type Ticket = z.output<typeof detailSchema> & { readonly token: string };

export function attemptOf({ token, ...detail }: Ticket): Attempt {
  return { token, detail: JSON.stringify(detail) };
}

export function ticketOf(attempt: Attempt): Ticket {
  return { token: attempt.token, ...detailOf(attempt, detailSchema) };
}
