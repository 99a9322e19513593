/** An API server for a half-empty cluster in which nothing changes. Its pages are ready before they are asked for. */
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { basename } from "node:path";
import { SECOND } from "../../src/model/duration.js";
import type { Catalog } from "../../src/model/instance-type.js";
import { nodePool } from "../../test/objects.js";
import { nodeObject, podObject } from "../savings/objects.js";
import { requirements, services, ZONES } from "./services.js";

export const [NODES, PODS, PENDING] = [5000, 150_000, 1000];
const PAGE = 500;
const REPLICAS = 50;
const EMPTY = JSON.stringify({ metadata: { resourceVersion: "1" }, items: [] });

/** Listens on a free port of 127.0.0.1. */
export async function serveCluster(catalog: Catalog): Promise<Server> {
  const pages = pagesByPlural(catalog);
  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "http://localhost");
    if (query.has("watch")) {
      response.flushHeaders();
      setTimeout(() => response.end(), Number(query.get("timeoutSeconds")) * SECOND).unref();
    } else response.end(pages.get(basename(pathname))?.[Number(query.get("continue"))] ?? EMPTY);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

function pagesByPlural(catalog: Catalog): Map<string, Buffer[]> {
  const types = catalog.types.filter(({ name }) => ["r6i.12xlarge", "r5.12xlarge"].includes(name));
  const workloads = services("service", PODS / REPLICAS);
  const pool = nodePool("default", {}, { requirements: requirements() });
  const node = (index: number) =>
    nodeObject(`node-${index}`, index, types[index % 2], ZONES[index % ZONES.length], "default");
  const claim = (index: number) => {
    const { metadata, spec, status } = node(index);
    const conditions = [{ type: "Initialized", status: "True", lastTransitionTime: metadata.creationTimestamp }];
    const { capacity, allocatable } = status;
    return {
      metadata: { ...metadata, name: `claim-${index}` },
      spec: { ...pool.spec.template.spec, expireAfter: "Never" },
      status: { providerID: spec.providerID, nodeName: metadata.name, capacity, allocatable, conditions },
    };
  };
  // Dealt in turn, a service's pods are spread over the zones and stand on nodes of their own.
  const pod = (index: number) => {
    const workload = workloads[Math.floor(index / REPLICAS)];
    if (index >= PENDING) return podObject(workload, index, `node-${index % NODES}`);
    const status = {
      phase: "Pending",
      conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }],
    };
    return { ...podObject({ ...workload, cpu: 40_000 + workload.cpu }, index, undefined), status };
  };
  return new Map([
    ["pods", pagesOf(PODS, pod)],
    ["nodes", pagesOf(NODES, node)],
    ["nodeclaims", pagesOf(NODES, claim)],
    ["nodepools", pagesOf(1, () => pool)],
    ["kwoknodeclasses", pagesOf(1, () => ({ metadata: { name: "default" } }))],
  ]);
}

/** A page's token is its number. */
function pagesOf(count: number, make: (index: number) => object): Buffer[] {
  return Array.from({ length: Math.ceil(count / PAGE) }, (_, page) => {
    const left = count - page * PAGE;
    const metadata = { resourceVersion: "1", continue: left > PAGE ? `${page + 1}` : undefined };
    const items = Array.from({ length: Math.min(PAGE, left) }, (_, at) => make(page * PAGE + at));
    return Buffer.from(JSON.stringify({ metadata, items }));
  });
}
