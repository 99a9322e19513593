import { loadAll, type State, YAMLException } from "js-yaml";
import { safeYamlReason } from "../../host/yaml-reason.js";
import { InputError } from "../../model/errors.js";
import { MAX_ALIASED_VALUES, MAX_DEPTH } from "./limits.js";
import { RepeatedKeyError, withoutIdenticalEntries } from "./repeated-keys.js";
import { countLines } from "./text.js";
import { KUBECTL_SCHEMA } from "./yaml-schema.js";

export const UNRENDERED = "this looks like an unrendered Helm template; pipe `helm template` into `dovetail plan -f -`";

const TOO_DEEP = `values are nested more than the limit of ${MAX_DEPTH} levels deep`;
/** A template action where YAML expects a key or a value. */
const ACTION = /^(?:[^#\n]*[-:] +|[ \t]*)\{\{/m;
/** What the parser makes of the key in `{{ x }}`, which is a map whose key is a map. */
const MAP_AS_KEY = "[object Object]";

interface Extent {
  readonly values: number;
  readonly depth: number;
}

/** A piece of a file that means the same whatever came before it, and that nothing after it can refer to. */
export interface StandalonePiece {
  /** Its documents. JSON passes between threads in half the time that objects do. */
  readonly json: string;
  /** What it adds to the values that aliases may stand for. */
  readonly allowance: number;
}

/** Null if the piece has a fault, an anchor, an alias, or a number that JSON lacks. */
export function parseAlone(text: string): StandalonePiece | null {
  const parser = new YamlParser(0);
  try {
    const documents = parser.parse(text, 1);
    return parser.hasAnchors || !isJson(documents)
      ? null
      : { json: JSON.stringify(documents), allowance: parser.allowance };
  } catch {
    return null;
  }
}

function isJson(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== "object" || value === null) return true;
  if (Array.isArray(value)) return value.every(isJson);
  for (const key in value) if (!isJson((value as Record<string, unknown>)[key])) return false;
  return true;
}

/** Parses one file, in pieces if need be. Its errors quote nothing, since the file may hold secrets. */
export class YamlParser {
  /** Carried from piece to piece, since an item of a list may refer to an earlier one. */
  readonly #anchors: Record<string, unknown> = Object.create(null);
  readonly #extents = new WeakMap<object, Extent>();
  #allowance: number;

  constructor(allowance = MAX_ALIASED_VALUES) {
    this.#allowance = allowance;
  }

  /** How many more values aliases may stand for. */
  get allowance(): number {
    return this.#allowance;
  }

  get hasAnchors(): boolean {
    for (const _ in this.#anchors) return true;
    return false;
  }

  /** In place of `parse`, for a piece that was parsed ahead of its turn. */
  accept({ json, allowance }: StandalonePiece): unknown[] {
    this.#allowance += allowance;
    return JSON.parse(json);
  }

  parse(text: string, firstLine: number): unknown[] {
    const hasAliases = /[\s[{,]\*[^\s*]/.test(text);
    const documents = this.#load(text, firstLine, hasAliases || /[\s[{,]&[^\s&]/.test(text));
    this.#allowance += text.length;
    const action = text.includes("{{") ? ACTION.exec(text) : null;
    if (hasAliases || action)
      this.#allowance -= this.#extentOf(documents, 0, action ? firstLine + countLines(text, action.index) : 0).values;
    if (this.#allowance < 0) throw new InputError(tooAliased());
    return documents;
  }

  #load(text: string, firstLine: number, hasAnchors: boolean): unknown[] {
    const options = {
      schema: KUBECTL_SCHEMA,
      maxDepth: MAX_DEPTH,
      maxTotalMergeKeys: this.#allowance + text.length,
      listener: hasAnchors
        ? (_: string, state: State) => void Object.assign(state, { anchorMap: this.#anchors })
        : undefined,
    };
    const load = (yaml: string, lastKeyStands = false): unknown[] => {
      try {
        return loadAll(yaml, null, { ...options, json: lastKeyStands });
      } catch (error) {
        throw error instanceof YAMLException ? refusalOf(error, yaml, firstLine) : error;
      }
    };
    try {
      return load(text);
    } catch (error) {
      if (!(error instanceof RepeatedKeyError)) throw error;
      // The blanked text serves only as a check, since a line of a block scalar can pass for an entry.
      load(withoutIdenticalEntries(text));
      return load(text, true);
    }
  }

  /** What a value comes to with its aliases spelt out, found without spelling them out. */
  #extentOf(value: unknown, level: number, actionLine: number): Extent {
    if (typeof value !== "object" || value === null) return { values: 1 + weightOf(value), depth: 0 };
    let extent = this.#extents.get(value);
    if (level + (extent?.depth ?? 0) > MAX_DEPTH) throw new InputError(TOO_DEEP);
    if (extent) return extent;
    if (actionLine && MAP_AS_KEY in value) throw new InputError(`line ${actionLine}: ${UNRENDERED}`);
    let values = 1;
    let depth = 0;
    for (const [key, item] of Object.entries(value)) {
      const inner = this.#extentOf(item, level + 1, actionLine);
      values += inner.values + weightOf(key);
      depth = Math.max(depth, inner.depth + 1);
    }
    extent = { values, depth };
    this.#extents.set(value, extent);
    return extent;
  }
}

/** A long string counts as several values. */
function weightOf(scalar: unknown): number {
  return typeof scalar === "string" ? Math.floor(scalar.length / 32) : 0;
}

function refusalOf(error: YAMLException, text: string, firstLine: number): InputError {
  if (error.reason !== "duplicated mapping key") return new InputError(describe(error, text, firstLine));
  const line = firstLine + error.mark.line;
  // The mark's own copy of the text has no byte order mark.
  const [key = ""] = /^.*?(?=:(?:\s|$)|(?<=["']):|[,}]|$)/m.exec(error.mark.buffer.slice(error.mark.position)) ?? [];
  return key.startsWith("{") ? new InputError(`line ${line}: ${UNRENDERED}`) : new RepeatedKeyError(key.trim(), line);
}

function describe({ reason, mark }: YAMLException, text: string, firstLine: number): string {
  const line = mark?.line ?? 0;
  const place = `line ${firstLine + line}`;
  if (reason.includes("maxDepth")) return `${place}: ${TOO_DEEP}`;
  if (reason.includes("maxTotalMergeKeys")) return `${place}: ${tooAliased()}`;
  const near = text
    .split("\n", line + 1)
    .slice(-3)
    .join("\n");
  if (near.includes("{{")) return `${place}: ${UNRENDERED}`;
  if (text.includes("\0")) return "is not text in UTF-8, or in UTF-16 with a byte order mark";
  const hint = /^ *\t/m.test(near)
    ? "; indent with spaces, not tabs"
    : /\u00a0/.test(near)
      ? "; the line has a no-break space"
      : "";
  return `${place}, column ${(mark?.column ?? 0) + 1}: not valid YAML: ${safeYamlReason(reason)}${hint}`;
}

/** No constant, since the first use of a locale takes 20 ms. */
function tooAliased(): string {
  return `YAML aliases expand past the limit of ${MAX_ALIASED_VALUES.toLocaleString("en")} values`;
}
