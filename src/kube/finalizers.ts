import type { Patch } from "./api.js";

interface Finalized {
  readonly finalizers?: readonly string[];
  readonly resourceVersion?: string;
}

export function hasFinalizer(metadata: Finalized, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

/** The patch that adds it, or undefined if it is there. */
export function addFinalizer(metadata: Finalized, finalizer: string): Patch | undefined {
  return hasFinalizer(metadata, finalizer) ? undefined : patchTo(metadata, [...(metadata.finalizers ?? []), finalizer]);
}

/** The patch that removes it, or undefined if it is not there. */
export function removeFinalizer(metadata: Finalized, finalizer: string): Patch | undefined {
  const others = metadata.finalizers?.filter((name) => name !== finalizer) ?? [];
  return hasFinalizer(metadata, finalizer) ? patchTo(metadata, others) : undefined;
}

/** A merge patch replaces the whole list, so without the version it could undo another controller's change. */
function patchTo({ resourceVersion }: Finalized, finalizers: readonly string[]): Patch {
  return { metadata: { resourceVersion, finalizers } };
}
