import { createHttpPoller, type OperationResponse } from "@azure/core-lro";
import type { TokenCredential } from "@azure/identity";
import { type Client, type ClientOptions, getClient, type PathUncheckedResponse } from "@azure-rest/core-client";
import { SECOND } from "../../model/duration.js";
import { allPages, type CallFailure, CallLimiter } from "../calls.js";
import type { CloudConnection } from "../provider.js";
import { AzureError, codeOf, type ErrorDetail, hasStatus } from "./errors.js";

interface AzureCall {
  /** For metrics: the operation's id in Azure's specification. */
  readonly name: string;
  /** A path with its query, or a link that the same endpoint gave. */
  readonly url: string;
  readonly method?: "get" | "put" | "post" | "delete";
  readonly headers?: Record<string, string>;
  readonly body?: object;
}

const RETRIED = [408, 429, 500, 502, 503, 504];
const TIMEOUT_MS = 60 * SECOND;
const POLL_MS = 3 * SECOND;

/** One endpoint of Azure. Calls are paced and retried on the clock, and none goes to another host. */
export class AzureApi {
  private readonly client: Client;
  private readonly reads: CallLimiter;
  private readonly writes: CallLimiter;
  /** AKS has limits of its own, far below Resource Manager's: one for reading operations, and one for the rest. */
  private readonly aks: CallLimiter;
  private readonly aksOperations: CallLimiter;

  constructor(
    private readonly connection: CloudConnection,
    private readonly origin: string,
    options: ClientOptions,
    credential?: TokenCredential,
  ) {
    const own = { ...options, retryOptions: { maxRetries: 0 }, redirectOptions: { maxRetries: 0 } };
    this.client = credential ? getClient(origin, credential, own) : getClient(origin, own);
    // Calls to AKS count against Resource Manager's limits too, so these leave room for them.
    this.reads = new CallLimiter(connection, [20, 180], judge);
    this.writes = new CallLimiter(connection, [9, 140], judge);
    this.aks = new CallLimiter(connection, [0.95, 55], judge);
    this.aksOperations = new CallLimiter(connection, [1.9, 180], judge);
  }

  async get<T>(name: string, url: string): Promise<T> {
    const { body } = await this.send({ name, url });
    if (typeof body !== "object" || body === null) throw new Error(`Azure's reply to ${name} is not a JSON object`);
    return body;
  }

  list<T>(name: string, url: string): Promise<T[]> {
    return allPages(async (link) => {
      const { value, nextLink } = await this.get<{ value?: T[]; nextLink?: string }>(name, link ?? url);
      return [value, nextLink];
    });
  }

  /** Every call must be safe to repeat. A refusal rejects with an `AzureError`. */
  async send(call: AzureCall): Promise<PathUncheckedResponse> {
    const { readOnly } = this.connection;
    const isRead = (call.method ?? "get") === "get";
    if (readOnly && !isRead) throw new Error(`${call.name} would change the subscription, which is only being read`);
    const url = new URL(call.url, this.origin);
    if (url.origin !== this.origin) throw new Error(`${call.name} was sent on to ${url.origin}, not ${this.origin}`);
    return this.limiterOf(url.pathname, isRead).call(call.name, () => this.once(call, url));
  }

  /** Makes a resource as `begin` does, but leaves one of that name as it is. */
  async create(call: Pick<AzureCall, "name" | "url" | "body">, waitMs: number): Promise<void> {
    await this.begin({ ...call, method: "put", headers: { "if-none-match": "*" } }, waitMs).catch((error) => {
      if (!hasStatus(error, 412)) throw error;
    });
  }

  /**
   * Starts a long-running operation, and follows it for up to `waitMs` while reads are to spare. It rejects if the
   * operation is seen to fail, and resolves if it has succeeded or is still going on.
   */
  async begin(call: AzureCall, waitMs: number): Promise<void> {
    const { clock } = this.connection;
    let last = await this.send(call);
    const poller = createHttpPoller(
      {
        sendInitialRequest: async () => operationResponse(last),
        sendPollRequest: async (url) => {
          last = await this.send({ name: "Operations_Get", url });
          return operationResponse(last);
        },
      },
      { resolveOnUnsuccessful: true, skipFinalGet: true },
    );
    await poller.submitted();
    const deadline = clock.now() + waitMs;
    while (!poller.isDone) {
      const pauseMs = this.retryAfterMs(last) ?? POLL_MS;
      if (clock.now() + pauseMs > deadline) return;
      await clock.sleep(pauseMs);
      if (!(isAks(call.url) ? this.aksOperations : this.reads).hasRoom()) return;
      // An operation that can't be read may still succeed. Its resource tells.
      if (!(await poller.poll().catch(() => undefined))) return;
    }
    if (poller.operationState?.status !== "succeeded") throw new AzureError(0, errorIn(last));
  }

  private limiterOf(path: string, isRead: boolean): CallLimiter {
    if (isAks(path)) return /\/operation(s|results)\//i.test(path) ? this.aksOperations : this.aks;
    return isRead ? this.reads : this.writes;
  }

  private async once({ method = "get", headers, body }: AzureCall, url: URL): Promise<PathUncheckedResponse> {
    const request = { headers, body, timeout: TIMEOUT_MS, skipUrlEncoding: true };
    const reply = await this.client.pathUnchecked(url.href)[method](request);
    const status = Number(reply.status);
    if (status < 300) return reply;
    throw new AzureError(status, errorIn(reply), this.retryAfterMs(reply));
  }

  /** The header holds seconds or a date. */
  private retryAfterMs({ headers }: PathUncheckedResponse): number | undefined {
    const text = headers["retry-after"] ?? "";
    const ms = /^\d+$/.test(text) ? Number(text) * SECOND : Date.parse(text) - this.connection.clock.now();
    return ms > 0 ? ms : undefined;
  }
}

function isAks(path: string): boolean {
  return /\/providers\/Microsoft\.ContainerService\//i.test(path);
}

function judge(error: unknown): CallFailure {
  const code = codeOf(error);
  if (error instanceof AzureError)
    return { code, isPassing: RETRIED.includes(error.status), retryAfterMs: error.retryAfterMs };
  // The SDK's name for a call that got no reply.
  return { code, isPassing: (error as Error).name === "RestError" };
}

/** AKS leaves the `error` wrapper out of some of its replies. */
function errorIn({ body }: PathUncheckedResponse): ErrorDetail | undefined {
  return body?.error ?? body?.properties?.status?.provisioningError ?? body;
}

function operationResponse(reply: PathUncheckedResponse): OperationResponse {
  const { status, request, headers, body } = reply;
  return { flatResponse: body, rawResponse: { statusCode: Number(status), request, headers, body } };
}
