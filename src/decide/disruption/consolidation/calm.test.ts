import { describe, expect, test } from "vitest";
import { instanceType, replicas, shape, ZONES } from "../../../../test/build.js";
import { inputOf, NOW, poolOf, type Row, running, SETTINGS } from "../../../../test/disruption/build.js";
import { DELETION_COST, DO_NOT_DISRUPT, GPU_CHANGE } from "../../../model/annotations.js";
import { HOUR, MINUTE, SECOND } from "../../../model/duration.js";
import { ZONE } from "../../../model/labels.js";
import { nodesOf } from "../../../model/move.js";
import { evictionWeight } from "../../../model/move-cost.js";
import type { Pod } from "../../../model/pod.js";
import { seededRandom } from "../../../model/random.js";
import type { Snapshot } from "../../../model/snapshot.js";
import { loadSolver } from "../../../solve/solve.js";
import { confirmPlaces } from "../confirm.js";
import type { DisruptionInput } from "../input.js";
import { decideDisruption } from "../pass.js";
import { settle } from "../settle.js";

const solve = await loadSolver();
const decide = (cluster: Snapshot, more: Partial<DisruptionInput> = {}) =>
  decideDisruption(solve, inputOf(cluster, more));

const small = instanceType("small", 2, 8, 0.1);
const large = instanceType("large", 8, 32, 0.4);
const rival = (cheaperBy: number) => instanceType("rival", 8, 32, 0.4 * (1 - cheaperBy));
/** One full node, and a type that is cheaper by this share. */
const full = (pods: Pod[], cheaperBy: number) => running([poolOf([large, rival(cheaperBy)])], [["a", large, pods]]);
const web = (more: Partial<Pod> = {}) => replicas("web", 4, shape(2, 1), more);

describe("a saving has to last", () => {
  test("a tenth is taken in a cluster at rest, and not just after its workload changed", () => {
    expect(decide(full(web(), 0.1), { quietMs: HOUR }).moves).toHaveLength(1);
    expect(decide(full(web(), 0.1), { quietMs: 30 * SECOND }).moves).toEqual([]);
  });

  test("a lull of three minutes is no sign that a small one will", () => {
    const rows: Row[] = [
      ["a", large, web(), { lastPodEventAt: NOW - MINUTE }],
      ...[1, 2, 3, 4].map(
        (at): Row => [
          `kept-${at}`,
          large,
          replicas(`kept-${at}`, 4, shape(2, 1)),
          { annotations: { "karpenter.sh/do-not-disrupt": "true" } },
        ],
      ),
    ];
    const moves = (quietMs: number) => decide(running([poolOf([large, rival(0.6)])], rows), { quietMs }).moves.length;
    expect([moves(3 * MINUTE), moves(6 * MINUTE)]).toEqual([0, 1]);
  });

  test("a large one is taken within a minute", () => {
    expect(decide(full(web(), 0.5), { quietMs: MINUTE }).moves).toHaveLength(1);
  });
});

test("a node that the changes have passed by is consolidated, however busy the rest are", () => {
  const still = (ms: number) => {
    const rows: Row[] = [["a", large, web(), { lastPodEventAt: NOW - ms }]];
    return decide(running([poolOf([large, rival(0.3)])], rows), { quietMs: 30 * SECOND }).moves.length;
  };
  expect([still(MINUTE), still(2 * HOUR)]).toEqual([0, 1]);
});

describe("pods differ", () => {
  const each = (more: (pod: Pod, index: number) => Partial<Pod>) =>
    web().map((pod, index) => ({ ...pod, ...more(pod, index) }));

  test("ordinary ones are moved to save 4%", () => {
    expect(decide(full(web(), 0.04)).moves).toHaveLength(1);
  });

  test.each<[string, Pod[]]>([
    ["lone replicas", each((_, index) => ({ owner: { kind: "ReplicaSet", name: `lone-${index}` } }))],
    ["pods with no controller", web({ owner: undefined })],
    ["pods with volumes", each((_, index) => ({ volumes: [{ driver: "disk", id: `data-${index}` }] }))],
    ["a Job with hours of work", web({ owner: { kind: "Job", name: "train" }, startedAt: NOW - 3 * HOUR })],
    ["pods that were slow to start", web({ startedAt: NOW - HOUR, readyAt: NOW - HOUR + 5 * MINUTE })],
    ["pods with a high deletion cost", web({ annotations: { [DELETION_COST]: String(2 ** 29) } })],
    ["pods of high priority", replicas("web", 4, shape(2, 1, { priority: 2 ** 27 }))],
  ])("%s are not, but are to save 80%", (_, pods) => {
    expect(decide(full(pods, 0.04)).moves).toEqual([]);
    expect(decide(full(pods, 0.8)).moves).toHaveLength(1);
  });

  test("of two nodes that could take each other's pods, that with a lone replica stays, though it has fewer", () => {
    const lone = replicas("lone", 1, shape(3, 1));
    const [cheaper, others] = [instanceType("cheaper", 8, 32, 0.37), replicas("web", 4, shape(1, 1))];
    const rows: Row[] = [
      ["a", large, lone],
      ["b", cheaper, others],
    ];
    const { moves } = decide(running([poolOf([large], { budgets: [{ nodes: "100%" }] })], rows));
    expect(moves.flatMap(nodesOf)).toEqual(["b"]);
  });

  test("pods that were just moved are left alone until the workload changes, and then cost more for a while", () => {
    const moves = (agoMs: number, quietMs: number, cheaperBy: number) => {
      const moved = new Map(web().map(({ id }) => [id, NOW - agoMs]));
      return decide(full(web(), cheaperBy), { moved, quietMs }).moves.length;
    };
    expect(moves(35 * MINUTE, HOUR, 0.8)).toBe(0);
    expect(moves(35 * MINUTE, 30 * MINUTE, 0.8)).toBe(1);
    expect(moves(35 * MINUTE, 30 * MINUTE, 0.06)).toBe(0);
    expect(moves(59 * MINUTE, 30 * MINUTE, 0.06)).toBe(1);
  });
});

describe("every part of a move pays for itself", () => {
  test.each([1, 2, 3, 4, 5, 6])("seed %i: no pod is evicted twice, and no node is swapped for its like", (seed) => {
    const random = seededRandom(seed);
    const types = [small, large, instanceType("middle", 4, 16, 0.19)];
    const rows = Array.from({ length: 14 }, (_, index): Row => {
      const pods = replicas(`app-${index}`, 2 + Math.floor(random() * 7), shape(1, 2));
      return [`n${index}`, large, pods, { labels: { [ZONE]: ZONES[index % 3] } }];
    });
    const moves = settle(solve, inputOf(running([poolOf(types, { budgets: [{ nodes: "20%" }] })], rows))).rounds.flat();
    expect(moves.length).toBeGreaterThan(0);
    const evicted = moves.flatMap(({ steps }) =>
      steps.flatMap(({ placements }) => placements.flatMap(({ pods }) => pods)),
    );
    expect(evicted).toHaveLength(new Set(evicted).size);
    expect(moves.flatMap(({ launches }) => launches).filter(({ instanceType }) => instanceType === "large")).toEqual(
      [],
    );
  });
});

describe("a GPU pod", () => {
  const MODEL = "karpenter.k8s.aws/instance-gpu-name";
  const gpu = (name: string, model: string, price: number) => {
    const type = instanceType(name, 8, 32, price);
    const resources = { "nvidia.com/gpu": 1 };
    return {
      ...type,
      labels: { ...type.labels, [MODEL]: model },
      capacity: { ...type.capacity, ...resources },
      allocatable: { ...type.allocatable, ...resources },
    };
  };
  const [own, same, other] = [gpu("g5.big", "a10g", 2), gpu("g5.lean", "a10g", 1), gpu("g4dn.lean", "t4", 0.5)];
  const launched = (more: Partial<Pod>) => {
    const base = shape(1, 1);
    const pods = replicas("model", 1, { ...base, requests: { ...base.requests, "nvidia.com/gpu": 1 } }, more);
    const { moves } = decide(running([poolOf([own, same, other])], [["a", own, pods]]));
    return moves.flatMap(({ launches }) => launches).flatMap((node) => [node, ...node.alternatives]);
  };

  test("keeps its model, whichever alternative is launched", () => {
    expect(new Set(launched({}).map(({ instanceType }) => instanceType))).toEqual(new Set(["g5.lean"]));
  });

  test("costs three times as much to evict", () => {
    const [pod] = replicas("model", 1, { ...shape(1, 1), requests: { "nvidia.com/gpu": 1 } });
    expect(evictionWeight(pod, { now: NOW, isLone: false })).toBe(3);
  });

  test("whose planned room has gone falls back only on its own model", () => {
    const pods = replicas("model", 1, { ...shape(1, 1), requests: { "nvidia.com/gpu": 1 } });
    const cluster = running(
      [poolOf([own, same, other])],
      [
        ["a", own, pods],
        ["t4", other, []],
        ["a10g", same, []],
      ],
    );
    expect(confirmPlaces(cluster, ["a"], cluster.pods, new Map(), SETTINGS.plan)).toMatchObject([{ name: "a10g" }]);
  });

  test("may change it if its owner allows", () => {
    expect(launched({ annotations: { [GPU_CHANGE]: "allow" } })[0].instanceType).toBe("g4dn.lean");
  });
});

describe("replicas", () => {
  const apart = (more: Partial<Pod> = {}) =>
    replicas("web", 2, shape(0.5, 1), more).map(
      (pod, index): Row => [`n${index}`, large, [pod], { labels: { [ZONE]: ZONES[index] } }],
    );

  test("that are apart stay apart, on cheaper nodes", () => {
    const { snapshot } = settle(solve, inputOf(running([poolOf([small, large])], apart())));
    expect(snapshot.nodes.map(({ pricePerHour }) => pricePerHour)).toEqual([0.1, 0.1]);
    expect(new Set(snapshot.nodes.map(({ labels }) => labels[ZONE])).size).toBe(2);
  });

  test("the only one that runs keeps its node while another is pending", () => {
    const cluster = running([poolOf([small, large])], apart().slice(0, 1));
    const pending = { ...cluster.pods[0], id: "default/web-9", nodeName: undefined, ready: false };
    expect(decide(cluster).moves).toHaveLength(1);
    expect(decide({ ...cluster, pods: [...cluster.pods, pending] }).moves).toEqual([]);
  });

  test("the only one that is ready keeps its node", () => {
    const rows = apart();
    rows[1][2] = [{ ...rows[1][2][0], ready: false }];
    expect(decide(running([poolOf([small, large])], rows)).moves.flatMap(nodesOf)).not.toContain("n0");
  });
});

test("two nodes become one like the larger, where their replicas' spread needs it in the other's zone", () => {
  const owner = { kind: "ReplicaSet", name: "web" };
  const pods = replicas("web", 6, shape(2, 1), { owner });
  const [here, there] = ZONES.map((zone) => ({ labels: { [ZONE]: zone } }));
  const medium = instanceType("medium", 4, 16, 0.15);
  const rows: Row[] = [
    ["full", large, pods.slice(2), { ...here, annotations: { [DO_NOT_DISRUPT]: "true" } }],
    ["roomy", medium, pods.slice(1, 2), here],
    ["far", small, pods.slice(0, 1), there],
  ];
  const [move] = decide(running([poolOf([small, medium])], rows)).moves;
  expect([nodesOf(move).sort(), move.launches.map((it) => it.instanceType)]).toEqual([["far", "roomy"], ["medium"]]);
  expect(move.launches[0].zone).not.toBe(ZONES[0]);
});
