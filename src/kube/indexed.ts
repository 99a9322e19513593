export type Indexes<R> = Readonly<Record<string, (record: R) => readonly string[]>>;

interface Bucket<R> {
  readonly records: Map<string, R>;
  /** The same as a list, once that has been asked for. */
  list?: readonly R[];
}

const NONE: readonly never[] = [];

/** Records by key, and by the values that each index function gives for them. */
export class Indexed<R> {
  readonly records = new Map<string, R>();
  private readonly indexes;

  constructor(indexes: Indexes<R>) {
    this.indexes = new Map(
      Object.entries(indexes).map(([name, valuesOf]) => [name, { valuesOf, buckets: new Map<string, Bucket<R>>() }]),
    );
  }

  /** Undefined removes it. */
  set(key: string, record: R | undefined): void {
    const previous = this.records.get(key);
    for (const { valuesOf, buckets } of this.indexes.values()) {
      for (const value of previous === undefined ? [] : valuesOf(previous)) {
        const bucket = buckets.get(value);
        if (!bucket?.records.delete(key)) continue;
        bucket.list = undefined;
        if (bucket.records.size === 0) buckets.delete(value);
      }
      if (record === undefined) continue;
      for (const value of valuesOf(record)) {
        const bucket: Bucket<R> = buckets.get(value) ?? { records: new Map() };
        buckets.set(value, bucket);
        bucket.records.set(key, record);
        bucket.list = undefined;
      }
    }
    if (record === undefined) this.records.delete(key);
    else this.records.set(key, record);
  }

  /** The list is the same object until one of its records changes. */
  byIndex(name: string, value: string): readonly R[] {
    const index = this.indexes.get(name);
    if (!index) throw new Error(`there is no index named ${name}`);
    const bucket = index.buckets.get(value);
    if (bucket) bucket.list ??= [...bucket.records.values()];
    return bucket?.list ?? NONE;
  }
}
