import type { Address, KubeObject } from "../../kube/api.js";
import { keyOf } from "../../kube/key.js";
import { frozen } from "./patch.js";

/** One write. `after` is absent for a deletion, and `before` for a creation. */
export interface Change<T = KubeObject> {
  readonly version: number;
  readonly after?: T;
  readonly before?: T;
}

type StoreListener<T> = (after: T | undefined, before: T | undefined) => void;

/** A watch may start this many changes of its kind in the past, and no more. */
const HISTORY = 1000;

/** The objects of one kind, and their recent changes. */
class Collection<T extends KubeObject = KubeObject> {
  readonly objects = new Map<string, T>();
  readonly #listeners = new Set<StoreListener<T>>();
  readonly #history: Change<T>[] = [];
  #forgottenUpTo = 0;

  /** Listeners are called inside the write, so they must not write. Gives a function that ends the listening. */
  listen(listener: StoreListener<T>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Keeps the objects grouped by the keys that `keysOf` gives, from now on. */
  index(keysOf: (object: T) => readonly string[]): (key: string) => T[] {
    const groups = new Map<string, Map<string, T>>();
    const update: StoreListener<T> = (after, before) => {
      const keys = after ? keysOf(after) : [];
      for (const key of before ? keysOf(before) : []) {
        if (!keys.includes(key)) groups.get(key)?.delete(before?.metadata.uid ?? "");
        if (groups.get(key)?.size === 0) groups.delete(key);
      }
      if (!after) return;
      for (const key of keys) groups.set(key, (groups.get(key) ?? new Map()).set(after.metadata.uid, after));
    };
    for (const object of this.objects.values()) update(object, undefined);
    this.listen(update);
    return (key) => [...(groups.get(key)?.values() ?? [])];
  }

  /** Undefined if some of them are forgotten. */
  changesSince(version: number): Change<T>[] | undefined {
    if (version < this.#forgottenUpTo) return undefined;
    return this.#history.slice(this.#history.findLastIndex((change) => change.version <= version) + 1);
  }

  record(key: string, change: Change<T>): void {
    if (change.after) this.objects.set(key, change.after);
    else this.objects.delete(key);
    if (this.#history.push(change) > 2 * HISTORY)
      this.#forgottenUpTo = this.#history.splice(0, HISTORY).at(-1)?.version ?? 0;
    for (const listener of this.#listeners) listener(change.after, change.before);
  }
}

export type ChangeListener = (kind: string, after: KubeObject | undefined, before: KubeObject | undefined) => void;

/** What etcd is to a real cluster: frozen objects by kind, under one rising resource version. */
export class Store {
  #version = 0;
  readonly #collections = new Map<string, Collection>();
  readonly listeners = new Set<ChangeListener>();

  get version(): number {
    return this.#version;
  }

  of<T extends KubeObject>(kind: string): Collection<T> {
    if (!this.#collections.has(kind)) this.#collections.set(kind, new Collection());
    return this.#collections.get(kind) as unknown as Collection<T>;
  }

  put<T extends KubeObject>(kind: string, object: T): T {
    const after = frozen({ ...object, metadata: { ...object.metadata, resourceVersion: String(this.#version + 1) } });
    this.#record(kind, keyOf(object.metadata), after);
    return after;
  }

  drop(kind: string, address: Address): void {
    this.#record(kind, keyOf(address), undefined);
  }

  #record(kind: string, key: string, after: KubeObject | undefined): void {
    const collection = this.of(kind);
    const before = collection.objects.get(key);
    collection.record(key, { version: ++this.#version, after, before });
    for (const listener of this.listeners) listener(kind, after, before);
  }
}
