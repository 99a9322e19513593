/**
 * Reads every page of a listing. `read` takes the last page's token and gives its items and the next token. A failed
 * or malformed page fails the whole, since part of a listing must never pass for all of it.
 */
export async function allPages<T>(
  read: (token: string | undefined) => Promise<readonly [items: readonly T[] | undefined, next: string | undefined]>,
): Promise<T[]> {
  const all: T[] = [];
  const seen = new Set<string>();
  let token: string | undefined;
  do {
    const [items, next] = await read(token);
    if (!Array.isArray(items)) throw new Error("the cloud's reply holds no list");
    all.push(...items);
    if (next && seen.has(next)) throw new Error("the cloud gave the same page token twice");
    token = next;
    if (token) seen.add(token);
  } while (token);
  return all;
}

/** The items in runs of at most `size`, for a call that takes only so many. */
export function chunks<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
