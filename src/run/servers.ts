import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { InputError, messageOf } from "../model/errors.js";
import type { Controller } from "./controller.js";
import type { PrometheusMetrics } from "./metrics/prometheus.js";

type Routes = ReadonlyMap<string, (response: ServerResponse) => unknown>;

export function metricsRoutes(metrics: PrometheusMetrics): Routes {
  const scrape = (response: ServerResponse): Promise<void> =>
    pipeline(metrics.scrape(), response.writeHead(200, { "content-type": metrics.contentType }));
  return new Map([["/metrics", scrape]]);
}

/** They are served before there is a controller, since reaching a cloud may take a while. */
export function probeRoutes(controller: () => Pick<Controller, "ready" | "stuck"> | undefined): Routes {
  const answer = (response: ServerResponse, problem?: string): unknown =>
    response.writeHead(problem ? 503 : 200, { "content-type": "text/plain" }).end(`${problem ?? "ok"}\n`);
  const stuck = (): string | undefined => controller()?.stuck();
  const liveness = (response: ServerResponse): unknown => answer(response, stuck() && `${stuck()} is stuck`);
  return new Map([
    ["/healthz", liveness],
    ["/health-check", liveness],
    ["/readyz", (response) => answer(response, controller()?.ready() ? undefined : "not ready")],
  ]);
}

/** `flag` is for the message when the port is taken. */
export async function serve(port: number, flag: string, routes: Routes, host?: string): Promise<Server> {
  const server = createServer(async (request, response) => {
    const route = routes.get(request.url?.split("?")[0] ?? "");
    try {
      await (route ? route(response) : response.writeHead(404).end());
    } catch {
      // A scraper that hangs up is no fault of ours.
      response.destroy();
    }
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new InputError(`${flag}: can't listen on port ${port}: ${messageOf(error)}`);
  });
  return server;
}
