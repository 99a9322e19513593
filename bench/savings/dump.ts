import { appendFileSync, writeFileSync } from "node:fs";
import { dump } from "js-yaml";

export type Format = "yaml" | "json";

/** As kubectl prints a list: what comes before its items, each item, and what comes after. */
const FORMATS: Readonly<Record<Format, readonly [string, (item: object, index: number) => string, string]>> = {
  yaml: [
    "apiVersion: v1\nitems:\n",
    (item) =>
      dump(item, { noArrayIndent: true, noRefs: true, quotingType: '"', sortKeys: true, lineWidth: -1 })
        .replace(/^(?=.)/gm, "  ")
        .replace(" ", "-"),
    'kind: List\nmetadata:\n  resourceVersion: ""\n',
  ],
  json: [
    '{\n    "apiVersion": "v1",\n    "items": [\n',
    (item, index) => (index > 0 ? ",\n" : "") + JSON.stringify(item, null, 4).replace(/^/gm, "        "),
    '\n    ],\n    "kind": "List"\n}\n',
  ],
};

export async function writeDump(
  file: string,
  format: Format,
  objects: AsyncIterable<object> | Iterable<object>,
): Promise<void> {
  const [head, print, tail] = FORMATS[format];
  writeFileSync(file, head);
  let index = 0;
  for await (const object of objects) appendFileSync(file, print(object, index++));
  appendFileSync(file, tail);
}
