import { aborted, linkedAbort } from "../host/abort.js";
import type { Address, Kind, KubeObject, Page, WatchEvent } from "./api.js";
import { errorText } from "./error-text.js";
import { Indexed, type Indexes } from "./indexed.js";
import { keyOf } from "./key.js";
import type { Services } from "./services.js";
import { Watcher, type WatchOptions } from "./watcher.js";

/** A listing begun this long after a write overrules it whatever their versions, which a restore of etcd sets back. */
const TRUST_WRITE_MS = 5 * 60_000;

export interface CacheOptions<T, R> extends WatchOptions {
  /** What to keep of an object. Undefined leaves it out. */
  readonly reduce?: (object: T) => R | undefined;
  readonly indexes?: Indexes<R>;
}

type Listener<R> = (key: string, record: R | undefined, previous: R | undefined) => void;

interface CacheEntry<R> {
  readonly uid: string | undefined;
  readonly version: bigint;
  readonly record: R | undefined;
  /** Set while only our own write vouches for the entry. */
  readonly writtenAt?: number;
  /** We saw that the object is gone, and the watch has yet to. */
  readonly gone?: boolean;
}

/** Within one kind, resource versions are whole numbers that only rise. */
function versionOf(resourceVersion: string | undefined): bigint {
  return BigInt(resourceVersion ?? 0);
}

/** The objects of one kind as the API server last showed them, with our own writes laid on top. */
export class WatchCache<T extends KubeObject, R = T> {
  /** Rises with every change, so that what is derived from the cache can be kept until then. */
  revision = 0;
  private entries = new Map<string, CacheEntry<R>>();
  /** The watch has shown everything up to this version. */
  private seen = 0n;
  private readonly indexed: Indexed<R>;
  private readonly listeners = new Set<Listener<R>>();
  private watcher: Watcher<T> | undefined;
  private filled = new AbortController();

  constructor(
    private readonly services: Services,
    readonly kind: Kind,
    private readonly options: CacheOptions<T, R> = {},
  ) {
    this.indexed = new Indexed(options.indexes ?? {});
  }

  /**
   * Lists the kind and then follows it. Once `signal` aborts, this run changes nothing more, and another may begin at
   * once. That one is not `synced` until its own listing is complete, but reads only the objects that have changed.
   */
  run(signal: AbortSignal): Promise<void> {
    if (this.synced) this.filled = new AbortController();
    this.watcher = new Watcher<T>(this.services, this.kind, this.options, {
      replace: (pages) => this.replace(pages, signal),
      apply: (event) => void (signal.aborted || this.apply(event)),
    });
    return this.watcher.run(signal);
  }

  /** Whether the run's first listing is complete. Until then, an object's absence means nothing. */
  get synced(): boolean {
    return this.filled.signal.aborted;
  }

  /** Resolves early if `signal` aborts. */
  async whenSynced(signal: AbortSignal): Promise<void> {
    const wait = linkedAbort(signal);
    void aborted(this.filled.signal).then(wait.abort);
    await aborted(wait.signal);
  }

  /** Why the cache may be out of date. An optional kind that is unavailable is no problem. */
  get problem(): string | undefined {
    return this.unavailable ? undefined : this.watcher?.problem;
  }

  /** Why an optional kind is empty. */
  get unavailable(): "absent" | "denied" | undefined {
    return this.watcher?.unavailable;
  }

  get size(): number {
    return this.indexed.records.size;
  }

  get(key: string): R | undefined {
    return this.indexed.records.get(key);
  }

  keys(): IterableIterator<string> {
    return this.indexed.records.keys();
  }

  values(): IterableIterator<R> {
    return this.indexed.records.values();
  }

  byIndex(name: string, value: string): readonly R[] {
    return this.indexed.byIndex(name, value);
  }

  /** Calls `listener` after each change, those of the first listing included. It returns a way to stop. */
  subscribe(listener: Listener<R>): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Takes the server's reply to a write, unless the cache already knows something later. */
  wrote(object: KubeObject): void {
    const key = keyOf(object.metadata);
    const { namespace, labelSelector, fieldSelector } = this.options.query ?? {};
    if (namespace && namespace !== object.metadata.namespace) return;
    // Only the server can say what a selector matches, and it would never take back an object that it never sent.
    if ((labelSelector || fieldSelector) && !this.entries.has(key)) return;
    if (versionOf(object.metadata.resourceVersion) <= this.seen || !this.isNews(key, object)) return;
    this.put(key, { ...this.entryFor(key, object as T), writtenAt: this.services.clock.now() });
  }

  /** Reads an object past the watch, for a write whose reply doesn't hold it. */
  async refresh(address: Address): Promise<void> {
    const key = keyOf(address);
    const before = this.entries.get(key);
    if (!before) return;
    const object = await this.services.api.get<T>(this.kind, address);
    const entry = this.entries.get(key);
    if (object) this.wrote(object);
    else if (entry && entry.uid === before.uid) {
      this.put(key, { ...entry, record: undefined, gone: true, writtenAt: this.services.clock.now() });
    }
  }

  private apply({ type, object }: WatchEvent<T>): void {
    const version = versionOf(object.metadata.resourceVersion);
    if (version > this.seen) this.seen = version;
    if (type === "BOOKMARK") return;
    const key = keyOf(object.metadata);
    if (type !== "DELETED") {
      if (this.isNews(key, object)) this.put(key, this.entryFor(key, object));
      return;
    }
    const entry = this.entries.get(key);
    if (entry && (entry.uid === object.metadata.uid || entry.version <= version)) this.put(key, undefined);
  }

  private isNews(key: string, { metadata }: KubeObject): boolean {
    const entry = this.entries.get(key);
    if (!entry) return true;
    return entry.version < versionOf(metadata.resourceVersion) && !(entry.gone && entry.uid === metadata.uid);
  }

  private async replace(pages: AsyncIterable<Page<T>> | Iterable<Page<T>>, signal: AbortSignal): Promise<string> {
    const trustedSince = this.services.clock.now() - TRUST_WRITE_MS;
    const next = new Map<string, CacheEntry<R>>();
    let resourceVersion = "0";
    for await (const page of pages) {
      resourceVersion = page.resourceVersion;
      for (const object of page.items) {
        const key = keyOf(object.metadata);
        next.set(key, this.entryFor(key, object));
        await this.services.clock.yieldToEventLoop?.();
      }
    }
    if (signal.aborted) return resourceVersion;
    this.seen = versionOf(resourceVersion);
    for (const [key, entry] of this.entries) {
      if (entry.writtenAt === undefined || entry.writtenAt < trustedSince) continue;
      if (entry.version > this.seen || (entry.gone && next.get(key)?.uid === entry.uid)) next.set(key, entry);
    }
    this.swap(next);
    return resourceVersion;
  }

  /** Listeners hear of a new listing only once all of it is in place. */
  private swap(next: Map<string, CacheEntry<R>>): void {
    const previous = this.entries;
    const changes: { key: string; record?: R; before?: R }[] = [];
    const compare = (key: string, record?: R, before?: R): unknown =>
      record !== before && changes.push({ key, record, before });
    for (const [key, { record }] of previous) compare(key, next.get(key)?.record, record);
    for (const [key, { record }] of next) if (!previous.has(key)) compare(key, record);
    this.entries = next;
    for (const { key, record } of changes) this.indexed.set(key, record);
    this.filled.abort();
    for (const { key, record, before } of changes) this.notify(key, record, before);
  }

  private put(key: string, entry: CacheEntry<R> | undefined): void {
    const previous = this.get(key);
    if (entry) this.entries.set(key, entry);
    else this.entries.delete(key);
    if (entry?.record === previous) return;
    this.indexed.set(key, entry?.record);
    this.notify(key, entry?.record, previous);
  }

  private entryFor(key: string, object: T): CacheEntry<R> {
    const { uid } = object.metadata;
    const version = versionOf(object.metadata.resourceVersion);
    const known = this.entries.get(key);
    if (known?.version === version && known.uid === uid && !known.gone) return { uid, version, record: known.record };
    const { reduce } = this.options;
    try {
      // Without `reduce`, R is T.
      return { uid, version, record: reduce ? reduce(object) : (object as unknown as R) };
    } catch (error) {
      this.services.log.error({ kind: this.kind.kind, key, error: errorText(error) }, "can't read an object");
      // An old record is safer than none, which would say that the object is gone.
      return { uid, version, record: known?.record };
    }
  }

  private notify(key: string, record: R | undefined, previous: R | undefined): void {
    this.revision++;
    for (const listener of this.listeners) {
      try {
        listener(key, record, previous);
      } catch (error) {
        this.services.log.error({ kind: this.kind.kind, key, error: errorText(error) }, "can't handle a change");
      }
    }
  }
}
