import type * as z from "zod";

/** Reads an annotation that holds JSON. One that somebody has spoilt counts as absent. */
export function readNote<T>(text: string | undefined, schema: z.ZodType<T>): T | undefined {
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
