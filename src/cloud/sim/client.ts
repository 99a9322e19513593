import { SECOND } from "../../model/duration.js";
import { messageOf } from "../../model/errors.js";
import { observed } from "../calls.js";
import type { CloudConnection } from "../provider.js";
import type { SimApi } from "./api.js";

const TIMEOUT_MS = 30 * SECOND;

/** Talks to `dovetail sim-cloud`. */
export function simClient(url: URL, connection: Pick<CloudConnection, "clock" | "observe">): SimApi {
  async function send<T>(method: keyof SimApi, argument: unknown): Promise<T> {
    const reply = await fetch(new URL(`/calls/${method}`, url), {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ argument }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error) => {
      throw new Error(`can't reach the simulated cloud at ${url.origin}: ${messageOf(error.cause ?? error)}`);
    });
    if (!reply.ok) throw new Error(`the simulated cloud refused ${method} with ${reply.status}: ${await reply.text()}`);
    return (await reply.json()) as T;
  }

  function call<T>(method: keyof SimApi, argument?: unknown): Promise<T> {
    return observed(
      connection,
      method,
      () => send<T>(method, argument),
      () => "RequestFailed",
    );
  }

  return {
    describe: () => call("describe"),
    instanceTypes: (nodeClass) => call("instanceTypes", nodeClass),
    launch: (order) => call("launch", order),
    list: (from) => call("list", from),
    get: (id) => call("get", id),
    terminate: (id) => call("terminate", id),
  };
}
