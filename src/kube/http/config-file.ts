import { readFileSync } from "node:fs";
import { KubeconfigError } from "./config-error.js";

/** `source` names the setting that led to the file. */
export function readConfigFile(path: string, source: string): string {
  try {
    return decode(readFileSync(path));
  } catch (error) {
    throw new KubeconfigError(`${source}: can't read ${path} (${(error as NodeJS.ErrnoException).code})`);
  }
}

/** PowerShell writes UTF-16, with a byte order mark. */
function decode(bytes: Buffer): string {
  const mark = bytes.toString("hex", 0, 2);
  return new TextDecoder(mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8").decode(bytes);
}
