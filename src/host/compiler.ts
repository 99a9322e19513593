import { setFlagsFromString } from "node:v8";

/** A controller mostly waits, so V8's optimising compiler costs more CPU and memory on its lukewarm code than it saves. */
export function optimiseOnlyHotCode(): void {
  // The only WebAssembly is undici's parser of HTTP headers.
  setFlagsFromString("--liftoff-only");
  // Later releases have a cheaper tier, and no such flag.
  if (process.version.startsWith("v20.")) setFlagsFromString("--interrupt-budget=400000");
}
