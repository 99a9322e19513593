import { setFlagsFromString } from "node:v8";

/** In a process that mostly waits, or that soon ends, optimising lukewarm code costs more CPU and memory than it saves. */
export function optimiseOnlyHotCode(): void {
  // The only WebAssembly is undici's parser of HTTP headers.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering");
  // Later releases have a cheaper tier, and no such flag.
  if (process.version.startsWith("v20.")) setFlagsFromString("--interrupt-budget=400000");
}
