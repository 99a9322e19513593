import http from "node:http";
import https from "node:https";
import type { ConnectionOptions } from "node:tls";
import { type AgentConnectOpts, Agent as RoutingAgent } from "agent-base";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { proxyFor } from "./proxy.js";

// A private certificate authority needs no code: Node adds NODE_EXTRA_CA_CERTS to what every client here trusts.

interface Route {
  /** Overrides the environment's proxy. */
  readonly proxyUrl?: string;
  readonly tls?: Pick<ConnectionOptions, "secureContext" | "servername" | "rejectUnauthorized">;
}

/** For undici's calls to one origin. */
export function dispatcherFor(url: string | URL, { proxyUrl, tls = {} }: Route = {}): Dispatcher {
  const uri = proxyUrl ?? proxyFor(url);
  return uri ? new ProxyAgent({ uri, requestTls: tls }) : new Agent({ connect: tls });
}

/** For an SDK that is built on `node:http`. It serves both HTTP and HTTPS, and picks the proxy for each request. */
export function nodeAgent(): http.Agent {
  return new EnvironmentAgent({ keepAlive: true });
}

class EnvironmentAgent extends RoutingAgent {
  private readonly agents = new Map<string, http.Agent>();

  connect(
    _request: http.ClientRequest,
    { secureEndpoint: secure, host = "localhost", port }: AgentConnectOpts,
  ): http.Agent {
    const proxy = proxyFor(`${secure ? "https" : "http"}://${host.includes(":") ? `[${host}]` : host}:${port}`);
    const key = `${secure} ${proxy}`;
    const agent = this.agents.get(key) ?? agentFor(secure, proxy);
    this.agents.set(key, agent);
    return agent;
  }

  override destroy(): void {
    for (const agent of this.agents.values()) agent.destroy();
    super.destroy();
  }
}

function agentFor(secure: boolean, proxy: string | undefined): http.Agent {
  const options = { keepAlive: true };
  if (proxy) return secure ? new HttpsProxyAgent(proxy, options) : new HttpProxyAgent(proxy, options);
  return secure ? new https.Agent(options) : new http.Agent(options);
}
