import { setMaxListeners } from "node:events";
import { createSecureContext } from "node:tls";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { Dispatcher } from "undici";
import type { Clock } from "../../host/clock.js";
import { dispatcherFor } from "../../host/network.js";
import { TokenBucket } from "../../host/token-bucket.js";
import { UnreachableError } from "../api.js";
import { errorText } from "../error-text.js";
import type { Access } from "./access.js";
import { type Credential, Credentials } from "./credentials.js";
import { RequestLane } from "./lane.js";
import { isByAdmission, parseStatus, Refusal } from "./refusal.js";

const MAX_RETRY_AFTER_SECONDS = 30;
/** What a kept connection gives when the other end has just closed it. */
const STALE_CONNECTION = ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"];
/** The system's and undici's codes for a connection that failed. A certificate that doesn't check out has none of them. */
const CONNECTION_FAULT = /^(?:E(?!RR_|PROTO)[A-Z_]+|UND_ERR_(?:SOCKET|ABORTED|\w+_TIMEOUT))$/;
/** The server is asked to end each watch sooner than this, so a watch that is silent for so long has lost its connection. */
export const WATCH_SILENCE_MS = 30_000;

export interface ApiRequest {
  /** For messages, such as `list pods`. */
  readonly action: string;
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly lane: "ordinary" | "create" | "lease" | "watch";
  readonly body?: unknown;
  readonly contentType?: string;
  readonly signal?: AbortSignal;
  /** Called just before each attempt. It throws to stop it. */
  readonly check?: () => void;
}

export interface Rate {
  readonly qps: number;
  readonly burst: number;
}

type Reply = Dispatcher.ResponseData;
type Attempt<T> = { value: T } | { error: Error; retryMs: number | undefined };

/** Sends requests to one API server: credentials, rate limits, timeouts and the retries that are always safe. */
export class Transport {
  private readonly closed = new AbortController();
  private readonly credentials: Credentials;
  private readonly lanes: Record<ApiRequest["lane"], RequestLane>;
  private readonly origin: string;
  private current: { readonly cert: string | undefined; readonly dispatcher: Dispatcher } | undefined;
  /** A plugin may replace the client certificate while watches still use the last one's connections. */
  private readonly dispatchers = new Set<Dispatcher>();

  constructor(
    private readonly access: Access,
    { qps, burst }: Rate,
    private readonly clock: Clock,
    watchSilenceMs = WATCH_SILENCE_MS,
  ) {
    setMaxListeners(Number.POSITIVE_INFINITY, this.closed.signal);
    this.origin = new URL(access.server).origin;
    this.credentials = new Credentials(access.identity, clock, this.closed.signal);
    // The server itself gives up after 60 s.
    const limited = (slots: number): RequestLane =>
      new RequestLane({ slots, bucket: new TokenBucket(clock, qps, burst), timeoutMs: 65_000, attempts: 10 });
    this.lanes = {
      ordinary: limited(32),
      // Each new object sets off many more writes, which must not hold up the next one.
      create: limited(16),
      lease: new RequestLane({ slots: 16, timeoutMs: 10_000, attempts: 2 }),
      watch: new RequestLane({ slots: Number.POSITIVE_INFINITY, timeoutMs: watchSilenceMs, attempts: 2 }),
    };
  }

  json<T>(call: ApiRequest): Promise<T> {
    return this.send(call, async (reply) => {
      const text = await textOf(reply);
      try {
        return JSON.parse(text);
      } catch {
        // The parser's message would quote the reply, which may be a Secret.
        throw new Error("the reply is not JSON");
      }
    });
  }

  stream(call: ApiRequest): Promise<AsyncIterable<Uint8Array>> {
    return this.send(call, async (reply) => this.chunksOf(call, reply));
  }

  /** Fails the requests that are under way or waiting. */
  async close(): Promise<void> {
    this.closed.abort();
    await Promise.all([...this.dispatchers].map((dispatcher) => dispatcher.destroy()));
  }

  private async send<T>(call: ApiRequest, read: (reply: Reply) => Promise<T>): Promise<T> {
    const lane = this.lanes[call.lane];
    for (let attempts = 1; ; attempts++) {
      const result = await lane.run(() => this.attempt(call, read, attempts === 1), this.closed.signal);
      if ("value" in result) return result.value;
      if (result.retryMs === undefined || attempts >= lane.limits.attempts) throw result.error;
      await this.clock.sleep(result.retryMs, call.signal ?? this.closed.signal);
    }
  }

  private async attempt<T>(call: ApiRequest, read: (reply: Reply) => Promise<T>, first: boolean): Promise<Attempt<T>> {
    if (this.closed.signal.aborted) throw new Error(`can't ${call.action}: the connection is closed`);
    const credential = await this.credentials.get();
    call.check?.();
    try {
      const reply = await this.request(call, credential);
      if (reply.statusCode < 300) return { value: await read(reply) };
      const error = new Refusal(call.action, reply.statusCode, parseStatus(await textOf(reply)));
      const renewable = error.status === 401 && this.credentials.refused(credential);
      return { error, retryMs: renewable && first ? 0 : retryAfterMs(call, error, reply) };
    } catch (cause) {
      const { code = "" } = cause as NodeJS.ErrnoException;
      const isRepeatable = first && call.method === "GET" && STALE_CONNECTION.includes(code);
      return { error: this.failure(call, cause), retryMs: isRepeatable ? 0 : undefined };
    }
  }

  private async *chunksOf(call: ApiRequest, { body }: Reply): AsyncIterable<Uint8Array> {
    try {
      yield* body;
    } catch (cause) {
      throw this.failure(call, cause);
    }
  }

  private failure({ action }: ApiRequest, cause: unknown): Error {
    const { code = "" } = cause as NodeJS.ErrnoException;
    const message = `can't ${action} at ${this.access.server}: ${errorText(cause) || code}`;
    return CONNECTION_FAULT.test(code) ? new UnreachableError(message) : new Error(message);
  }

  private request(call: ApiRequest, credential: Credential): Promise<Reply> {
    const { server, serverName, compress, impersonation } = this.access;
    const { timeoutMs } = this.lanes[call.lane].limits;
    const streams = call.lane === "watch";
    const options = {
      origin: this.origin,
      path: server.slice(this.origin.length) + call.path,
      method: call.method,
      headers: {
        accept: "application/json",
        "accept-encoding": compress && !streams ? "gzip" : undefined,
        "content-type": call.body === undefined ? undefined : (call.contentType ?? "application/json"),
        "user-agent": "dovetail",
        authorization: credential.authorization,
        ...impersonation,
      },
      body: JSON.stringify(call.body),
      // Without it here, undici checks the certificate against the URL's host.
      servername: serverName,
      signal: call.signal,
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    };
    return this.dispatcherWith(credential).request(options);
  }

  private dispatcherWith({ cert, key }: Credential): Dispatcher {
    if (this.current && this.current.cert === cert) return this.current.dispatcher;
    const { ca, insecure, serverName, proxyUrl } = this.access;
    // As for kubectl, any certificate in the kubeconfig is trusted, whether it is a root or an intermediate.
    const trust = { ca, allowPartialTrustChain: true };
    // Each connection would otherwise parse the certificates and keep a copy.
    const secureContext = createSecureContext({ ...trust, cert, key });
    const tls = { secureContext, rejectUnauthorized: !insecure, servername: serverName };
    const dispatcher = dispatcherFor(this.origin, { proxyUrl, tls });
    const old = this.current?.dispatcher;
    old?.close(() => this.dispatchers.delete(old));
    this.dispatchers.add(dispatcher);
    this.current = { cert, dispatcher };
    return dispatcher;
  }
}

async function textOf({ headers, body }: Reply): Promise<string> {
  if (headers["content-encoding"] !== "gzip") return body.text();
  return (await promisify(gunzip)(await body.arrayBuffer())).toString();
}

/** A 429 means that nothing was done, so any request may be repeated. After a 5xx only a read may. */
function retryAfterMs(call: ApiRequest, refusal: Refusal, { headers }: Reply): number | undefined {
  const seconds = Number(headers["retry-after"]);
  const repeatable =
    refusal.status === 429
      ? !refusal.byDisruptionBudget && !isByAdmission(refusal.body)
      : refusal.status >= 500 && call.method === "GET";
  return repeatable && seconds >= 0 ? Math.min(seconds, MAX_RETRY_AFTER_SECONDS) * 1000 : undefined;
}
