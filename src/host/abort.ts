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
    controller.abort();
  }
  if (parent.aborted) abort();
  else parent.addEventListener("abort", abort);
  return { signal: controller.signal, abort };
}

export function aborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(), { once: true }));
}
