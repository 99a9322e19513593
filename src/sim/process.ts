import { aborted, linkedAbort } from "../host/abort.js";
import type { Clock } from "../host/clock.js";
import type { Kind, KubeApi, KubeObject, Page, Query, WatchEvent } from "../kube/api.js";
import type { VirtualClock } from "./clock.js";

/** One call from a controller to the API server or the cloud. */
export interface Call {
  readonly process: Process;
  /** A pause may keep it from being sent until much later. */
  readonly madeAt: number;
  readonly target: "kube" | "cloud";
  /** The method's name. Each page of a listing is a call. */
  readonly verb: string;
  readonly kind?: string;
  /** Of the Kubernetes object. */
  readonly name?: string;
  /** The object or patch that is sent; for a cloud, the first argument. */
  readonly body?: unknown;
}

type Request = Omit<Call, "process" | "madeAt">;

/** Stands between a controller and the world. It may wait, throw, or `proceed` and then lose the reply. */
export type Interceptor = (call: Call, proceed: () => Promise<unknown>) => Promise<unknown>;

export interface Network {
  readonly clock: VirtualClock;
  readonly intercept: Interceptor;
  /** When an event of that resource version reaches a watcher of the kind. */
  deliveryTime(kind: string, resourceVersion: string | undefined): number;
}

/** More calls than this with no time passing is a loop, which would hang a simulation. */
const MAX_CALLS_PER_INSTANT = 500_000;

/** What an operating system is to one controller: its timers and connections, which a crash ends and a pause holds. */
export class Process {
  /** Called by `stop`, as SIGTERM would. */
  onStop: () => Promise<void> = async () => {};
  /** Why it ended by itself, as after losing its lease. */
  error?: unknown;
  readonly #life = new AbortController();
  readonly exited = aborted(this.#life.signal);
  readonly #watches = new Set<(error?: Error) => void>();
  #pausedUntil = 0;
  #burst = { at: 0, calls: 0 };

  readonly clock: Clock = {
    now: () => this.network.clock.now(),
    sleep: (ms, signal) => this.network.clock.sleep(ms, signal).then(() => this.#turn()),
    after: (ms, fire) => {
      const { clock } = this.network;
      const due = (): void => {
        if (clock.now() < this.#pausedUntil) cancel = clock.after(this.#pausedUntil - clock.now(), due);
        else if (this.alive) fire();
      };
      let cancel = clock.after(ms, due);
      return () => cancel();
    },
  };

  constructor(
    readonly name: string,
    private readonly network: Network,
  ) {}

  get alive(): boolean {
    return !this.#life.signal.aborted;
  }

  /** As SIGKILL: none of its timers fires again, and none of its calls returns. */
  crash(): void {
    this.#life.abort();
  }

  /** Lets time pass until it has stopped. */
  stop(): Promise<void> {
    return this.network.clock.finish(this.onStop());
  }

  /** As SIGSTOP and then SIGCONT. Calls that were sent still take effect. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, this.clock.now() + ms);
  }

  /** Ends its watches, with an error or as a server does on closing them. */
  dropWatches(error?: Error): void {
    for (const drop of this.#watches) drop(error);
  }

  async call<T>(call: Request, proceed: () => Promise<T>): Promise<T> {
    this.#count(call);
    const madeAt = this.clock.now();
    const turn = this.#turn();
    if (turn) await turn;
    try {
      return (await this.network.intercept({ process: this, madeAt, ...call }, proceed)) as T;
    } finally {
      await this.#turn();
    }
  }

  kube(api: KubeApi): KubeApi {
    const call = <T>(
      verb: string,
      kind: string,
      name: string | undefined,
      body: unknown,
      proceed: () => Promise<T>,
    ): Promise<T> => this.call({ target: "kube", verb, kind, name, body }, proceed);
    return {
      get: (kind, address, part) => call("get", kind.kind, address.name, undefined, () => api.get(kind, address, part)),
      list: (kind, query) => this.#list(api, kind, query),
      watch: (kind, query, version, signal) => this.#watch(api, kind, query, version, signal),
      create: (kind, object) => call("create", kind.kind, object.metadata.name, object, () => api.create(kind, object)),
      patch: (kind, address, patch, part) =>
        call("patch", kind.kind, address.name, patch, () => api.patch(kind, address, patch, part)),
      delete: (kind, address, options) =>
        call("delete", kind.kind, address.name, address, () => api.delete(kind, address, options)),
      evict: (pod) => call("evict", "Pod", pod.name, pod, () => api.evict(pod)),
      version: () => api.version(),
    };
  }

  /** The same API, with each of its methods a call that a crash, a pause or a fault can meet. All must be async. */
  remote<Api extends object>(api: Api): Api {
    return new Proxy(api, {
      get: (_api, verb) => {
        const member: unknown = Reflect.get(api, verb);
        if (typeof member !== "function") return member;
        return (...parameters: unknown[]) =>
          this.call({ target: "cloud", verb: String(verb), body: parameters[0] }, () => member.apply(api, parameters));
      },
    });
  }

  /** Undefined if it may run now. For a dead process it never resolves. */
  #turn(): Promise<void> | undefined {
    if (!this.alive) return new Promise(() => {});
    const leftMs = this.#pausedUntil - this.clock.now();
    return leftMs > 0 ? this.clock.sleep(leftMs) : undefined;
  }

  #count({ verb, kind = "", name = "" }: Request): void {
    if (this.#burst.at !== this.clock.now()) this.#burst = { at: this.clock.now(), calls: 0 };
    if (++this.#burst.calls <= MAX_CALLS_PER_INSTANT) return;
    this.crash();
    this.network.clock.after(0, () => {
      throw new Error(`${this.name} loops with no pause, on ${verb} ${kind} ${name}`);
    });
  }

  async *#list<T extends KubeObject>(api: KubeApi, kind: Kind, query?: Query): AsyncIterable<Page<T>> {
    const pages = api.list<T>(kind, query)[Symbol.asyncIterator]();
    for (;;) {
      const page = await this.call({ target: "kube", verb: "list", kind: kind.kind }, () => pages.next());
      if (page.done) return;
      yield page.value;
    }
  }

  async *#watch<T extends KubeObject>(
    api: KubeApi,
    kind: Kind,
    query: Query,
    version: string,
    signal: AbortSignal,
  ): AsyncIterable<WatchEvent<T>> {
    await this.call({ target: "kube", verb: "watch", kind: kind.kind }, async () => {});
    const watch = linkedAbort(signal);
    let failure: Error | undefined;
    const drop = (error?: Error): void => {
      failure = error;
      watch.abort();
    };
    this.#watches.add(drop);
    try {
      for await (const event of api.watch<T>(kind, query, version, watch.signal)) {
        if (!this.alive) break;
        const lagMs = this.network.deliveryTime(kind.kind, event.object.metadata.resourceVersion) - this.clock.now();
        const wait = lagMs > 0 ? this.clock.sleep(lagMs, watch.signal) : this.#turn();
        if (wait) await wait;
        if (!watch.signal.aborted) yield event;
      }
    } finally {
      this.#watches.delete(drop);
      watch.abort();
    }
    await this.#turn();
    if (failure) throw failure;
  }
}
