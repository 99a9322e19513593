import { readFileSync } from "node:fs";
import { KubeconfigError } from "./config-error.js";

/** `source` names the setting that led to the file. */
export function readConfigFile(path: string, source: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new KubeconfigError(`${source}: can't read ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}
