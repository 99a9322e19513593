import type { VirtualClock } from "../clock.js";

/** How long a controller of the control plane takes to act on a change. */
const REACTION_MS = 20;

/** Gives a function that notes a key. Keys are worked on together a moment later, each once, so rest costs nothing. */
export function backlog<K>(clock: VirtualClock, work: (key: K) => void): (key: K) => void {
  let keys = new Set<K>();
  const drain = (): void => {
    const due = keys;
    keys = new Set();
    for (const key of due) work(key);
  };
  return (key) => {
    if (keys.size === 0) clock.after(REACTION_MS, drain);
    keys.add(key);
  };
}
