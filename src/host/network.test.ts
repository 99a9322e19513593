import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { selfSigned } from "../../scripts/control-plane/certificate.js";
import { outputOf } from "../../scripts/control-plane/child.js";
import { serveProxy, serveTls } from "../../test/fakes/tls.js";

/** Node reads NODE_EXTRA_CA_CERTS only when it starts, so the clients run in a process of their own. */
const CLIENTS = `
  import https from "node:https";
  import { text } from "node:stream/consumers";
  import { dispatcherFor, nodeAgent } from "./dist/host/network.js";
  const agent = nodeAgent();
  for (const origin of process.argv.slice(1)) {
    for (const _ of [1, 2]) console.log(await text(await new Promise((resolve) => https.get(origin, { agent }, resolve))));
    console.log(await (await dispatcherFor(origin).request({ origin, path: "/", method: "GET" })).body.text());
  }
  process.exit();
`;

test("both kinds of client honour HTTPS_PROXY and a private CA, and keep their connections", async () => {
  const certificate = await selfSigned("cloud.test");
  const dir = mkdtempSync(join(tmpdir(), "dovetail-network-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  writeFileSync(join(dir, "ca.pem"), certificate.cert);
  const port = await serveTls(certificate, (request, response) => response.end(request.headers.host));
  const proxy = await serveProxy(port);

  const env = {
    HTTPS_PROXY: proxy.url.replace("//", "//me:pw@"),
    NO_PROXY: "other.test",
    NODE_EXTRA_CA_CERTS: join(dir, "ca.pem"),
  };
  const hosts = ["cloud.test", `127.0.0.1:${port}`];
  const args = ["--input-type=module", "-e", CLIENTS, ...hosts.map((host) => `https://${host}`)];
  expect((await outputOf(process.execPath, args, "", env)).trim().split("\n")).toEqual(
    hosts.flatMap((host) => [host, host, host]),
  );
  const tunnel = ["cloud.test:443", `Basic ${btoa("me:pw")}`];
  expect(proxy.tunnels.map(({ url, headers }) => [url, headers["proxy-authorization"]])).toEqual([tunnel, tunnel]);
});
