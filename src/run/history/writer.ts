import type { Clock } from "../../host/clock.js";
import type { KubeApi } from "../../kube/api.js";
import { CONFIG_MAP } from "../../kube/kinds.js";
import type { HistoryEntry, PodEntry } from "../../model/history.js";
import { encode, type HistoryPage, nameOf, PAGE_BYTES, PAGE_NAMES, pagesOf, type StoredPage } from "./pages.js";

/** While nothing can be written, the oldest entries beyond this many are dropped. */
const MAX_UNWRITTEN = 20_000;

/** Appends entries to the ring of pages. Each write is conditional, so no leader writes over another's entries. */
export class HistoryWriter {
  private readonly unwritten = new Map<string, HistoryEntry>();
  /** The newest page, and each ConfigMap's version by name. After a failed write they are read again. */
  private known?: { newest: HistoryPage; readonly versions: Map<string, string | undefined> };

  constructor(
    private readonly kube: KubeApi,
    private readonly clock: Clock,
    private readonly namespace: string,
  ) {}

  get isBehind(): boolean {
    return this.unwritten.size > 0;
  }

  add(entry: HistoryEntry): void {
    this.unwritten.set(entry.id, entry);
    if (this.unwritten.size > MAX_UNWRITTEN) this.unwritten.delete(this.unwritten.keys().next().value ?? "");
  }

  /** Gives the pages, oldest first. */
  async read(): Promise<HistoryPage[]> {
    const { kube, namespace } = this;
    const found = await Promise.all(PAGE_NAMES.map((name) => kube.get<StoredPage>(CONFIG_MAP, { name, namespace })));
    const stored = found.filter((each) => each !== undefined);
    const pages = pagesOf(stored);
    const versions = new Map(stored.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
    this.known = { newest: pages.at(-1) ?? this.blank(0), versions };
    return pages;
  }

  /** Writes all that has been added. Calls must not overlap. */
  async write(draining: readonly PodEntry[]): Promise<void> {
    if (!this.known) await this.read();
    const { known } = this;
    if (!known) return;
    this.known = undefined;
    let queue = [...this.unwritten.values()];
    do {
      const isFull = sizeOf(known.newest.entries) + sizeOf(queue.slice(0, 1)) > PAGE_BYTES;
      const last = isFull ? this.blank(known.newest.sequence + 1) : known.newest;
      let room = PAGE_BYTES - sizeOf(last.entries);
      const taken = queue.filter((entry, index) => {
        room -= sizeOf([entry]);
        return room >= 0 || index === 0;
      });
      const entries = new Map([...last.entries, ...taken].map((entry) => [entry.id, entry]));
      const page = { ...last, entries: [...entries.values()], draining };
      known.versions.set(nameOf(page), await this.store(page, known.versions.get(nameOf(page))));
      known.newest = page;
      for (const entry of taken) if (this.unwritten.get(entry.id) === entry) this.unwritten.delete(entry.id);
      queue = queue.slice(taken.length);
    } while (queue.length > 0);
    this.known = known;
  }

  private blank(sequence: number): HistoryPage {
    return { sequence, since: this.clock.now(), entries: [], draining: [] };
  }

  /** Gives the ConfigMap's new version. */
  private async store(page: HistoryPage, resourceVersion: string | undefined): Promise<string | undefined> {
    const address = { name: nameOf(page), namespace: this.namespace };
    const binaryData = encode(page);
    const stored =
      resourceVersion === undefined
        ? await this.kube.create<StoredPage>(CONFIG_MAP, { metadata: address, binaryData })
        : await this.kube.patch(CONFIG_MAP, address, { metadata: { resourceVersion }, binaryData });
    return stored.metadata.resourceVersion;
  }
}

function sizeOf(entries: readonly HistoryEntry[]): number {
  return JSON.stringify(entries).length;
}
