import type { z } from "zod";
import type { Attempt } from "./cloud.js";

/** For a cloud whose note on an attempt is JSON. It throws for one that has been spoilt, since no launch is then safe. */
export function detailOf<T>({ detail = "" }: Attempt, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(detail));
  } catch {
    throw new Error("the claim's record of its last launch has been changed, so it may have an instance already");
  }
}
