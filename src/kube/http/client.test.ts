import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { generate } from "selfsigned";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { selfSigned } from "../../../scripts/control-plane/certificate.js";
import { eventually } from "../../../scripts/control-plane/eventually.js";
import { serveProxy, serveTls } from "../../../test/fakes/tls.js";
import { systemClock } from "../../host/clock.js";
import { isOutage } from "../api.js";
import { FencedError, fence } from "../fence.js";
import { LEASE, NODE, POD } from "../kinds.js";
import { listAll } from "../list.js";
import { HttpKubeApi } from "./client.js";
import { loadAccess } from "./kubeconfig.js";
import { Transport } from "./transport.js";

const dir = mkdtempSync(join(tmpdir(), "dovetail-client-"));
afterAll(() => rmSync(dir, { recursive: true }));
const [serverCertificate, me] = await Promise.all([selfSigned("api.test"), selfSigned("me")]);
const WEB = { namespace: "shop", name: "web" };

const json =
  (body, code = 200, headers = {}) =>
  (response) =>
    response.writeHead(code, headers).end(JSON.stringify(body));
const refuse = (code, message = "no", headers = {}) => json({ kind: "Status", code, message }, code, headers);

/** A client of a server that gives `replies` in turn, and then empty objects. */
async function start(
  replies = [],
  {
    cluster = async (_port) => ({}),
    user = {},
    rate = { qps: 1000, burst: 1000 },
    certificate = serverCertificate,
    watchSilenceMs = undefined,
  } = {},
) {
  const requests = [];
  const tls = { ...certificate, requestCert: true, rejectUnauthorized: false };
  const port = await serveTls(tls, (request, response) => {
    const client = request.socket.getPeerCertificate().subject?.CN;
    requests.push({
      method: request.method,
      url: request.url,
      headers: request.headersDistinct,
      token: request.headers.authorization,
      client,
    });
    (replies.shift() ?? json({}))(response);
  });
  const endpoint = { server: `https://127.0.0.1:${port}`, "certificate-authority-data": btoa(serverCertificate.cert) };
  const config = {
    contexts: [{ name: "c", context: { cluster: "k", user: "u" } }],
    clusters: [{ name: "k", cluster: { ...endpoint, ...(await cluster(port)) } }],
    users: [{ name: "u", user }],
  };
  writeFileSync(join(dir, "config"), JSON.stringify(config));
  const clock = { ...systemClock, skewMs: 0, now: () => Date.now() + clock.skewMs };
  const transport = new Transport(
    loadAccess({ kubeconfig: join(dir, "config"), context: "c" }),
    rate,
    clock,
    watchSilenceMs,
  );
  onTestFinished(() => transport.close());
  return { api: new HttpKubeApi(transport), requests, clock, transport };
}

describe("reaching the server", () => {
  test("through a proxy, under a path, by another TLS name, with a client certificate, as someone else", async () => {
    const cluster = async (port) => ({
      server: "https://gateway.test/k8s/c-1",
      "tls-server-name": "api.test",
      "proxy-url": (await serveProxy(port)).url,
    });
    const user = {
      "client-certificate-data": btoa(me.cert),
      "client-key-data": btoa(me.key),
      as: "ada",
      "as-groups": ["a", "b"],
    };
    const { api, requests } = await start([json({ gitVersion: "v1.34.3-eks-113cf36" })], { cluster, user });
    expect(await api.version()).toBe("1.34.3");
    expect(requests).toMatchObject([
      {
        url: "/k8s/c-1/version",
        client: "me",
        headers: { "impersonate-user": ["ada"], "impersonate-group": ["a", "b"] },
      },
    ]);
  });

  test.each([
    [{ "certificate-authority-data": btoa(me.cert) }, /self-signed/],
    [{ "tls-server-name": "other.test" }, /does not match/],
  ])("a certificate that doesn't check out is refused (%#)", async (settings, message) => {
    const { api, requests } = await start([], { cluster: async () => settings });
    const error = await api.get(POD, WEB).catch((error) => error);
    expect([error.message, isOutage(error), requests]).toEqual([expect.stringMatching(message), false, []]);
  });

  test("the kubeconfig's authority may be an intermediate, and then its sibling's certificates are refused", async () => {
    const issue = async (name, ca, extension = { name: "basicConstraints", cA: true }) => {
      const options = { keyType: "ec", algorithm: "sha256", ca, extensions: [extension] };
      const { cert, private: key } = await generate([{ name: "commonName", value: name }], options);
      return { cert, key };
    };
    const root = await issue("root");
    const [issuer, sibling] = await Promise.all([issue("issuer", root), issue("sibling", root)]);
    const certificate = await issue("api", issuer, {
      name: "subjectAltName",
      altNames: [{ type: 7, ip: "127.0.0.1" }],
    });
    const trusting = async ({ cert }) =>
      (await start([], { certificate, cluster: async () => ({ "certificate-authority-data": btoa(cert) }) })).api;
    expect(await (await trusting(issuer)).get(POD, WEB)).toEqual({});
    await expect((await trusting(sibling)).get(POD, WEB)).rejects.toThrow(/certificate/);
  });

  test("unless the kubeconfig says to skip the check", async () => {
    const cluster = async () => ({ "certificate-authority-data": "", "insecure-skip-tls-verify": true });
    expect(await (await start([], { cluster })).api.get(POD, WEB)).toEqual({});
  });
});

describe("credentials", () => {
  test("a token file is read again after a minute, and on a 401", async () => {
    const { api, requests, clock } = await start([json({}), json({}), refuse(401)], { user: { tokenFile: "token" } });
    for (const token of ["one", "two", "three"]) {
      writeFileSync(join(dir, "token"), `${token}\n`);
      await api.get(POD, WEB);
      clock.skewMs = 60_000;
    }
    expect(requests.map(({ token }) => token)).toEqual(["Bearer one", "Bearer two", "Bearer two", "Bearer three"]);
  });

  function plugin(script, more = {}) {
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: process.execPath, interactiveMode: "Never" };
    return { user: { exec: { ...exec, args: ["-e", script], ...more } } };
  }

  test("a plugin runs once for many requests, and again on expiry or a 401", async () => {
    const script = `
      fs.writeFileSync(process.env.SEEN, process.env.KUBERNETES_EXEC_INFO);
      console.log(JSON.stringify({ status: { token: "t" + process.pid, expirationTimestamp: new Date(Date.now() + 9e5) } }));`;
    const options = plugin(script, { provideClusterInfo: true, env: [{ name: "SEEN", value: join(dir, "seen") }] });
    const { api, requests, clock } = await start([json({}), json({}), refuse(401), refuse(401)], options);
    await Promise.all([api.get(POD, WEB), api.get(POD, WEB)]);
    await expect(api.get(POD, WEB)).rejects.toThrow(/^can't get pods shop\/web: .* did not accept the credentials$/);
    await api.get(POD, WEB);
    clock.skewMs = 900_000;
    await api.get(POD, WEB);
    const tokens = requests.map(({ token }) => token);
    expect(tokens.map((token) => tokens.indexOf(token))).toEqual([0, 0, 0, 3, 4, 5]);
    expect(JSON.parse(readFileSync(join(dir, "seen"), "utf8")).spec).toMatchObject({
      interactive: false,
      cluster: { "certificate-authority-data": btoa(serverCertificate.cert) },
    });
  });

  test("a plugin may give a client certificate", async () => {
    const reply = JSON.stringify({ status: { clientCertificateData: me.cert, clientKeyData: me.key } });
    const { api, requests } = await start([], plugin(`console.log(${JSON.stringify(reply)})`));
    await api.get(POD, WEB);
    expect(requests).toMatchObject([{ client: "me", token: undefined }]);
  });

  test.each([
    [plugin("console.log('SECRET')"), /printed no ExecCredential with a token or a certificate$/],
    [plugin("console.log('SECRET'); process.exit(3)"), /failed with status 3$/],
    [plugin("", { command: "./nowhere", installHint: "Get it." }), /nowhere is not installed\nGet it\.$/],
  ])("a broken plugin is named, and its output is not (%#)", async (options, message) => {
    await expect((await start([], options)).api.get(POD, WEB)).rejects.toThrow(message);
  });
});

describe("requests", () => {
  const later = { "retry-after": "0" };
  const hangUp = (response) => response.destroy();

  test("names stay within their path segment", async () => {
    const { api, requests } = await start();
    await api.get(NODE, { name: "a?b#c%", namespace: "ignored" });
    for (const name of ["", "..", "a/b"]) await expect(api.delete(NODE, { name })).rejects.toThrow("not a valid name");
    await expect(api.delete(POD, { name: "web" })).rejects.toThrow("needs a namespace");
    expect(requests.map(({ url }) => url)).toEqual(["/api/v1/nodes/a%3Fb%23c%25"]);
  });

  test.each([
    ["a throttled write", (api) => api.evict(WEB), refuse(429, "Too many requests", later), 2],
    [
      "a budget's refusal",
      (api) => api.evict(WEB),
      refuse(429, "would violate the pod's disruption budget.", later),
      1,
    ],
    ["a read that met a 503", (api) => api.get(POD, WEB), refuse(503, "starting", later), 2],
    ["a write that met a 503", (api) => api.patch(POD, WEB, {}), refuse(503, "starting", later), 1],
    ["a read that was cut off", (api) => api.get(POD, WEB), hangUp, 2],
    ["a write that was cut off", (api) => api.create(POD, { metadata: WEB }), hangUp, 1],
  ])("%s is repeated only if that is safe", async (_name, call, reply, sent) => {
    const { api, requests } = await start([reply]);
    const [{ status }] = await Promise.allSettled([call(api)]);
    expect([requests.length, status]).toEqual([sent, sent === 2 ? "fulfilled" : "rejected"]);
  });

  test.each([
    [500, 'admission webhook "policy.example.com" denied the request: not today', 400],
    [500, 'Internal error occurred: failed calling webhook "policy.example.com": no endpoints', 400],
    [429, 'admission webhook "policy.example.com" denied the request: later', 429],
    [500, "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.", 500],
  ])(
    "a %i that says %s is a refusal: it is sent once, and the caller gets its words",
    async (code, message, status) => {
      const { api, requests } = await start([refuse(code, message, later)]);
      await expect(api.evict(WEB)).rejects.toMatchObject({ status, message: expect.stringContaining(message) });
      expect(requests).toHaveLength(1);
    },
  );

  test("a watch asks the server to end it within 25 s, and one that falls silent fails as an outage", async () => {
    const { api, requests } = await start([(response) => response.flushHeaders()], { watchSilenceMs: 100 });
    await expect(api.watch(NODE, {}, "1", new AbortController().signal).next()).rejects.toSatisfy(isOutage);
    expect(Number(/timeoutSeconds=(\d+)/.exec(requests[0].url)[1])).toBeLessThanOrEqual(25);
  });

  test("a gateway's 404 doesn't mean that the object is gone", async () => {
    const { api } = await start([refuse(404), (response) => response.writeHead(404).end("<h1>No\nroute</h1>")]);
    expect(await api.get(POD, WEB)).toBeUndefined();
    await expect(api.get(POD, WEB)).rejects.toThrow("can't get pods shop/web: HTTP 404 <h1>No route</h1>");
  });

  test("a listing whose token expires is begun again, and may be compressed", async () => {
    const page = (name, token) => ({
      items: [{ metadata: { name } }],
      metadata: { resourceVersion: "1", continue: token },
    });
    const zipped = (response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(JSON.stringify(page("c"))));
    const { api, requests } = await start([json(page("a", "x")), refuse(410), json(page("b", "y&")), zipped]);
    expect((await listAll(api, NODE)).map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
      "Node b",
      "Node c",
    ]);
    expect(requests.at(-1).url).toBe("/api/v1/nodes?limit=500&continue=y%26");
  });

  test("each page is asked for before the one before it is handed over, and no item is lost", async () => {
    const names = Array.from({ length: 180 }, (_, index) => `${index}`);
    const page = (at, token) => ({
      items: names.slice(at * 60, at * 60 + 60).map((name) => ({ metadata: { name } })),
      metadata: { resourceVersion: "1", continue: token },
    });
    const { api } = await start([json(page(0, "x")), json(page(1, "y")), json(page(2))]);
    let sent = 0;
    const count = () => sent++;
    subscribe("undici:client:sendHeaders", count);
    onTestFinished(() => void unsubscribe("undici:client:sendHeaders", count));
    const read = [];
    for await (const { items } of api.list(NODE)) read.push(...items.map(({ metadata }) => [metadata.name, sent]));
    expect(read.map(([name]) => name)).toEqual(names);
    expect(read[60]).toEqual(["60", 3]);
  });

  test("a watch joins split characters, throws an error event, and ends quietly on abort", async () => {
    const added = Buffer.from(`${JSON.stringify({ type: "ADDED", object: { name: "é" } })}\n`);
    const expired = `${JSON.stringify({ type: "ERROR", object: { kind: "Status", code: 410 } })}\n`;
    const split = (response) => {
      for (const byte of added) response.write(Buffer.of(byte));
      response.end(expired);
    };
    const { api } = await start([split, (response) => response.write(added)]);
    const stop = new AbortController();
    const first = api.watch(NODE, {}, "1", stop.signal);
    expect((await first.next()).value.object).toEqual({ name: "é" });
    await expect(first.next()).rejects.toMatchObject({ status: 410 });
    for await (const _event of api.watch(NODE, {}, "1", stop.signal)) stop.abort();
  });

  test("a lease is written by PUT, and passes writes that wait for the rate limit, and closing fails those", async () => {
    const { api, requests, transport } = await start([], { rate: { qps: 0.001, burst: 1 } });
    await api.patch(POD, WEB, {});
    const waiting = expect(api.patch(POD, WEB, {})).rejects.toThrow("closed");
    await api.patch(LEASE, WEB, {});
    await transport.close();
    await waiting;
    expect(requests.map(({ method }) => method)).toEqual(["PATCH", "GET", "PUT"]);
  });

  test("a write that waited its turn is not sent once the fence has closed", async () => {
    const held = [];
    const { api, requests } = await start(Array(40).fill((response) => held.push(response)));
    let leads = true;
    const writes = Promise.allSettled(Array.from({ length: 40 }, () => fence(api, () => leads).patch(POD, WEB, {})));
    await eventually(() => held.length === 32, { intervalMs: 10 });
    leads = false;
    for (const response of held) response.end("{}");
    expect((await writes).filter(({ reason }) => reason instanceof FencedError)).toHaveLength(8);
    expect(requests).toHaveLength(32);
  });
});
