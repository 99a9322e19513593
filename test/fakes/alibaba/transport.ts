/** The ways from Alibaba's SDK to the fake. None lets it look for other credentials or a metadata service. */
import { EventEmitter } from "node:events";
import httpx from "httpx";
import { credentials } from "../../../src/cloud/alibaba/sdk.js";
import { serveHttps } from "../live.js";
import type { Handler } from "../loopback.js";
import { ACCESS_KEY, CLUSTER, REGION } from "./account.js";

export function settingsFor(url: string): Record<string, string> {
  const endpoints = ["ECS", "VPC", "CS"].map((product) => [`ALIBABA_CLOUD_${product}_ENDPOINT`, url]);
  return { CLUSTER_ID: CLUSTER, REGION_ID: REGION, ...Object.fromEntries(endpoints) };
}

/**
 * With no socket, for the virtual clock: from now on all that the SDKs send in this process goes to the handler. They
 * still sign each call and read each reply.
 */
export function inProcess(handle: Handler) {
  async function request(url: string, { method, headers, data }) {
    const lowered = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
    const body = String(data?.value ?? data ?? "");
    const reply = await handle({ method, url: new URL(url), headers: Object.fromEntries(lowered), body });
    // As httpx words it.
    if (reply === "hang up")
      throw Object.assign(new Error(`socket hang up${method} ${url} failed.`), { code: "ECONNRESET" });
    return new Response(reply.status ?? 200, reply.headers ?? {}, Buffer.from(reply.body ?? ""));
  }
  Object.assign(httpx, { request, read: async (response: Response) => response.bytes });
  const config = new credentials.Config({
    type: "access_key",
    accessKeyId: ACCESS_KEY.id,
    accessKeySecret: ACCESS_KEY.secret,
  });
  return { credential: new credentials.default(config) };
}

/** A real stream needs turns of the event loop, in which virtual time would run on. */
class Response extends EventEmitter {
  constructor(
    readonly statusCode: number,
    readonly headers: object,
    readonly bytes: Buffer,
  ) {
    super();
    this.on("newListener", (event) => {
      if (event === "end") queueMicrotask(() => this.emit("data", bytes) && this.emit("end"));
    });
  }
}

/** Serves the fake over HTTPS until the test ends. With `env`, a `dovetail` process finds its key by the vendor's chain. */
export async function listen(handle: Handler) {
  const { url, caFile } = await serveHttps(handle, "alibaba.test");
  const env = {
    ...settingsFor(url),
    NODE_EXTRA_CA_CERTS: caFile,
    ALIBABA_CLOUD_ACCESS_KEY_ID: ACCESS_KEY.id,
    ALIBABA_CLOUD_ACCESS_KEY_SECRET: ACCESS_KEY.secret,
    ALIBABA_CLOUD_ECS_METADATA_DISABLED: "true",
  };
  return { url, env };
}
