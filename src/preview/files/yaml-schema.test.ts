import { load } from "js-yaml";
import { expect, test } from "vitest";
import { KUBECTL_SCHEMA } from "./yaml-schema.js";

const read = (text: string): unknown => (load(`a: ${text}`, { schema: KUBECTL_SCHEMA }) as { a: unknown }).a;

test.each<[unknown, string[]]>([
  [null, ["", "~", "null", "Null", "NULL", "!!null ~"]],
  [true, ["y", "Y", "yes", "Yes", "true", "TRUE", "on", "ON", '!!bool "yes"']],
  [false, ["n", "N", "no", "NO", "false", "False", "off", "Off"]],
  [10, ["10", "+10", "1_0", "0xA", "012", "0o12", "0b1010", "1e1", "10.", '!!int "10"']],
  [-0.5, ["-.5", "-0.5", '!!float "-.5"']],
  [0.5, [".5"]],
])("%s has each of kubectl's spellings", (value, spellings) => {
  expect(spellings.map(read)).toEqual(spellings.map(() => value));
});

test("what only starts like another value is text", () => {
  const texts = ["nULL", "yEs", "none", "only", "500m", "1.2.3", "2026-01-05", "12:30", "--flag", "~a", "_1", ".inf"];
  expect(texts.map(read)).toEqual(texts);
});
