/** How Alibaba's RPC calls look on the wire. */
import { createHash, createHmac } from "node:crypto";
import { type FakeRequest, page } from "../loopback.js";

export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message = "The request was refused.",
    readonly headers = {},
  ) {
    super(message);
  }
}

/** Makes lists and maps again of names such as `Tag.1.Key`. Every value stays text. */
export function inputOf({ searchParams }: URL) {
  const input = Object.create(null);
  for (const [name, value] of searchParams) {
    const keys = name.split(".").map((key) => (/^\d+$/.test(key) ? Number(key) - 1 : key));
    let parent = input;
    for (const [index, key] of keys.entries()) {
      const next = keys[index + 1];
      parent[key] ??= next === undefined ? value : typeof next === "number" ? [] : {};
      parent = parent[key];
    }
  }
  return input;
}

/** Whether the request has a true ACS3-HMAC-SHA256 signature by the key. */
export function isSignedBy({ method, url, headers, body }: FakeRequest, { id, secret }): boolean {
  const [, key, names, signature] =
    /Credential=(.+),SignedHeaders=(.+),Signature=(.+)/.exec(headers.authorization) ?? [];
  if (key !== id) return false;
  const hash = (text: string) => createHash("sha256").update(text).digest("hex");
  const encode = (text: string) =>
    encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const query = [...url.searchParams.keys()].sort().map((name) => `${name}=${encode(url.searchParams.get(name))}`);
  const signed = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const canonical = [method, url.pathname, query.join("&"), signed.join(""), names, hash(body)].join("\n");
  return (
    signature ===
    createHmac("sha256", secret)
      .update(`ACS3-HMAC-SHA256\n${hash(canonical)}`)
      .digest("hex")
  );
}

/** One page of a listing, wrapped as `Instances.Instance` for the item `Instance`. */
export function listing(item: string, all: readonly unknown[], { NextToken, MaxResults = 10 }, pageSize: number) {
  const { items, next = "" } = page(all, NextToken, Math.min(Number(MaxResults), pageSize));
  return { [`${item}s`]: { [item]: items }, NextToken: next };
}

/** A filter with no value asks only for the key. */
export function hasTags(tags: Record<string, string>, filters = []): boolean {
  return filters.every(({ Key, Value }) => Key in tags && (Value ?? tags[Key]) === tags[Key]);
}
