import { createHash } from "node:crypto";

const MAX_LENGTH = 34;
const HASH_LENGTH = 8;

/**
 * The name of a claim's machine. `slot` rises past each name that is held by a failed machine or by another claim, so
 * that the next offering need not wait for a deletion.
 */
export function machineName(claim: string, slot: number): string {
  if (slot === 0 && claim.length <= MAX_LENGTH && !claim.includes(".")) return claim;
  const hash = createHash("sha256").update(`${claim}/${slot}`).digest("hex").slice(0, HASH_LENGTH);
  return `${claim.replaceAll(".", "-").slice(0, MAX_LENGTH - HASH_LENGTH - 1)}-${hash}`;
}
