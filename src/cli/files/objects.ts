import { type RawObject, unwrap } from "../../api/list.js";
import { InputError, naming } from "../../model/errors.js";
import { JsonReader } from "./json-reader.js";
import { BATCH_LENGTH, MAX_FILE_BYTES } from "./limits.js";
import { manifestsIn } from "./paths.js";
import type { Reader, Sink } from "./reader.js";
import { sourceOf, streamText } from "./text.js";
import { UNRENDERED } from "./yaml-parser.js";
import { YamlReader } from "./yaml-reader.js";

interface ReadOptions {
  readonly recursive?: boolean;
  /** Told of a file in a folder that is no manifest, such as a chart's values. Without it, that is an error. */
  onSkipped?(file: string): void;
}

type Visit = (object: RawObject, source: string) => void;

/** Hands over each object of the files, folders and `-`, with lists unwrapped. An `InputError` gets the file's name. */
export async function readObjects(paths: readonly string[], visit: Visit, options: ReadOptions = {}): Promise<void> {
  for (const path of paths) {
    const files = manifestsIn(path, options.recursive ?? false);
    for (const file of files ?? [path]) {
      const source = sourceOf(file);
      const skip = files && options.onSkipped && ((): void => options.onSkipped?.(file));
      await readFile(
        file,
        sinkOf((object) => visit(object, source), skip),
      );
    }
  }
}

async function readFile(path: string, sink: Sink): Promise<void> {
  const source = sourceOf(path);
  let batch = "";
  let reader: Reader | undefined;
  for await (const text of streamText(path, MAX_FILE_BYTES)) {
    batch += text;
    if (batch.length <= BATCH_LENGTH) continue;
    reader ??= startsAsJson(batch) ? new JsonReader(sink) : new YamlReader(sink);
    naming(source, () => reader?.push(batch));
    batch = "";
  }
  naming(source, () => finish(reader ?? (isJson(batch) ? new JsonReader(sink) : new YamlReader(sink)), batch));
}

function finish(reader: Reader, text: string): void {
  reader.push(text);
  reader.end();
}

function startsAsJson(text: string): boolean {
  return /^\s*(?:\[\s*)?\{\s*"/.test(text);
}

/** YAML may start as JSON does, and go on with `---` or a comment. For a short file there is time to find out. */
function isJson(text: string): boolean {
  try {
    if (startsAsJson(text)) finish(new JsonReader({ items() {}, document() {} }), text);
    return startsAsJson(text);
  } catch {
    return false;
  }
}

function sinkOf(visit: (object: RawObject) => void, skip: (() => void) | undefined): Sink {
  /** Items of a typed list have no kind, and YAML gives the list's only after them. */
  let awaitingKind: unknown[] = [];
  let documents = 0;
  const accept = (object: RawObject): void => {
    if (/\{\{/.test(`${object.kind} ${object.metadata?.name}`)) throw new InputError(UNRENDERED);
    try {
      visit(object);
    } catch (error) {
      const isTemplate = error instanceof InputError && error.message.includes('"{{');
      throw isTemplate ? new InputError(`${error.message}; ${UNRENDERED}`) : error;
    }
  };
  return {
    items(items, head) {
      const kind = /"?kind"?\s*:\s*["']?(\w*List)\b/.exec(head)?.[1];
      for (const item of items) {
        if (kind || (item as RawObject | null)?.kind) unwrap({ kind: kind ?? "List", items: [item] }, accept);
        else awaitingKind.push(item);
      }
    },
    document(document) {
      if (document === null || document === undefined) return;
      const items = awaitingKind;
      awaitingKind = [];
      documents++;
      const whole = items.length === 0 ? document : Array.isArray(document) ? items : { ...document, items };
      if (skip && !looksLikeManifest(whole)) skip();
      else unwrap(whole, accept, `document ${documents}`);
    },
  };
}

function looksLikeManifest(document: unknown): boolean {
  const first: unknown = Array.isArray(document) ? (document[0] ?? { items: [] }) : document;
  return (
    typeof first === "object" && first !== null && ["kind", "metadata", "spec", "items"].some((key) => key in first)
  );
}
