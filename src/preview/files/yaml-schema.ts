/** Scalars as kubectl reads them, which is YAML 1.1 without its dates and base-60 numbers. */
import { FAILSAFE_SCHEMA, Type } from "js-yaml";

const TRUE = /^(?:[yY]|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:[nN]|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9]\d*)$/;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;

function scalar(name: string, resolve: (text: string) => boolean, construct: (text: string) => unknown): Type {
  return new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", resolve: (text) => resolve(text ?? ""), construct });
}

function number(name: string, pattern: RegExp, read: (digits: string) => number): Type {
  const bare = (text: string): string => text.replaceAll("_", "");
  return scalar(
    name,
    (text) => /^[-+.\d]/.test(text) && pattern.test(bare(text)),
    (text) => read(bare(text)),
  );
}

function readInteger(text: string): number {
  const magnitude = Number(text.replace(/^[-+]/, "").replace(/^0(?=\d)/, "0o"));
  return text.startsWith("-") ? -magnitude : magnitude;
}

const SCALARS = [
  scalar(
    "null",
    (text) => /^(?:~|null|Null|NULL|)$/.test(text),
    () => null,
  ),
  scalar(
    "bool",
    (text) => text.length < 6 && (TRUE.test(text) || FALSE.test(text)),
    (text) => TRUE.test(text),
  ),
  number("int", INTEGER, readInteger),
  number("float", FLOAT, Number),
];

/** The parser tries each implicit type on every key and plain value, and one test shows most of them to be text. */
const MAY_NOT_BE_TEXT = /^(?:[-+.\d~]|(?:null|true|false|yes|no|on|off|y|n|)$)/i;

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar(
      "plain",
      (text) => MAY_NOT_BE_TEXT.test(text) && SCALARS.some((type) => type.resolve(text)),
      (text) => SCALARS.find((type) => type.resolve(text))?.construct(text),
    ),
    scalar("merge", (text) => text === "<<", String),
  ],
  // Any other tag leaves its value as it is.
  explicit: [
    ...SCALARS,
    ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("", { kind, multi: true })),
  ],
});
