type Fields = Readonly<Record<string, unknown>>;

/**
 * Equality of plain data, in which a field that is undefined counts as absent. It doesn't look inside the parts that the
 * two share, nor inside a Map or a Set.
 */
export function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((it, at) => isSameJson(it, b[at]));
  if (Array.isArray(b)) return false;
  for (const key in a) if (!isSameJson((a as Fields)[key], (b as Fields)[key])) return false;
  for (const key in b) if (!Object.hasOwn(a, key) && (b as Fields)[key] !== undefined) return false;
  return true;
}
