import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface FakeRequest {
  method: string;
  url: URL;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
}

export interface FakeReply {
  status?: number;
  headers?: Record<string, string>;
  body?: string;
}

/**
 * A fake cloud, as a function. `"hang up"` drops the connection with no reply. Under the virtual clock, which allows
 * no real I/O, give the same function to the SDK as its transport.
 */
export type Handler = (request: FakeRequest) => Promise<FakeReply | "hang up"> | FakeReply | "hang up";

export interface Loopback {
  /** With no closing slash. */
  url: string;
  close(): Promise<void>;
}

/** Serves a fake on a free port of 127.0.0.1. A fault in the fake itself is a 500 that shows its stack. */
export async function serve(handle: Handler, tls?: { key: string; cert: string }): Promise<Loopback> {
  // Alibaba's SDK puts a launch's user data in the URL.
  const options = { maxHeaderSize: 2 ** 17 };
  const server = tls ? createTlsServer({ ...tls, ...options }) : createServer(options);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const scheme = tls ? "https" : "http";
  const url = `${scheme}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  server.on("request", async (request, response) => {
    try {
      const { method, headers } = request;
      const reply = await handle({
        method,
        headers,
        url: new URL(request.url, `${scheme}://${headers.host}`),
        body: await text(request),
      });
      if (reply === "hang up") response.destroy();
      else response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
    } catch (error) {
      response.writeHead(500).end((error as Error).stack);
    }
  });
  return {
    url,
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

export function json(value: unknown, status = 200, headers = {}): FakeReply {
  return { status, headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(value) };
}

/** One page of a listing whose token is an offset. */
export function page<T>(items: readonly T[], token: string | undefined, size: number): { items: T[]; next?: string } {
  const end = Number(token ?? 0) + size;
  return { items: items.slice(end - size, end), next: end < items.length ? String(end) : undefined };
}

/** A cloud's rate limit: it refuses, where a client's bucket would wait. */
export class RateLimit {
  private tokens: number;
  private at: number;

  constructor(
    private readonly clock: { now(): number },
    private readonly size: number,
    private readonly perSecond: number,
  ) {
    this.tokens = size;
    this.at = clock.now();
  }

  allows(count = 1): boolean {
    this.tokens = Math.min(this.size, this.tokens + ((this.clock.now() - this.at) / 1000) * this.perSecond);
    this.at = this.clock.now();
    if (this.tokens < count) return false;
    this.tokens -= count;
    return true;
  }
}
