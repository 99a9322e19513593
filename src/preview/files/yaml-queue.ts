/**
 * Parses the pieces of a long file on several threads, and hands over each piece's documents in the file's order. A
 * piece that has a fault, or that depends on another, is parsed in its turn, so nothing depends on the number of threads.
 */
import { BATCH_LENGTH } from "./limits.js";
import { parseAlone, type StandalonePiece, YamlParser } from "./yaml-parser.js";

/** Another thread, which answers in the order that it is asked. Nothing waits for it, so it may be slow or dead. */
export interface YamlHelper {
  ask(text: string): void;
  /** Its next answer, if that has come. Null is for a piece that has to be parsed in its turn. */
  answer(): StandalonePiece | null | undefined;
  dismiss(): void;
}

/** In characters. A thread takes about as long to start as this much takes to parse. */
export const LENGTH_BEFORE_HELP = 2 * BATCH_LENGTH;
/** In characters. It keeps a helper busy while this thread cuts the next batch and reads the pieces that were waiting. */
const BACKLOG_PER_THREAD = 2 * BATCH_LENGTH;

interface Piece {
  readonly text: string;
  readonly firstLine: number;
  take(documents: readonly unknown[]): void;
  /** Undefined while a helper has it. */
  parsed?: StandalonePiece | null;
}

export class YamlQueue {
  readonly #parser = new YamlParser();
  readonly #waiting: Piece[] = [];
  /** The pieces that each has yet to answer for. */
  #helpers?: ReadonlyMap<YamlHelper, Piece[]>;
  #length = 0;

  constructor(private readonly startHelpers: () => readonly YamlHelper[]) {}

  add(text: string, firstLine: number, take: Piece["take"]): void {
    if (this.#length > LENGTH_BEFORE_HELP) this.#helpers ??= new Map(this.startHelpers().map((each) => [each, []]));
    this.#length += text.length;
    const piece: Piece = { text, firstLine, take };
    this.#begin(piece);
    this.#waiting.push(piece);
    this.#handOver(BACKLOG_PER_THREAD * (1 + (this.#helpers?.size ?? 0)));
  }

  /** Hands over all that waits, and ends the helpers. */
  close(): void {
    try {
      this.#handOver(0);
    } finally {
      for (const helper of this.#helpers?.keys() ?? []) helper.dismiss();
    }
  }

  #begin(piece: Piece): void {
    // A file that has used an anchor will probably use more, and each such piece would be parsed twice.
    const standsAlone = !this.#parser.hasAnchors;
    this.#collect();
    const [helper, asked] = [...(this.#helpers ?? [])].find(([, own]) => lengthOf(own) < BACKLOG_PER_THREAD) ?? [];
    if (standsAlone && helper) {
      asked?.push(piece);
      helper.ask(piece.text);
    } else piece.parsed = standsAlone && this.#waiting.length > 0 ? parseAlone(piece.text) : null;
  }

  #collect(): void {
    for (const [helper, asked] of this.#helpers ?? [])
      for (let parsed = helper.answer(); parsed !== undefined; parsed = helper.answer())
        (asked.shift() as Piece).parsed = parsed;
  }

  /** Goes as far as the first piece that a helper still has, or further until fewer than `mostWaiting` characters are left. */
  #handOver(mostWaiting: number): void {
    const waiting = this.#waiting;
    for (let [piece] = waiting; piece; [piece] = waiting) {
      this.#collect();
      const { text, firstLine, take, parsed } = piece;
      if (parsed === undefined && lengthOf(waiting) < mostWaiting) return;
      waiting.shift();
      try {
        take(parsed ? this.#parser.accept(parsed) : this.#parser.parse(text, firstLine));
      } catch (error) {
        waiting.length = 0;
        throw error;
      }
    }
  }
}

function lengthOf(pieces: readonly Piece[]): number {
  return pieces.reduce((length, { text }) => length + text.length, 0);
}
