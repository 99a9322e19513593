import { readFileSync } from "node:fs";
import { decodeBuffer } from "encoding-sniffer";
import { KubeconfigError } from "./config-error.js";

/** `source` names the setting that led to the file. */
export function readConfigFile(path: string, source: string): string {
  try {
    return decodeBuffer(readFileSync(path), { transportLayerEncodingLabel: "utf-8" });
  } catch (error) {
    throw new KubeconfigError(`${source}: can't read ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}
