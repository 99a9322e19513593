import { expect, test } from "vitest";
import { replicas, shape, snapshot as snapshotOf } from "../../../test/build.js";
import { generateCluster } from "../../../test/generate/cluster.js";
import { podsOn } from "../../model/pods-by-node.js";
import { MirrorReader, MirrorWriter } from "./mirror.js";

function mirror() {
  const [writer, reader] = [new MirrorWriter(), new MirrorReader()];
  return async (input: object) => {
    const sent = { parts: 0, dropped: 0, copy: undefined };
    for await (const update of writer.updates(input)) {
      sent.parts += update.parts.length;
      sent.dropped += update.last?.dropped.length ?? 0;
      sent.copy = reader.apply(structuredClone(update));
    }
    return sent;
  };
}

test("each copy equals its input, whatever was sent before, and replicas still share their shape", async () => {
  const send = mirror();
  const shapes = ({ pods }) => new Set(pods.map(({ shape }) => shape)).size;
  for (const seed of [1, 2, 3, 1, 4, 5, 6, 7, 8, 9]) {
    const snapshot = generateCluster(seed);
    const input = { snapshot, pods: snapshot.pods.slice(0, 3), now: seed };
    const { copy } = await send(input);
    expect(copy).toEqual(input);
    expect(shapes(copy.snapshot)).toBe(shapes(snapshot));
    expect(copy.pods[0]).toBe(copy.snapshot.pods[0]);
  }
});

test("only what has changed is sent, and the rest stays the same object", async () => {
  const send = mirror();
  const snapshot = generateCluster(1);
  const first = await send({ snapshot });
  const changed = { ...snapshot, pods: snapshot.pods.with(0, { ...snapshot.pods[0], ready: false }) };
  const second = await send({ snapshot: changed });
  // The input, its snapshot and the pod.
  expect(second).toEqual({ parts: 3, dropped: 3, copy: { snapshot: changed } });
  expect(second.copy.snapshot.pools[0]).toBe(first.copy.snapshot.pools[0]);
});

test("a node keeps its list of pods until one of them changes", async () => {
  const send = mirror();
  const pods = ["a", "b"].flatMap((nodeName) => replicas(nodeName, 2, shape(1, 1), { nodeName }));
  const { copy: first } = await send({ snapshot: snapshotOf({ pods }) });
  const { copy: second } = await send({ snapshot: snapshotOf({ pods: pods.with(3, { ...pods[3], ready: false }) }) });
  expect(podsOn(second.snapshot, "a")).toBe(podsOn(first.snapshot, "a"));
  expect(podsOn(second.snapshot, "b")).toEqual(second.snapshot.pods.slice(2));
});
