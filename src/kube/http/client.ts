import { setImmediate } from "node:timers/promises";
import type { Address, DeleteOptions, Kind, KubeApi, KubeObject, Page, Patch, Query, WatchEvent } from "../api.js";
import { keyOf } from "../key.js";
import { apiVersionOf, LEASE, POD, resourceOf } from "../kinds.js";
import { merged } from "../merge-patch.js";
import { collectionPath, objectPath, withQuery } from "./paths.js";
import { Refusal, type Status } from "./refusal.js";
import { type ApiRequest, type Transport, WATCH_SILENCE_MS } from "./transport.js";

const PAGE_SIZE = 500;
/**
 * A page is handed over in parts, so that each object is garbage as soon as it has been read. A whole page would stay
 * alive while the next is parsed, and so be moved to the old generation, which costs far more to collect.
 */
const PART_SIZE = 25;
/**
 * A watch lasts from half of the allowed silence to five sixths of it, so that watches begun together don't end
 * together. The next one resumes on the same connection, from the bookmark that the server sends before the end.
 */
const watchSeconds = (): number => Math.floor(((WATCH_SILENCE_MS / 1000) * (3 + 2 * Math.random())) / 6);

interface List<T> {
  readonly items: T[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

type Identified = Address & { readonly uid?: string };

export class HttpKubeApi implements KubeApi {
  constructor(
    private readonly transport: Transport,
    /** The kinds that its role may update but not patch, as Cluster Autoscaler's does. */
    private readonly updated: readonly Kind[] = [],
    private readonly checkWrite?: () => void,
  ) {}

  checkingWrites(check: () => void): KubeApi {
    return new HttpKubeApi(this.transport, this.updated, () => {
      this.checkWrite?.();
      check();
    });
  }

  async get<T extends KubeObject>(kind: Kind, address: Address, subresource?: "scale"): Promise<T | undefined> {
    return unlessGone(this.transport.json<T>({ ...objectCall("get", kind, address, subresource), method: "GET" }));
  }

  /** If the listing expires between two pages it throws a 410, since the rest would come from another moment. */
  async *list<T extends KubeObject>(kind: Kind, query: Query = {}): AsyncIterable<Page<T>> {
    const type = { apiVersion: apiVersionOf(kind), kind: kind.kind };
    const pageAt = (token?: string): Promise<List<T>> =>
      this.transport.json(collectionCall("list", kind, query, { limit: `${PAGE_SIZE}`, continue: token }));
    for (let next: Promise<List<T>> | undefined = pageAt(); next; ) {
      const { items, metadata }: List<T> = await next;
      // The server makes the next page while the caller reads this one, or gives up.
      next = metadata.continue ? pageAt(metadata.continue) : undefined;
      next?.catch(() => {});
      // undici checks a kept connection for one turn of the event loop before it sends on it.
      if (next) await setImmediate().then(setImmediate);
      // The items of a built-in kind come without their type.
      do {
        const part = (items?.splice(0, PART_SIZE) ?? []).map((item) => Object.assign(item, type));
        yield { items: part, resourceVersion: metadata.resourceVersion };
      } while (items?.length);
    }
  }

  async *watch<T extends KubeObject>(
    kind: Kind,
    query: Query,
    resourceVersion: string,
    signal: AbortSignal,
  ): AsyncIterable<WatchEvent<T>> {
    const timeoutSeconds = `${watchSeconds()}`;
    const parameters = { watch: "true", allowWatchBookmarks: "true", resourceVersion, timeoutSeconds };
    const call = collectionCall("watch", kind, query, parameters);
    try {
      for await (const line of linesOf(await this.transport.stream({ ...call, lane: "watch", signal }))) {
        const event: WatchEvent<T> | { type: "ERROR"; object: Status } = JSON.parse(line);
        if (event.type === "ERROR") throw new Refusal(call.action, event.object.code ?? 500, event.object);
        yield event;
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  async create<T extends KubeObject>(kind: Kind, object: T): Promise<T> {
    return this.write({
      action: actionOn("create", kind, object.metadata),
      method: "POST",
      path: collectionPath(kind, object.metadata.namespace),
      lane: laneOf(kind, "create"),
      body: { apiVersion: apiVersionOf(kind), kind: kind.kind, ...object },
    });
  }

  async patch<T extends KubeObject>(
    kind: Kind,
    address: Address,
    patch: Patch,
    subresource?: "status" | "scale",
  ): Promise<T> {
    // A busy API server gives its leader-election priority to a PUT of a Lease, and not to a PATCH.
    if ((isLease(kind) || this.updated.includes(kind)) && !Array.isArray(patch)) {
      const stored = await this.transport.json({ ...objectCall("get", kind, address), method: "GET" });
      return this.write({
        ...objectCall("update", kind, address, subresource),
        method: "PUT",
        body: merged(stored, patch),
      });
    }
    const contentType = `application/${Array.isArray(patch) ? "json" : "merge"}-patch+json`;
    return this.write({
      ...objectCall("patch", kind, address, subresource),
      method: "PATCH",
      contentType,
      body: patch,
    });
  }

  async delete(kind: Kind, address: Identified, options: DeleteOptions = {}): Promise<void> {
    const { gracePeriodSeconds, resourceVersion } = options;
    const conditions = resourceVersion
      ? { preconditions: { uid: address.uid, resourceVersion } }
      : preconditionsOf(address);
    const body = { gracePeriodSeconds, ...conditions, propagationPolicy: "Background" };
    await unlessGone(this.write({ ...objectCall("delete", kind, address), method: "DELETE", body }));
  }

  async evict(pod: Identified): Promise<void> {
    const metadata = { name: pod.name, namespace: pod.namespace };
    const body = { apiVersion: "policy/v1", kind: "Eviction", metadata, deleteOptions: preconditionsOf(pod) };
    await unlessGone(this.write({ ...objectCall("create", POD, pod, "eviction"), method: "POST", body }));
  }

  async version(): Promise<string> {
    const call: ApiRequest = { action: "get the server's version", method: "GET", path: "/version", lane: "ordinary" };
    const { gitVersion } = await this.transport.json<{ gitVersion: string }>(call);
    // Such as v1.34.3-eks-113cf36.
    return gitVersion.replace(/^v|[-+].*$/g, "");
  }

  private write<T>(call: ApiRequest): Promise<T> {
    return this.transport.json<T>({ ...call, check: this.checkWrite });
  }
}

/** A leader that can't renew its lease behind its own writes would lose it. */
function laneOf(kind: Kind, usual: ApiRequest["lane"] = "ordinary"): ApiRequest["lane"] {
  return isLease(kind) ? "lease" : usual;
}

function isLease(kind: Kind): boolean {
  return resourceOf(kind) === resourceOf(LEASE);
}

function actionOn(verb: string, kind: Kind, address: Address, subresource?: string): string {
  return `${verb} ${resourceOf(kind)}${subresource ? `/${subresource}` : ""} ${keyOf(address)}`;
}

function objectCall(verb: string, kind: Kind, address: Address, subresource?: string): Omit<ApiRequest, "method"> {
  const path = objectPath(kind, address, subresource);
  return { action: actionOn(verb, kind, address, subresource), path, lane: laneOf(kind) };
}

function collectionCall(
  verb: string,
  kind: Kind,
  query: Query,
  parameters: Record<string, string | undefined>,
): ApiRequest {
  const { namespace, labelSelector, fieldSelector } = query;
  return {
    action: `${verb} ${resourceOf(kind)}${namespace ? ` in ${namespace}` : ""}`,
    method: "GET",
    path: withQuery(collectionPath(kind, namespace), { labelSelector, fieldSelector, ...parameters }),
    lane: "ordinary",
  };
}

function preconditionsOf({ uid }: Identified): object {
  return uid ? { preconditions: { uid } } : {};
}

async function unlessGone<T>(request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof Refusal && error.saysGone) return undefined;
    throw error;
  }
}

/** A last line with no end was cut off, and the next watch sends it again. */
async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.filter(Boolean);
  }
}
