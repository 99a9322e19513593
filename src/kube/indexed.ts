export type Indexes<R> = Readonly<Record<string, (record: R) => readonly string[]>>;

/** Records by key, and by the values that each index function gives for them. */
export class Indexed<R> {
  readonly records = new Map<string, R>();
  private readonly indexes;

  constructor(indexes: Indexes<R>) {
    this.indexes = new Map(
      Object.entries(indexes).map(([name, valuesOf]) => [
        name,
        { valuesOf, buckets: new Map<string, Map<string, R>>() },
      ]),
    );
  }

  /** Undefined removes it. */
  set(key: string, record: R | undefined): void {
    const previous = this.records.get(key);
    for (const { valuesOf, buckets } of this.indexes.values()) {
      for (const value of previous === undefined ? [] : valuesOf(previous)) {
        const bucket = buckets.get(value);
        bucket?.delete(key);
        if (bucket?.size === 0) buckets.delete(value);
      }
      if (record === undefined) continue;
      for (const value of valuesOf(record)) buckets.set(value, (buckets.get(value) ?? new Map()).set(key, record));
    }
    if (record === undefined) this.records.delete(key);
    else this.records.set(key, record);
  }

  byIndex(name: string, value: string): R[] {
    const index = this.indexes.get(name);
    if (!index) throw new Error(`there is no index named ${name}`);
    return [...(index.buckets.get(value)?.values() ?? [])];
  }
}
