/** What any of the lookups found, once each and in order of id. */
export async function union<T extends { readonly id: string }>(
  lookups: readonly Promise<readonly T[]>[],
): Promise<T[]> {
  const found = (await Promise.all(lookups)).flat();
  return [...new Map(found.map((item) => [item.id, item])).values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

export function matchesNothing(field: string, terms: unknown, things: string): string {
  return `spec.${field} ${JSON.stringify(terms)} matches no ${things}`;
}

/** Whether an instance has just the things that were selected, such as security groups. */
export function hasExactly(ids: readonly string[], selected: readonly { readonly id: string }[]): boolean {
  const listed = (all: readonly string[]): string => [...new Set(all)].sort().join();
  return listed(ids) === listed(selected.map(({ id }) => id));
}
