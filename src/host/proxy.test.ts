import { expect, test } from "vitest";
import { proxyFor } from "./proxy.js";

test.each([
  ["https://ec2.example.com", "", true],
  ["https://ec2.example.com", "*", false],
  ["https://ec2.example.com", "other.org, Example.com", false],
  ["https://ec2.example.com", ".example.com", false],
  ["https://ec2.example.com", "*.example.com", false],
  ["https://example.com", ".example.com", true],
  ["https://notexample.com", "example.com", true],
  ["https://example.com", "example.com:443", false],
  ["https://example.com:6443", "example.com:443", true],
  ["https://10.96.0.1", "10.0.0.0/8", false],
  ["https://11.96.0.1", "10.0.0.0/8,10.0.0.0/99,0.1", true],
  ["https://10.96.0.1", "10.96.0.1", false],
  ["https://[fd00::1]", "fd00::/8", false],
  ["https://[fd00::1]:6443", "[fd00::1]:6443", false],
  ["https://127.0.0.1:6443", "", false],
  ["https://localhost", "", false],
  ["http://example.com", "", false],
])("%s with NO_PROXY=%j is proxied: %s", (url, NO_PROXY, proxied) => {
  expect(proxyFor(url, { https_proxy: "proxy:3128", NO_PROXY })).toBe(proxied ? "http://proxy:3128" : undefined);
});

test("a bad proxy is named, but not quoted", () => {
  expect(() => proxyFor("https://example.com", { HTTPS_PROXY: "http://me:secret@[" })).toThrow(
    /^HTTPS_PROXY is not a URL$/,
  );
});
