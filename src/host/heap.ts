/** V8's heap is tuned for speed wherever the machine has the memory. A controller is held to a container's limit. */
import { getHeapStatistics, setFlagsFromString } from "node:v8";

/** A heap of this size holds a cluster of some thousand pods. */
const LARGE_HEAP_BYTES = 64 * 2 ** 20;
const REVIEW_MS = 1000;

export function keepHeapSmall(): void {
  // Left to itself, V8 lets a heap grow to four times what is live.
  setFlagsFromString("--heap-growing-percent=30");
  limitYoungGeneration();
  setInterval(limitYoungGeneration, REVIEW_MS).unref();
}

/**
 * The space for new objects would grow to 32 MiB, or 128 MiB from Node 24 on, which only a large heap is faster for. Its
 * limit is fixed before a program starts, but its rate of growth is not. Each new thread sets that rate back to 2.
 */
export function limitYoungGeneration(): void {
  const isLarge = getHeapStatistics().used_heap_size > LARGE_HEAP_BYTES;
  setFlagsFromString(`--semi-space-growth-factor=${isLarge ? 2 : 1}`);
}
