import { expect, test } from "vitest";
import { instanceType, pool, replicas, shape, snapshot } from "../../../test/build.js";
import type { Pod } from "../../model/pod.js";
import { PodBlockers } from "./blockers.js";

const main = pool("main", [instanceType("small", 2, 8, 0.1)]);

function replica(name: string, hash: string, more: Partial<Pod>): Pod[] {
  const owner = { kind: "ReplicaSet", name: `web-${hash}` };
  return replicas(name, 1, shape(1, 1, { labels: { "pod-template-hash": hash } }), { owner, ...more });
}

test.each([
  ["an unready one of the next rollout", replica("new", "bbb", { ready: false }), "last replica", 1],
  ["a ready one of the next rollout", replica("new", "bbb", { ready: true }), undefined, 1],
  ["an unready one of its own ReplicaSet", replica("peer", "aaa", { ready: false }), "last replica", 2],
  ["a terminating one", replica("peer", "aaa", { ready: false, deletedAt: 0 }), undefined, 1],
])("a ready replica beside %s", (_, others, rule, count) => {
  const [pod] = replica("old", "aaa", { ready: true }) as [Pod];
  const blockers = new PodBlockers(snapshot({ pods: [pod, ...others] }), 0);
  expect([blockers.blockerOf(pod, main)?.rule, blockers.replicasOf(pod)]).toEqual([rule, count]);
});
