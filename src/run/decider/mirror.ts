/**
 * Keeps a thread's copy of the cluster current by sending only what has changed. Cloning a whole snapshot for each
 * decision would stall the event loop, and the thread would lose all that it had worked out of each pool and shape.
 */
import { systemClock } from "../../host/clock.js";
import type { Pod } from "../../model/pod.js";
import { type PodsByNode, sortLike } from "../../model/pods-by-node.js";
import type { Snapshot } from "../../model/snapshot.js";

/** The fields whose objects are sent once and then named by number. They are immutable, and mostly last. */
const SHARED = [
  "snapshot",
  "pools",
  "instanceTypes",
  "nodes",
  "pods",
  "headroom",
  "daemonSets",
  "deviceTemplates",
  "shape",
  "owner",
] as const;
/** A few milliseconds of cloning. An instance type, with its offerings, is the largest. */
const BATCH = 250;

type Links = Partial<Record<(typeof SHARED)[number], number | Float64Array>>;
type Properties = Record<string, unknown>;

/** An object less its shared fields, which `links` names. They have been sent before it. */
type MirroredObject = readonly [id: number, fields: Properties, links: Links];

/** The last of a job's updates names its input, and the parts that the input no longer has. */
export interface Update {
  readonly parts: readonly MirroredObject[];
  readonly last?: { readonly root: number; readonly dropped: Float64Array };
}

interface Sent {
  readonly id: number;
  /** The last job that had it. */
  round: number;
}

export class MirrorWriter {
  private readonly sent = new Map<object, Sent>();
  private round = 0;
  private made = 0;

  /** One input at a time. */
  async *updates(input: { readonly snapshot?: Snapshot }): AsyncIterable<Update> {
    this.round++;
    const parts: MirroredObject[] = [];
    // Most of the walk, taken apart so that it can be interrupted.
    for (const [at, pod] of input.snapshot?.pods.entries() ?? []) {
      if (at % BATCH === 0) await systemClock.yieldToEventLoop?.();
      this.idOf(pod, parts);
    }
    const root = this.idOf(input, parts);
    const dropped: number[] = [];
    this.sent.forEach(({ id, round }, object) => {
      if (round === this.round) return;
      dropped.push(id);
      this.sent.delete(object);
    });
    for (let from = 0; from < parts.length; from += BATCH) {
      yield { parts: parts.slice(from, from + BATCH) };
      await systemClock.yieldToEventLoop?.();
    }
    yield { parts: [], last: { root, dropped: Float64Array.from(dropped) } };
  }

  private idOf(object: object, parts: MirroredObject[]): number {
    const known = this.sent.get(object);
    if (known?.round === this.round) return known.id;
    const sent = known ?? { id: this.made++, round: 0 };
    sent.round = this.round;
    const links: Links = {};
    for (const field of SHARED) {
      const value = (object as Properties)[field] as object | readonly object[] | undefined;
      if (Array.isArray(value)) links[field] = new Float64Array(value.map((each) => this.idOf(each, parts)));
      else if (value) links[field] = this.idOf(value, parts);
    }
    if (known) return known.id;
    const fields: Properties = { ...object };
    for (const field in links) fields[field] = undefined;
    this.sent.set(object, sent);
    parts.push([sent.id, fields, links]);
    return sent.id;
  }
}

export class MirrorReader {
  private readonly objects = new Map<number, object>();
  /** Those of the last snapshot. What a thread works out from a node's pods is kept under the identity of their list. */
  private podsByNode?: PodsByNode;

  /** Gives the input once its last update has come. */
  apply({ parts, last }: Update): object | undefined {
    const { objects } = this;
    for (const [id, fields, links] of parts) {
      for (const [field, link] of Object.entries(links))
        fields[field] = typeof link === "number" ? objects.get(link) : Array.from(link, (each) => objects.get(each));
      if (links.nodes && links.pods) this.podsByNode = sortLike(fields.pods as Pod[], this.podsByNode);
      objects.set(id, fields);
    }
    for (const id of last?.dropped ?? []) objects.delete(id);
    return last && objects.get(last.root);
  }
}
