/**
 * The history is kept in a ring of ConfigMaps, each a page of entries as gzipped JSON. When the newest page is full, the
 * oldest is written over, so the record never takes more than a few megabytes of etcd.
 */
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import type { KubeApi, KubeObject } from "../../kube/api.js";
import { CONFIG_MAP } from "../../kube/kinds.js";
import { listAll } from "../../kube/list.js";
import type { HistoryEntry, PodEntry } from "../../model/history.js";

export const PAGE_NAMES = Array.from({ length: 8 }, (_, index) => `dovetail-history-${index}`);
/** Of a page's entries as JSON. They compress to about a tenth of this, and a ConfigMap holds 1 MiB. */
export const PAGE_BYTES = 768 * 1024;
const KEY = "history.json.gz";
const MAX_UNPACKED_BYTES = 16 * PAGE_BYTES;

export interface HistoryPage {
  /** Rises by one with each new page. */
  readonly sequence: number;
  /** When the page was begun. */
  readonly since: number;
  readonly entries: readonly HistoryEntry[];
  /** The pods that were about to be evicted, from which the next leader tells what it missed. */
  readonly draining: readonly PodEntry[];
}

export interface StoredPage extends KubeObject {
  readonly binaryData?: Readonly<Record<string, string>>;
}

const text = z.string().optional();
const subject = {
  id: z.string(),
  at: z.number().min(0).max(8e15),
  pool: text,
  node: text,
  nodeClaim: text,
  reason: z.string(),
};
const podEntry = z.object({
  ...subject,
  type: z.literal("eviction"),
  pod: z.string(),
  workload: z.string(),
  how: z.enum(["evicted", "deleted", "gone"]),
});
const nodeEntry = z.object({
  ...subject,
  type: z.enum(["launch", "removal"]),
  instanceType: text,
  zone: text,
  capacityType: text,
  pricePerHour: z.number().optional(),
  pods: z.number(),
  workloads: z.array(z.string()),
  replaces: z.array(z.string()).optional(),
  drift: text,
  move: z.object({ id: z.string(), savingPerHour: z.number() }).optional(),
});
const pageSchema = z.object({
  sequence: z.int().min(0),
  since: z.number().min(0).max(8e15),
  entries: z.array(z.discriminatedUnion("type", [podEntry, nodeEntry])),
  draining: z.array(podEntry),
});

export function nameOf({ sequence }: Pick<HistoryPage, "sequence">): string {
  return PAGE_NAMES[sequence % PAGE_NAMES.length] ?? "";
}

export function encode(page: HistoryPage): StoredPage["binaryData"] {
  return { [KEY]: gzipSync(JSON.stringify(page), { level: 3 }).toString("base64") };
}

/** Undefined for a page that somebody has spoilt. */
export function decode({ binaryData }: StoredPage): HistoryPage | undefined {
  try {
    const json = gunzipSync(Buffer.from(binaryData?.[KEY] ?? "", "base64"), { maxOutputLength: MAX_UNPACKED_BYTES });
    return pageSchema.parse(JSON.parse(json.toString()));
  } catch {
    return undefined;
  }
}

/** The pages of every namespace, or of one. A role that names the ConfigMaps allows these listings, and no wider one. */
export async function findPages(kube: KubeApi, namespace?: string): Promise<StoredPage[]> {
  const found = PAGE_NAMES.map((name) =>
    listAll<StoredPage>(kube, CONFIG_MAP, { namespace, fieldSelector: `metadata.name=${name}` }),
  );
  return (await Promise.all(found)).flat();
}

/** The oldest first. */
export function pagesOf(stored: readonly StoredPage[]): HistoryPage[] {
  return stored.flatMap((each) => decode(each) ?? []).sort((a, b) => a.sequence - b.sequence);
}

/** Each entry once, in the order of time. */
export function entriesOf(pages: readonly HistoryPage[]): HistoryEntry[] {
  const byId = new Map(pages.flatMap(({ entries }) => entries.map((entry) => [entry.id, entry])));
  return [...byId.values()].sort((a, b) => a.at - b.at);
}
