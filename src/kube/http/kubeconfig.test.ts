import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { selfSigned } from "../../../scripts/control-plane/certificate.js";
import { KubeconfigError } from "./config-error.js";
import { inClusterAccess } from "./in-cluster.js";
import { loadAccess } from "./kubeconfig.js";

const dir = mkdtempSync(join(tmpdir(), "dovetail-kubeconfig-"));
afterAll(() => rmSync(dir, { recursive: true }));
const { cert, key } = await selfSigned("me");

function save(name, content) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

const config = ({ cluster = "server: https://one.test", user = "token: SECRET", current = "c" } = {}) => `
current-context: ${current}
preferences: {}
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {${cluster}}}]
users: [{name: u, user: {${user}}}]
`;

test("the flag beats KUBECONFIG, which beats the home folder", () => {
  const [flag, variable] = ["flag", "variable", ".kube/config"].map((name, i) =>
    save(name, config({ cluster: `server: s${i}.test` })),
  );
  expect(loadAccess({ kubeconfig: flag }, { KUBECONFIG: variable, HOME: dir }).server).toBe("https://s0.test");
  expect(loadAccess({}, { KUBECONFIG: variable, HOME: dir }).server).toBe("https://s1.test");
  expect(loadAccess({}, { KUBECONFIG: "", HOME: dir }).server).toBe("https://s2.test");
});

test("KUBECONFIG's files merge, the first to set a thing wins, and paths are relative to their own file", () => {
  const user = "client-certificate: me.crt, client-key: me.key, tokenFile: token";
  save("a/me.crt", cert);
  save("a/me.key", key);
  save("b/ca.crt", cert);
  const files = [
    join(dir, "missing"),
    save("empty", ""),
    save(
      "a/config",
      `{clusters: null, users: [{name: u, user: {${user}}}], contexts: [{name: d, context: {cluster: k, namespace: shop}}]}`,
    ),
    save("b/config", config({ cluster: "server: 'https://one.test/k8s/c-1/', certificate-authority: ca.crt" })),
  ];
  const env = { KUBECONFIG: files.join(delimiter) };
  expect(loadAccess({}, env)).toMatchObject({
    server: "https://one.test/k8s/c-1",
    namespace: "default",
    ca: cert,
    identity: { cert, key, token: undefined, tokenFile: join(dir, "a/token") },
  });
  expect(loadAccess({ context: "d" }, env).namespace).toBe("shop");
});

test.each([
  ["CRLF and a byte order mark", `\uFEFF${config().replaceAll("\n", "\r\n")}`],
  ["UTF-16", Buffer.from(`\uFEFF${config()}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\uFEFF${config()}`, "utf16le").swap16()],
])("%s changes nothing", (_name, content) => {
  expect(loadAccess({ kubeconfig: save("odd", content) })).toEqual(loadAccess({ kubeconfig: save("clean", config()) }));
});

test("no credential goes to a server without TLS", () => {
  expect(loadAccess({ kubeconfig: save("plain", config({ cluster: "server: http://one.test" })) }).identity).toEqual(
    {},
  );
});

test.each([
  [`${config()}  - token: SECRET: [`, /bad:7: not valid YAML/],
  [config({ user: "password: *SECRET" }), /not valid YAML: unidentified alias/],
  [config({ user: "password: !SECRET x" }), /not valid YAML: unknown tag/],
  [config() + config({ cluster: "server: https://two.test" }), /bad:\d+: not valid YAML: duplicated mapping key/],
  ["SECRET", /bad: not a kubeconfig/],
  [config({ user: "token: [SECRET]" }), /bad: users\[0\]\.user\.token: .*expected string/],
  [config({ current: '""' }), /current-context is not set/],
  [config({ current: "prod" }), /there is no context "prod" \(found: c\)/],
  [config({ cluster: "" }), /cluster "k": server is not set/],
  [config({ cluster: "server: s, proxy-url: 'ftp://me:SECRET@p'" }), /cluster "k": proxy-url must be a URL/],
  [config({ cluster: "server: s, certificate-authority: nowhere" }), /certificate-authority: can't read .*nowhere/],
  [config({ user: "client-key-data: SECRET" }), /user "u": client-key-data is not PEM/],
  [config({ user: `client-certificate-data: ${btoa(cert)}` }), /needs client-key/],
  [
    config({ user: `client-certificate-data: ${btoa(cert)}, client-key-data: ${btoa(cert)}` }),
    /can't use the client cert/,
  ],
  [config({ user: "auth-provider: {name: oidc, config: {id-token: SECRET}}" }), /use an exec plugin/],
  [config({ user: "as-groups: [ops]" }), /need "as"/],
])("bad file %# is refused with %s, and no secret", (content, message) => {
  const load = () => loadAccess({ kubeconfig: save("bad", content) });
  expect(load).toThrow(KubeconfigError);
  expect(load).toThrow(message);
  expect(load).not.toThrow(/SECRET/);
});

test("a missing file is named, and never replaced by the pod's own cluster", () => {
  const env = { KUBECONFIG: join(dir, "nowhere"), KUBERNETES_SERVICE_HOST: "one.test", KUBERNETES_SERVICE_PORT: "443" };
  expect(() => loadAccess({}, env)).toThrow(/no kubeconfig at .*nowhere/);
  expect(() => loadAccess({ kubeconfig: join(dir, "typo") }, env)).toThrow(/can't read .*typo/);
});

test("a pod's settings come from its environment and service account", () => {
  save("pod/ca.crt", cert);
  const pod = dirname(save("pod/namespace", "kube-system\n"));
  expect(inClusterAccess({}, pod)).toBeUndefined();
  expect(inClusterAccess({ KUBERNETES_SERVICE_HOST: "fd00::1", KUBERNETES_SERVICE_PORT: "443" }, pod)).toEqual({
    server: "https://[fd00::1]:443",
    namespace: "kube-system",
    ca: cert,
    identity: { tokenFile: join(pod, "token") },
  });
});
