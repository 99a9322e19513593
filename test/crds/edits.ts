import type { Random } from "../../src/model/random.js";
import { wordsFor } from "./seeds.js";

/** The parts of a CRD's OpenAPI schema that say what is worth trying. */
export interface Shape {
  type?: string;
  properties?: Record<string, Shape>;
  required?: string[];
  items?: Shape;
  additionalProperties?: Shape;
  enum?: string[];
  pattern?: string;
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  maxProperties?: number;
}

export interface Edit {
  /** The field and what was done to it. Edits that are alike have the same one. */
  change: string;
  value: unknown;
}

export function pick<T>(random: Random, items: readonly T[]): T {
  return items[Math.floor(random() * items.length)] as T;
}

function scalars(shape: Shape, path: string): unknown[] {
  if (shape.enum) return [...shape.enum, "Other"];
  if (shape.type === "boolean") return [true, false];
  if (shape.type === "string") return wordsFor(path);
  if (shape.type !== "integer") return [0, 3, 0.5, ...wordsFor(path)];
  const { minimum = 0, maximum = 2 ** 31 - 1 } = shape;
  return [minimum - 1, minimum, minimum + 1, 19, 20, maximum, maximum + 1];
}

/** A value that is likely to be valid, with few optional fields. */
function plausible(shape: Shape, path: string, random: Random): unknown {
  if (shape.items) return [plausible(shape.items, `${path}.*`, random)];
  if (shape.additionalProperties) return {};
  if (shape.properties) {
    const fields = Object.entries(shape.properties).filter(([key]) => shape.required?.includes(key) || random() < 0.2);
    return Object.fromEntries(fields.map(([key, field]) => [key, plausible(field, `${path}.${key}`, random)]));
  }
  const pattern = new RegExp(shape.pattern?.replace("(?i)", "") ?? "");
  return pick(
    random,
    scalars(shape, path).filter((value) => pattern.test(String(value))),
  );
}

function editList(shape: Shape, item: Shape, list: unknown[], path: string, random: Random): Edit {
  const roll = random();
  if (roll < 0.03) {
    const length = pick(random, [0, shape.maxItems ?? 2, (shape.maxItems ?? 2) + 1]);
    return {
      change: `${path} has ${length}`,
      value: Array.from({ length }, () => list[0] ?? plausible(item, `${path}.*`, random)),
    };
  }
  const index = roll < 0.15 ? list.length : Math.floor(random() * list.length);
  const { change, value } = editOnce(item, list[index], `${path}.*`, random);
  return { change, value: list.toSpliced(index, 1, ...(value === undefined ? [] : [value])) };
}

function editMap(shape: Shape, item: Shape, map: object, path: string, random: Random): Edit {
  const roll = random();
  if (roll < 0.05) {
    const size = pick(random, [0, shape.maxProperties ?? 2, (shape.maxProperties ?? 2) + 1]);
    return {
      change: `${path} has ${size}`,
      value: Object.fromEntries(Array.from({ length: size }, (_, n) => [`k${n}`, "1"])),
    };
  }
  if (roll < 0.55) {
    const key = pick(random, wordsFor(`${path}.~`));
    return { change: `${path} gains ${key}`, value: { ...map, [key]: Object.values(map)[0] ?? "1" } };
  }
  const { change, value } = editOnce(item, undefined, `${path}.*`, random);
  return { change, value: { ...map, [Object.keys(map)[0] ?? "cpu"]: value } };
}

/** How many things there are to try under a field, so that a large part gets its share of the edits. */
function breadth(shape: Shape): number {
  const inner = shape.items ?? shape.additionalProperties;
  if (inner) return 1 + breadth(inner);
  return Object.values(shape.properties ?? {}).reduce((sum, field) => sum + breadth(field), 1);
}

/** Changes one thing somewhere in `value`, for better or worse. */
export function editOnce(shape: Shape, value: unknown, path: string, random: Random): Edit {
  const roll = path === "spec" ? 1 : random();
  if (roll < 0.05) return { change: `${path} goes`, value: undefined };
  if (roll < 0.065) {
    const wrong = pick(random, [null, 7, "7", [], {}]);
    return { change: `${path} = ${JSON.stringify(wrong)}`, value: wrong };
  }
  if (shape.type !== "object" && shape.type !== "array") {
    const scalar = pick(random, scalars(shape, path));
    return { change: `${path} = ${JSON.stringify(scalar)}`, value: scalar };
  }
  const whole = (value ?? plausible(shape, path, random)) as Record<string, unknown>;
  if (shape.items) return editList(shape, shape.items, Object.values(whole), path, random);
  if (shape.additionalProperties) return editMap(shape, shape.additionalProperties, whole, path, random);
  const fields = Object.entries(shape.properties ?? {}).flatMap((field) => Array(breadth(field[1])).fill(field));
  const [key, field] = pick<[string, Shape]>(random, [...fields, ["unheardOf", { type: "boolean" }]]);
  const inner = editOnce(field, whole[key], `${path}.${key}`, random);
  return { change: inner.change, value: { ...whole, [key]: inner.value } };
}

export interface Sample {
  change: string;
  spec: object;
  /** Why `judge` refused it, if it did. */
  fault?: string;
}

/** Takes short random walks from the seeds, and keeps the first spec that each change and verdict gives. */
export function explore(
  shape: Shape,
  seeds: object[],
  judge: (spec: object) => string | undefined,
  steps: number,
  random: Random,
): Sample[] {
  const samples = new Map<string, Sample>();
  let current = {};
  for (let step = 0; step < steps; step++) {
    if (step % 25 === 0) current = pick(random, seeds);
    const { change, value } = editOnce(shape, current, "spec", random);
    const spec = JSON.parse(JSON.stringify(value));
    const fault = judge(spec);
    const key = `${change} ${fault?.replace(/\[[^\]]*\]|, but is .*/g, "")}`;
    if (!samples.has(key)) samples.set(key, { change, spec, fault });
    if (fault === undefined) current = spec;
  }
  return [...samples.values()];
}
