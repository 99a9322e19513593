import { InputError } from "../../model/errors.js";
import { BATCH_LENGTH } from "./limits.js";
import { type Reader, refuseIfTooLong, type Sink } from "./reader.js";
import { countLines } from "./text.js";
import { type YamlHelper, YamlQueue } from "./yaml-queue.js";
import { yamlThreads } from "./yaml-threads.js";

const SEPARATOR = /^---(?=\s)/gm;
const ITEMS = /^items:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*(?=( *)-\s)/m;
/** A line that belongs to no item of a top-level list. */
const AFTER_ITEMS = /^(?:[^\s#-]|-\S)/m;
/** The first word of a line that starts in the first column, unless it is a comment. */
const UNINDENTED = /^\ufeff?([^\s#][^\s:]*:?)/gm;
const FIRST_KEYS = ["apiVersion:", "kind:"];
/** In characters. The items of a piece this short are dropped before the collector has to copy them. */
const PIECE_LENGTH = BATCH_LENGTH / 16;

/** Cuts long text between documents, and between the items of a list in block style. */
export class YamlReader implements Reader {
  readonly #queue: YamlQueue;
  #text = "";
  #line = 1;
  /** The last line, until its end has come. */
  #unfinished = "";
  /** The word with which the current document began. */
  #firstWord?: string;
  /** Set within `items`: the document's text before it, and how each item's line starts. */
  #list?: { readonly head: string; readonly indent: string };

  constructor(
    private readonly sink: Sink,
    startHelpers: () => readonly YamlHelper[] = yamlThreads,
  ) {
    this.#queue = new YamlQueue(startHelpers);
  }

  push(text: string): void {
    const all = this.#unfinished + text;
    const end = all.lastIndexOf("\n") + 1;
    this.#unfinished = all.slice(end);
    this.#pushLines(all.slice(0, end));
    refuseIfTooLong(this.#text.length + this.#unfinished.length, this.#line);
  }

  end(): void {
    this.#pushLines(this.#unfinished);
    this.#flush();
  }

  close(): void {
    this.#queue.close();
  }

  /** Files that were joined with no `---` are cut apart where a document's first key comes again. */
  #pushLines(lines: string): void {
    let start = 0;
    for (const { 1: word = "", index } of lines.matchAll(UNINDENTED)) {
      if (word === "---" || word === "...") this.#firstWord = undefined;
      else if (this.#firstWord === undefined) this.#firstWord = word;
      else if (word === this.#firstWord && FIRST_KEYS.includes(word)) {
        this.#append(lines.slice(start, index));
        this.#flush();
        start = index;
      }
    }
    this.#append(lines.slice(start));
  }

  #append(text: string): void {
    this.#text += text;
    while (this.#text.length > BATCH_LENGTH && this.#advance());
  }

  #flush(): void {
    if (this.#list) this.#endList(AFTER_ITEMS.exec(this.#text)?.index ?? this.#text.length);
    this.#takeDocuments(this.#text.length);
  }

  /** Whether it got any further. */
  #advance(): boolean {
    if (this.#list) {
      const end = AFTER_ITEMS.exec(this.#text);
      if (end) this.#endList(end.index);
      else this.#takeItems(this.#lastItemStart(this.#list.indent));
      return end !== null;
    }
    const separator = [...this.#text.matchAll(SEPARATOR)].at(-1)?.index;
    if (separator) this.#takeDocuments(separator);
    const items = ITEMS.exec(this.#text);
    if (!items) return false;
    this.#list = { head: this.#text.slice(0, items.index), indent: items[1] ?? "" };
    // For the anchors that the items may refer to.
    this.#queue.add(this.#list.head, this.#line, () => {});
    this.#drop(items.index + items[0].length);
    return true;
  }

  #lastItemStart(indent: string): number {
    return this.#text.lastIndexOf(`\n${indent}- `) + 1;
  }

  #takeDocuments(length: number): void {
    this.#queue.add(this.#text.slice(0, length), this.#line, (documents) => {
      for (const document of documents) this.sink.document(document);
    });
    this.#drop(length);
  }

  #takeItems(length: number): void {
    const { head = "", indent = "" } = this.#list ?? {};
    for (let left = length; left > 0; ) {
      const line = this.#line;
      const end = Math.min(this.#text.indexOf(`\n${indent}- `, PIECE_LENGTH) + 1 || left, left);
      this.#queue.add(this.#text.slice(0, end), line, ([items]) => {
        if (!Array.isArray(items)) throw new InputError(`line ${line}: items must be a list`);
        this.sink.items(items, head);
      });
      this.#drop(end);
      left -= end;
    }
  }

  /** What remains of the document is then read as a list with no items. */
  #endList(length: number): void {
    this.#takeItems(length);
    const emptied = `${this.#list?.head}items: []\n`;
    this.#text = emptied + this.#text;
    this.#line -= countLines(emptied);
    this.#list = undefined;
  }

  #drop(length: number): void {
    this.#line += countLines(this.#text, length);
    this.#text = this.#text.slice(length);
  }
}
