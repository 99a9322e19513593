/** Tells whether a schema would read an object as it read the one before, which is far cheaper than reading it. */
import * as z from "zod";

/** The fields that a schema reads, or its items. One with neither is taken to read a scalar, or a whole map of them. */
interface Outline {
  readonly fields?: ReadonlyMap<string, Outline>;
  readonly items?: Outline;
}

const [LIST, MAP, END] = [Symbol(), Symbol(), Symbol()];

export class Changes {
  private readonly outline: Outline;
  /** The scalars of the last object and the marks between them, so nothing that its owner could change. */
  private readonly tokens: unknown[] = [];
  private at = 0;
  private differs = false;

  constructor(schema: z.ZodType) {
    this.outline = outlineOf(schema);
  }

  /** False only if each field that the schema reads is the same as at the last call, and none is null. */
  foundIn(raw: unknown): boolean {
    this.at = 0;
    this.differs = this.tokens.length === 0;
    this.walk(raw, this.outline);
    return this.differs;
  }

  private walk(value: unknown, { fields, items }: Outline): void {
    if (items && Array.isArray(value)) {
      this.note(LIST);
      for (const item of value) this.walk(item, items);
      this.note(END);
    } else if (isMap(value)) {
      this.note(MAP);
      for (const key in value) {
        const field = fields?.get(key);
        if (fields && !field) continue;
        this.note(key);
        if (field) this.walk(value[key], field);
        else this.note(value[key]);
      }
      this.note(END);
    } else this.note(value);
  }

  /** A null, or an object that was not walked, equals nothing. */
  private note(token: unknown): void {
    if (token === this.tokens[this.at++]) return;
    this.differs = true;
    this.tokens[this.at - 1] = typeof token === "object" ? Number.NaN : token;
  }
}

function isMap(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

function outlineOf(schema: z.core.$ZodType): Outline {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault)
    return outlineOf(schema.unwrap());
  const shape = schema instanceof z.ZodObject && !schema.def.catchall ? schema.shape : undefined;
  return {
    fields: shape && new Map(Object.keys(shape).map((key) => [key, outlineOf(shape[key])])),
    items: schema instanceof z.ZodArray ? outlineOf(schema.element) : undefined,
  };
}
