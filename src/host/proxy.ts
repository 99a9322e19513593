import { BlockList, isIP } from "node:net";

const LOOPBACK = ["localhost", "127.0.0.0/8", "::1"];

/**
 * The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY give for a URL, by the rules of Go programs, for which clusters'
 * settings are written: NO_PROXY may hold CIDR ranges, a domain covers its subdomains, and loopback is never proxied.
 */
export function proxyFor(url: string | URL, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const { protocol, hostname, port } = new URL(url);
  const secure = protocol === "https:";
  const proxy = (secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy)?.trim();
  if (!proxy) return undefined;

  const host = hostname.replace(/^\[|\]$/g, "");
  const exceptions = [...LOOPBACK, ...(env.NO_PROXY || env.no_proxy || "").toLowerCase().split(/[,\s]+/)];
  if (exceptions.some((entry) => covers(entry, host, port || (secure ? "443" : "80")))) return undefined;

  const address = proxy.includes("://") ? proxy : `http://${proxy}`;
  // The value stays out of the message, since it may hold a password.
  if (!URL.canParse(address)) throw new Error(`${secure ? "HTTPS_PROXY" : "HTTP_PROXY"} is not a URL`);
  return address;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*") return true;
  const [, name = entry, onlyPort = port] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return inRange(name, host);
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inRange(range: string, address: string): boolean {
  const [family, width] = isIP(address) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const [network = "", bits = `${width}`] = range.split("/");
  if (isIP(network) !== isIP(address) || !/^\d+$/.test(bits) || Number(bits) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}
