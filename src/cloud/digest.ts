import { createHash } from "node:crypto";

/** 128 bits, in hex, that name a value. */
export function digest(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}
