import { dirname } from "node:path";
import { type RawObject, unwrap } from "../../api/list.js";
import { InputError, naming } from "../../model/errors.js";
import { JsonReader } from "./json-reader.js";
import { BATCH_LENGTH, MAX_FILE_BYTES } from "./limits.js";
import { manifestsBelow, manifestsIn, unbuilt } from "./paths.js";
import type { Reader, Sink } from "./reader.js";
import { RepeatedKeyError } from "./repeated-keys.js";
import { STANDARD_INPUT, sourceOf, streamText } from "./text.js";
import { UNRENDERED } from "./yaml-parser.js";
import { YamlReader } from "./yaml-reader.js";

interface ReadOptions {
  readonly recursive?: boolean;
  /** Told of a file in a folder that is no manifest, such as a chart's values. Without it, that is an error. */
  onSkipped?(file: string): void;
  /** Told of input that was probably meant to be read, and was not. */
  onWarning?(message: string): void;
}

type Visit = (object: RawObject, source: string) => void;

const WORKLOADS = ["Pod", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "Job"];
const WORKLOAD_KIND = new RegExp(
  `^[ -]*kind: *["']?(?:${WORKLOADS.join("|")})\\b|"kind": *"(?:${WORKLOADS.join("|")})"`,
  "m",
);

/** Hands over each object of the files, folders and `-`, with lists unwrapped. An `InputError` gets the file's name. */
export async function readObjects(paths: readonly string[], visit: Visit, options: ReadOptions = {}): Promise<void> {
  const folders: string[] = [];
  let hasWorkload = false;
  for (const path of paths) {
    const files = manifestsIn(path, options.recursive ?? false);
    if (files && !options.recursive) folders.push(path);
    for (const file of files ?? [path]) {
      const source = sourceOf(file);
      const skip = files && options.onSkipped && ((): void => options.onSkipped?.(file));
      const sink = sinkOf((object) => {
        if (isKustomization(object)) throw new InputError(unbuilt(dirname(file)));
        hasWorkload ||= WORKLOADS.includes(object.kind);
        visit(object, source);
      }, skip);
      const hasText = await readFile(file, sink);
      if (sink.documents > 0) continue;
      // A command that fails leaves an empty pipe or file. One that finds nothing prints a List with no items.
      if (!files && (file === STANDARD_INPUT || !hasText))
        throw new InputError(`${source}: holds no Kubernetes object; did the command that wrote it fail?`);
      options.onSkipped?.(file);
    }
  }
  await reportSubfolders(folders, hasWorkload, options);
}

/** With no workload at all the result would be empty, so that is an error. */
async function reportSubfolders(folders: readonly string[], hasWorkload: boolean, options: ReadOptions): Promise<void> {
  for (const folder of folders) {
    const unread = await workloadBelow(folder);
    if (!unread) continue;
    const message = `${folder}: has workloads in subfolders, such as ${unread}; -R reads them`;
    if (!hasWorkload) throw new InputError(message);
    options.onWarning?.(message);
  }
}

/** Flux has a kind of the same name, which is an object like any other. */
function isKustomization({ apiVersion, kind }: RawObject): boolean {
  return kind === "Kustomization" && String(apiVersion ?? "kustomize.config.").startsWith("kustomize.config.");
}

/** A file in a subfolder whose first piece names a kind that makes pods. */
async function workloadBelow(folder: string): Promise<string | undefined> {
  for (const file of manifestsBelow(folder)) {
    const pieces = streamText(file, MAX_FILE_BYTES);
    // Nobody asked for this file, so a fault in it is no error.
    const first = await pieces.next().catch(() => undefined);
    await pieces.return(undefined);
    if (WORKLOAD_KIND.test(first?.value ?? "")) return file;
  }
  return undefined;
}

/** False if the file is blank. */
async function readFile(path: string, sink: Sink): Promise<boolean> {
  const source = sourceOf(path);
  let batch = "";
  let reader: Reader | undefined;
  try {
    for await (const text of streamText(path, MAX_FILE_BYTES)) {
      batch += text;
      if (batch.length <= BATCH_LENGTH) continue;
      reader ??= startsAsJson(batch) ? new JsonReader(sink) : new YamlReader(sink);
      naming(source, () => reader?.push(batch));
      batch = "";
    }
    const hasText = reader !== undefined || batch.trim() !== "";
    naming(source, () => {
      reader ??= isJson(batch) ? new JsonReader(sink) : new YamlReader(sink);
      finish(reader, batch);
    });
    return hasText;
  } finally {
    naming(source, () => reader?.close?.());
  }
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
  } catch (error) {
    if (error instanceof RepeatedKeyError) throw error;
    return false;
  }
}

function sinkOf(
  visit: (object: RawObject) => void,
  skip: (() => void) | undefined,
): Sink & { readonly documents: number } {
  /** Items of a typed list have no kind, and YAML gives the list's only after them. */
  let awaitingKind: unknown[] = [];
  let documents = 0;
  const accept = (object: RawObject): void => {
    if (/\{\{/.test(`${object.kind} ${object.metadata?.name}`)) throw new InputError(UNRENDERED);
    // The API server allows no other name for a kind, and an unknown kind would be passed over.
    if (object.apiVersion && !/^[a-z][a-z\d-]*$/i.test(object.kind))
      throw new InputError(`${object.metadata?.name}: kind: ${JSON.stringify(object.kind)} has a stray character`);
    try {
      visit(object);
    } catch (error) {
      const isTemplate = error instanceof InputError && error.message.includes('"{{');
      throw isTemplate ? new InputError(`${error.message}; ${UNRENDERED}`) : error;
    }
  };
  return {
    get documents() {
      return documents;
    },
    items(items, head) {
      const kind = /"?kind"?\s*:\s*["']?(\w*List)\b/.exec(head)?.[1];
      for (const item of items) {
        if (kind || (item as RawObject | null)?.kind) unwrap({ kind: kind ?? "List", items: [item] }, accept);
        else awaitingKind.push(item);
      }
    },
    document(document) {
      if (document === null || document === undefined || isHelmPreamble(document)) return;
      const items = awaitingKind;
      awaitingKind = [];
      documents++;
      const whole = items.length === 0 ? document : Array.isArray(document) ? items : { ...document, items };
      if (skip && !looksLikeManifest(whole)) skip();
      else unwrap(whole, accept, `document ${documents}`);
    },
  };
}

/** What `helm template` prints before a chart that it pulls from a registry. */
function isHelmPreamble(document: unknown): boolean {
  return Object.keys(Object(document)).join() === "Pulled,Digest";
}

function looksLikeManifest(document: unknown): boolean {
  const first: unknown = Array.isArray(document) ? (document[0] ?? { items: [] }) : document;
  return (
    typeof first === "object" && first !== null && ["kind", "metadata", "spec", "items"].some((key) => key in first)
  );
}
