import type { DeleteOptions } from "../../kube/api.js";
import {
  type Address,
  ApiError,
  type Kind,
  type KubeApi,
  type KubeObject,
  type Page,
  type Patch,
  type Query,
  type WatchEvent,
} from "../../kube/api.js";
import { apiVersionOf } from "../../kube/kinds.js";
import type { DisruptionBudgets } from "./disruption-budgets.js";
import { frozen } from "./patch.js";
import { filterOf } from "./query.js";
import { type Registry, scaleOf } from "./registry.js";
import type { Change } from "./store.js";

const PAGE_SIZE = 500;

/** A `KubeApi` in memory. What it returns is frozen, and shared with every other reader. */
export class MemoryApi implements KubeApi {
  constructor(
    private readonly registry: Registry,
    private readonly budgets: DisruptionBudgets,
  ) {}

  async get<T extends KubeObject>(kind: Kind, address: Address, subresource?: "scale"): Promise<T | undefined> {
    const object = this.registry.find<T>(kind.kind, address);
    return object && subresource ? (scaleOf(object) as KubeObject as T) : object;
  }

  async *list<T extends KubeObject>(kind: Kind, query: Query = {}): AsyncIterable<Page<T>> {
    this.#requireServed(kind);
    const { store } = this.registry;
    const [, node] = (kind.kind === "Pod" && /^spec\.nodeName=([^,=]+)$/.exec(query.fieldSelector ?? "")) || [];
    const all = node ? (this.registry.podsOn(node) as KubeObject[] as T[]) : store.of<T>(kind.kind).objects.values();
    const items = [...all].filter(filterOf(query));
    const resourceVersion = String(store.version);
    do yield { items: items.splice(0, PAGE_SIZE), resourceVersion };
    while (items.length > 0);
  }

  async *watch<T extends KubeObject>(
    kind: Kind,
    query: Query,
    resourceVersion: string,
    signal: AbortSignal,
  ): AsyncIterable<WatchEvent<T>> {
    const collection = this.registry.store.of<T>(kind.kind);
    const wanted = filterOf(query);
    let seen = Number(resourceVersion);
    let wake = (): void => {};
    const rouse = (): void => wake();
    const unlisten = collection.listen(rouse);
    signal.addEventListener("abort", rouse);
    try {
      while (!signal.aborted) {
        const changes = collection.changesSince(seen);
        if (!changes) throw new ApiError(410, `too old resource version: ${seen}`);
        if (changes.length === 0) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
        for (const change of changes) {
          seen = change.version;
          const event = eventOf(change, wanted);
          if (event && !signal.aborted) yield event;
        }
      }
    } finally {
      unlisten();
      signal.removeEventListener("abort", rouse);
    }
  }

  async create<T extends KubeObject>(kind: Kind, object: T): Promise<T> {
    this.#requireServed(kind);
    return this.registry.create<T>(kind.kind, { ...object, apiVersion: apiVersionOf(kind) });
  }

  async patch<T extends KubeObject>(
    kind: Kind,
    address: Address,
    patch: Patch,
    subresource?: "status" | "scale",
  ): Promise<T> {
    return this.registry.patch<T>(kind.kind, address, patch, subresource);
  }

  async delete(kind: Kind, address: Address & { readonly uid?: string }, options?: DeleteOptions): Promise<void> {
    const stored = this.registry.find(kind.kind, address)?.metadata.resourceVersion;
    if (stored !== undefined && (options?.resourceVersion ?? stored) !== stored)
      throw new ApiError(409, `${kind.kind} "${address.name}" has been modified`);
    this.registry.delete(kind.kind, address, options?.gracePeriodSeconds);
  }

  async evict(pod: Address & { readonly uid?: string }): Promise<void> {
    this.budgets.evict(pod);
  }

  async version(): Promise<string> {
    return "1.34.3";
  }

  /** A kind outside Kubernetes' own groups needs its CustomResourceDefinition. */
  #requireServed({ group, kind }: Kind): void {
    const builtIn = !group.includes(".") || group.endsWith(".k8s.io");
    if (!builtIn && this.registry.definitionOf(kind).length === 0)
      throw new ApiError(404, `the server has no resource of kind ${kind}`);
  }
}

/** An object that enters or leaves the query's selection is added or deleted, as its watcher sees it. */
function eventOf<T extends KubeObject>(
  { version, after, before }: Change<T>,
  wanted: (object: T) => boolean,
): WatchEvent<T> | undefined {
  const was = before && wanted(before);
  if (after && wanted(after)) return { type: was ? "MODIFIED" : "ADDED", object: after };
  if (!was) return undefined;
  const metadata = { ...before.metadata, resourceVersion: String(version) };
  return { type: "DELETED", object: frozen({ ...before, metadata }) };
}
