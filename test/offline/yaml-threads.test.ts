/** A long YAML file gives the same objects and the same errors however many threads parse it, and however slowly. */
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { messageOf } from "../../src/model/errors.js";
import { BATCH_LENGTH } from "../../src/preview/files/limits.js";
import { parseAlone } from "../../src/preview/files/yaml-parser.js";
import { LENGTH_BEFORE_HELP, type YamlHelper } from "../../src/preview/files/yaml-queue.js";
import { YamlReader } from "../../src/preview/files/yaml-reader.js";
import { yamlThreads } from "../../src/preview/files/yaml-threads.js";

/** It has an answer at each `polls`-th time that it is asked for one. */
function helper(polls: number): YamlHelper {
  const asked: string[] = [];
  let count = 0;
  return {
    ask: vi.fn((text) => void asked.push(text)),
    answer: () => (asked.length > 0 && ++count % polls === 0 ? parseAlone(asked.shift() ?? "") : undefined),
    dismiss: vi.fn(),
  };
}

function read(text: string, helpers: readonly YamlHelper[]): { found: unknown[]; error?: string } {
  const found: unknown[] = [];
  const take = (value: unknown): void => {
    const { filler: _, ...rest } = value as Record<string, unknown>;
    if (rest.refused) throw new Error(`refused ${rest.name}`);
    found.push(rest);
  };
  const reader = new YamlReader({ items: (items) => items.forEach(take), document: take }, () => helpers);
  try {
    try {
      for (let at = 0; at < text.length; at += BATCH_LENGTH) reader.push(text.slice(at, at + BATCH_LENGTH));
      reader.end();
    } finally {
      reader.close();
    }
    return { found };
  } catch (error) {
    return { found, error: messageOf(error) };
  }
}

const FILLER = "x".repeat(BATCH_LENGTH / 4);
const EARLY = Math.ceil(LENGTH_BEFORE_HELP / FILLER.length) + 4;
const LATE = EARLY + 9;

/** `more` has a further line for some of the items. */
function listWith(more: Record<number, string>): string {
  const items = Array.from(
    { length: LATE + 3 },
    (_, at) => `- name: ${at}\n  filler: ${FILLER}\n  ${more[at] ?? ""}\n`,
  );
  return `apiVersion: v1\nitems:\n${items.join("")}kind: List\n`;
}

const lineOf = (item: number): number => 5 + 3 * item;
const aliases = (count: number): string => `a: &a [${"1,".repeat(9999)}]\n  b: [${"*a,".repeat(count)}]`;

test.each<[string, string, string?]>([
  ["a List", listWith({})],
  [
    "documents",
    listWith({})
      .replace(/^\w.*\n/gm, "")
      .replaceAll("- ", "---\n  "),
  ],
  ["values that JSON lacks", listWith({ [EARLY]: "a: [-0]", [LATE]: "a: [1e999]" })],
  ["an alias of an earlier item", listWith({ [EARLY]: "a: &a { b: 1 }", [LATE]: "<<: *a" })],
  ["text that looks like an alias", listWith({ [EARLY]: 'a: "b *c &d: {{ e }}"', [LATE]: "__proto__: { a: 1 }" })],
  ["an unknown alias", listWith({ [LATE]: "a: *a" }), `line ${lineOf(LATE)}, column`],
  ["two faults", listWith({ [EARLY]: "a: b: c", [LATE]: "name: 0" }), `line ${lineOf(EARLY)}, column`],
  ["a refused object before a fault", listWith({ [EARLY]: "refused: yes", [LATE]: "a: b: c" }), `refused ${EARLY}`],
  ["a repeated key", listWith({ [LATE]: "name: 0" }), `line ${lineOf(LATE)}: the key name is repeated`],
  ["too many aliased values", listWith({ [LATE]: aliases(2000) }), "aliases expand past the limit"],
])("%s: prompt, slow and dead helpers change nothing", (_, text, error) => {
  const alone = read(text, []);
  expect(alone.error).toEqual(error && expect.stringContaining(error));
  for (const speeds of [[1], [7, 2], [Infinity]]) {
    const helpers = speeds.map(helper);
    expect(read(text, helpers)).toEqual(alone);
    expect(helpers[0]?.ask).toHaveBeenCalled();
    for (const { dismiss } of helpers) expect(dismiss).toHaveBeenCalledOnce();
  }
});

test("what a helper has parsed counts towards the values that aliases may stand for", () => {
  const count = Math.floor(((LATE - 2) * FILLER.length) / 10_000);
  expect(read(listWith({ [LATE]: aliases(count) }), [helper(1)]).error).toBeUndefined();
});

test("a short file starts no helper", () => {
  const only = helper(1);
  expect(read("a: 1\n---\nb: 2\n", [only]).found).toEqual([{ a: 1 }, { b: 2 }]);
  expect(only.dismiss).not.toHaveBeenCalled();
});

test("a real thread answers for each piece in turn", async () => {
  const [thread] = yamlThreads(1, pathToFileURL("dist/yaml.js")) as [YamlHelper];
  const pieces = ["- a: 1\n", "- a: b: c\n", "- é: yes\n"];
  for (const piece of pieces) thread.ask(piece);
  onTestFinished(() => thread.dismiss());
  for (const piece of pieces) await expect.poll(() => thread.answer(), { timeout: 20_000 }).toEqual(parseAlone(piece));
});
