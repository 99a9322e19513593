import { InputError, messageOf, naming } from "../../model/errors.js";
import { MAX_DEPTH } from "./limits.js";
import { type Reader, refuseIfTooLong, type Sink } from "./reader.js";
import { RepeatedKeyError, repeatedJsonKey } from "./repeated-keys.js";
import { countLines, readText, sourceOf } from "./text.js";

/** All that comes before the next bracket, or before a string whose end is yet to come. */
const TO_BRACKET = /[^"[\]{}]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]{}]*)*/sy;

function parseJson(text: string, firstLine = 1): unknown {
  const value = parseSyntax(text, firstLine);
  const repeated = repeatedJsonKey(text, value);
  if (repeated) throw new RepeatedKeyError(repeated.key, firstLine + countLines(text, repeated.offset));
  return value;
}

/** V8's messages quote the text, which may hold a secret, so only the place is kept. */
function parseSyntax(text: string, firstLine: number): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InputError(`line ${firstLine + countLines(text, faultIn(text, messageOf(error)))}: not valid JSON`);
  }
}

/** V8 gives a position, or else the ten characters on either side of it. */
function faultIn(text: string, message: string): number {
  if (message.startsWith("Unexpected end")) return text.length;
  const [, token = "", cut, near] = /^Unexpected token '(.)', (\.\.\.)?"(.*)"/s.exec(message) ?? [];
  if (near === undefined) return Number(/at position (\d+)/.exec(message)?.[1] ?? 0);
  return cut ? text.indexOf(near) + 10 : near.indexOf(token);
}

/** A whole file of JSON. `text` is for a caller that has read it already. */
export async function readJson(path: string, text?: string): Promise<unknown> {
  const whole = text ?? (await readText(path));
  return naming(sourceOf(path), () => parseJson(whole));
}

/** Cuts text between top-level values, as `jq` prints them, and between the objects of a list's `items`. */
export class JsonReader implements Reader {
  #text = "";
  #line = 1;
  /** How much of `#text` has been scanned. */
  #scanned = 0;
  #depth = 0;
  /** Set within a top-level list: the document's text up to its `[`, and the depth inside it. */
  #list?: { readonly head: string; readonly depth: number };

  constructor(private readonly sink: Sink) {}

  push(text: string): void {
    this.#text += text;
    for (;;) {
      TO_BRACKET.lastIndex = this.#scanned;
      TO_BRACKET.test(this.#text);
      this.#scanned = TO_BRACKET.lastIndex;
      const bracket = this.#text[this.#scanned];
      if (bracket === undefined || bracket === '"') break;
      this.#scanned++;
      if (bracket === "{" || bracket === "[") this.#open(bracket);
      else this.#close();
    }
    refuseIfTooLong(this.#text.length, this.#line);
  }

  end(): void {
    if (this.#depth > 0) throw new InputError(`line ${this.#line + countLines(this.#text)}: the JSON is cut short`);
    if (this.#text.trim() !== "") this.sink.document(parseJson(this.#text, this.#line));
  }

  #open(bracket: string): void {
    if (++this.#depth > MAX_DEPTH)
      throw new InputError(`values are nested more than the limit of ${MAX_DEPTH} levels deep`);
    if (bracket !== "[" || this.#list || this.#depth > 2) return;
    const before = this.#text.slice(Math.max(this.#scanned - 40, 0), this.#scanned);
    if (this.#depth === 1 || /"items"\s*:\s*\[$/.test(before)) this.#list = { head: this.#take(), depth: this.#depth };
  }

  #close(): void {
    this.#depth--;
    const line = this.#line;
    if (this.#depth === this.#list?.depth) {
      this.sink.items([parseJson(this.#take().replace(/^(\s*),/, "$1"), line)], this.#list.head);
    } else if (this.#list && this.#depth < this.#list.depth) {
      // What remains of the document is then read as a list with no items.
      this.#text = this.#list.head + this.#text;
      this.#scanned += this.#list.head.length;
      this.#line -= countLines(this.#list.head);
      this.#list = undefined;
    }
    if (this.#depth <= 0) {
      const first = this.#line;
      this.sink.document(parseJson(this.#take(), first));
    }
  }

  #take(): string {
    const taken = this.#text.slice(0, this.#scanned);
    this.#text = this.#text.slice(this.#scanned);
    this.#line += countLines(taken);
    this.#scanned = 0;
    return taken;
  }
}
