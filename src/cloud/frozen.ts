/** Freezes a value in place, with all that it holds, so that those who share it can't change it. */
export function frozen<T>(value: T): T {
  if (typeof value !== "object" || Object.isFrozen(value)) return value;
  for (const part of Object.values(value as object)) frozen(part);
  return Object.freeze(value);
}
