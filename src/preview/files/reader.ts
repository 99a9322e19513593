import { InputError } from "../../model/errors.js";
import { MIB } from "../../model/quantity.js";
import { MAX_OBJECT_LENGTH } from "./limits.js";

/** Takes what a reader has parsed. */
export interface Sink {
  /** Some items of a long list, ahead of the rest of their document. `head` is the text that came before them. */
  items(items: readonly unknown[], head: string): void;
  document(document: unknown): void;
}

/** Parses a stream of documents as it arrives. A dump of a cluster is one `List`, too long for a string. */
export interface Reader {
  push(text: string): void;
  end(): void;
  /** Comes last, even after an error. It hands over what it was holding back, so it may throw an earlier fault. */
  close?(): void;
}

export function refuseIfTooLong(pending: number, line: number): void {
  if (pending <= MAX_OBJECT_LENGTH) return;
  throw new InputError(`line ${line}: an object is over the limit of ${MAX_OBJECT_LENGTH / MIB} MiB`);
}
