import { setMaxListeners } from "node:events";

/** A reason for routine aborts. With none, Node makes an error each time, and its stack trace is costly. */
export const CANCELLED = new DOMException("This operation was aborted", "AbortError");

export interface LinkedAbort {
  readonly signal: AbortSignal;
  /** Also lets go of the parent, so call it when the work ends. */
  abort(): void;
}

/** A signal that aborts with its parent, or alone. Node 20's `AbortSignal.any` leaks on a parent that lives long. */
export function linkedAbort(parent: AbortSignal): LinkedAbort {
  const controller = new AbortController();
  function abort(): void {
    parent.removeEventListener("abort", abort);
    controller.abort(CANCELLED);
  }
  onAbort(parent, abort);
  return { signal: controller.signal, abort };
}

export function aborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => onAbort(signal, () => resolve()));
}

function onAbort(signal: AbortSignal, listener: () => void): void {
  // Every cache and queue shares one signal, which Node would report as a leak from the eleventh on.
  setMaxListeners(Number.POSITIVE_INFINITY, signal);
  if (signal.aborted) listener();
  else signal.addEventListener("abort", listener, { once: true });
}
