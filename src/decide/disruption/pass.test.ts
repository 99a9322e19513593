import { describe, expect, test } from "vitest";
import { instanceType, replicas, shape } from "../../../test/build.js";
import { inputOf, NOW, poolOf, type Row, running } from "../../../test/disruption/build.js";
import { DELETION_COST, DO_NOT_DISRUPT, EXPIRY, SURGE } from "../../model/annotations.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { ZONE } from "../../model/labels.js";
import { nodesOf } from "../../model/move.js";
import type { Node } from "../../model/node.js";
import type { Pod } from "../../model/pod.js";
import type { Snapshot } from "../../model/snapshot.js";
import { loadSolver } from "../../solve/solve.js";
import type { DisruptionInput } from "./input.js";
import { decideDisruption } from "./pass.js";

const solve = await loadSolver();
const decide = (cluster: Snapshot, more?: Partial<DisruptionInput>) => decideDisruption(solve, inputOf(cluster, more));
const summary = (cluster: Snapshot, more?: Partial<DisruptionInput>) =>
  decide(cluster, more).moves.map((move) =>
    [move.reason, ...nodesOf(move), ...move.launches.map(({ instanceType }) => `+${instanceType}`)].join(" "),
  );

const small = instanceType("small", 2, 8, 0.1);
const large = instanceType("large", 8, 32, 0.4);
const types = [small, large];
const web = (more: Partial<Pod> = {}) => replicas("web", 1, shape(1, 1), more);
const pdb = (disruptionsAllowed: number, id = "default/web", evictsUnready = false) => ({
  ...{ id, namespace: "default", selector: [] },
  ...{ disruptionsAllowed, evictsUnready },
});
const drifted = (since = 0, more = {}): Partial<Node> => ({
  claim: { name: "claim", drift: { reason: "NodePoolDrifted", since }, ...more },
});

describe("empty nodes", () => {
  const daemon = replicas("agent", 1, shape(0.1, 0.1), { owner: { kind: "DaemonSet", name: "agent" } });

  test("go dearest first, within the budget, whatever DaemonSets they run", () => {
    const cluster = running(
      [poolOf(types, { budgets: [{ nodes: "1" }] })],
      [
        ["a", small, []],
        ["b", large, daemon],
      ],
    );
    expect(summary(cluster)).toEqual(["Empty b"]);
    expect(decide(cluster).blockers.get("a")?.message).toMatch(/budgets of pool default/);
  });

  test("wait for consolidateAfter, and say until when", () => {
    const pool = poolOf(types, { consolidateAfterMs: 5 * MINUTE });
    const cluster = running([pool], [["a", small, [], { lastPodEventAt: NOW - MINUTE }]]);
    expect(decide(cluster)).toMatchObject({ moves: [], wakeAt: NOW + 4 * MINUTE });
    expect(summary(cluster, { now: NOW + 4 * MINUTE })).toEqual(["Empty a"]);
  });

  test("stay under consolidateAfter: Never", () => {
    expect(summary(running([poolOf(types, { consolidateAfterMs: Infinity })], [["a", small, []]]))).toEqual([]);
  });

  test("include those whose pods cost nothing to evict, once those have another place", () => {
    const free: Row = ["a", small, web({ annotations: { [DELETION_COST]: "-2147483647" } })];
    const pools = [poolOf(types, { consolidationPolicy: "WhenEmpty" })];
    expect(decide(running(pools, [free])).blockers.get("a")?.rule).toBe("no place");
    expect(summary(running(pools, [free, ["b", small, replicas("db", 1, shape(1, 1))]]))).toEqual(["Empty a"]);
  });
});

describe("a node that could shrink", () => {
  const blockerOf = (pods: Pod[], more: Partial<Snapshot> = {}, node: Partial<Node> = {}) =>
    decide(running([poolOf(types)], [["a", large, pods, node]], more)).blockers.get("a");

  test("does, and the move records what it saves", () => {
    const { moves } = decide(running([poolOf(types)], [["a", large, web()]]));
    expect(moves).toMatchObject([{ reason: "Underutilized", evictions: 1, savingPerHour: expect.closeTo(0.3) }]);
  });

  test("stays under WhenEmpty, in a static pool, and under an embargo", () => {
    const rows: Row[] = [["a", large, web()]];
    const rule = (cluster: Snapshot, more = {}) => decide(cluster, more).blockers.get("a")?.rule;
    expect(rule(running([poolOf(types, { consolidationPolicy: "WhenEmpty" })], rows))).toBe("policy");
    expect(rule(running([poolOf(types, {}, { replicas: 1 })], rows))).toBe("static");
    const externalBlockers = [{ blocker: { rule: "paused", message: "" } }];
    expect(rule(running([poolOf(types)], rows), { externalBlockers })).toBe("paused");
  });

  test("stays for do-not-disrupt on the node or a pod, until a duration is over", () => {
    const guarded = (value: string, startedAt = NOW - HOUR) =>
      web({ annotations: { [DO_NOT_DISRUPT]: value }, startedAt });
    expect(blockerOf(web(), {}, { annotations: { [DO_NOT_DISRUPT]: "true" } })?.rule).toBe("do-not-disrupt");
    expect(blockerOf(guarded("true"))?.pod).toBe("default/web-0");
    expect(blockerOf(guarded("90m"))?.until).toBe(NOW + 30 * MINUTE);
    for (const value of ["1h", "false", "soon"]) expect(blockerOf(guarded(value))).toBeUndefined();
  });

  test("stays for a spent PodDisruptionBudget, or for two", () => {
    expect(blockerOf(web(), { podDisruptionBudgets: [pdb(0)] })?.message).toContain("default/web allows no eviction");
    expect(blockerOf(web(), { podDisruptionBudgets: [pdb(1), pdb(1, "default/all")] })?.message).toContain(
      "more than one",
    );
    expect(blockerOf(web(), { podDisruptionBudgets: [pdb(1)] })).toBeUndefined();
    expect(blockerOf(web({ ready: false }), { podDisruptionBudgets: [pdb(0, "default/web", true)] })).toBeUndefined();
    expect(blockerOf(web({ annotations: { [SURGE]: "true" } }), { podDisruptionBudgets: [pdb(0)] })).toBeUndefined();
  });

  test("stays if its pool's limits leave no room for the new node beside it", () => {
    const cluster = running([poolOf(types, {}, { limits: { cpu: 8000 } })], [["a", large, web()]]);
    expect(decide(cluster).blockers.get("a")?.rule).toBe("no place");
  });

  test("keeps the room that a CapacityBuffer asks for", () => {
    const headroom = (count: number) =>
      replicas("spare", count, shape(1, 1), { owner: { kind: "CapacityBuffer", name: "spare" } });
    const cluster = running([poolOf(types)], [["a", large, web()]]);
    expect(summary(cluster, { headroom: headroom(7) })).toEqual([]);
    expect(decide(cluster, { headroom: headroom(1) }).moves).toMatchObject([
      { evictions: 1, launches: [{ instanceType: "small", pods: ["default/web-0"] }] },
    ]);
  });
});

describe("outdated nodes", () => {
  const full = (name: string) => replicas(name, 1, shape(2, 1));

  test("are replaced empty first, then longest drifted, within the budget", () => {
    const pool = poolOf(types, { consolidateAfterMs: Infinity, budgets: [{ nodes: "2" }] });
    const tiny = instanceType("tiny", 1, 1, 0.05);
    const rows: Row[] = [
      ["a", small, full("a"), drifted(5)],
      ["b", small, full("b"), drifted(1)],
      ["c", tiny, [], drifted(9)],
    ];
    expect(summary(running([pool], rows))).toEqual(["Drifted c", "Drifted b +small"]);
  });

  test("pass blocking pods only with a terminationGracePeriod", () => {
    const cluster = (more: object) =>
      running([poolOf(types)], [["a", small, full("a"), drifted(0, more)]], { podDisruptionBudgets: [pdb(0)] });
    expect(summary(cluster({}))).toEqual([]);
    expect(summary(cluster({ terminationGracePeriodMs: HOUR }))).toEqual(["Drifted a +small"]);
  });

  test("stay, and say why, while a pod would have nowhere to go", () => {
    const cluster = running([poolOf([small])], [["a", large, replicas("big", 1, shape(6, 1)), drifted()]]);
    expect(decide(cluster).blockers.get("a")?.message).toMatch(/default\/big-0 has no other place: needs 6 CPU/);
  });

  test("of a static pool are replaced one for one, within its limit on nodes", () => {
    const cluster = (nodes: number) =>
      running(
        [poolOf(types, {}, { replicas: 1, limits: { nodes } })],
        [["a", large, replicas("big", 1, shape(6, 1)), drifted()]],
      );
    expect(summary(cluster(2))).toEqual(["Drifted a +large"]);
    expect(summary(cluster(1))).toEqual([]);
  });

  test("expire through a move, unless the pool asks for force", () => {
    const cluster = (annotations = {}) =>
      running(
        [poolOf(types, {}, { annotations })],
        [["a", small, full("a"), { claim: { name: "a", expiresAt: NOW } }]],
      );
    expect(summary(cluster({ [EXPIRY]: "forceful" }))).toEqual([]);
    expect(summary(cluster())).toEqual(["Expired a +small"]);
    expect(decide(cluster({ [EXPIRY]: "graceful" }), { now: NOW - HOUR }).wakeAt).toBe(NOW);
  });
});

describe("a pass over the cluster of the pass before", () => {
  const cluster = running([poolOf(types)], [["a", large, web()]]);
  let solves = 0;
  const counted: typeof solve = (...given) => {
    solves++;
    return solve(...given);
  };
  const solvesOf = (snapshot: Snapshot, more?: Partial<DisruptionInput>) => {
    solves = 0;
    expect(decideDisruption(counted, inputOf(snapshot, more)).moves).toEqual(decide(snapshot, more).moves);
    return solves;
  };

  test("solves nothing again, until a pod, a node, a pool or a setting differs", () => {
    const { settings } = inputOf(cluster);
    const changes: [Snapshot, Partial<DisruptionInput>?][] = [
      [{ ...cluster, pods: cluster.pods.map((pod) => ({ ...pod, shape: shape(4, 1) })) }],
      [{ ...cluster, nodes: cluster.nodes.map((node) => ({ ...node })) }],
      [{ ...cluster, pools: [poolOf([small, large], { consolidateAfterMs: 1 })] }],
      [{ ...cluster, limits: { cpu: 100_000 } }],
      [cluster, { settings: { ...settings, plan: { ...settings.plan, nodeCostPerHour: 0.001 } } }],
    ];
    for (const change of changes) {
      solvesOf(cluster);
      expect(solvesOf({ ...cluster, pods: [...cluster.pods] }, { now: NOW + MINUTE })).toBe(0);
      expect(solvesOf(...change)).toBeGreaterThan(0);
    }
  });

  test("solves again when a pod appears that has to join a running replica, but not for another pending pod", () => {
    const term = { topologyKey: ZONE, selector: [], namespaces: ["default"] };
    const [loose, joining] = replicas("pair", 2, shape(1, 1));
    const withPending = (pod: Pod) => ({ ...cluster, pods: [...cluster.pods, pod] });
    solvesOf(cluster);
    expect(solvesOf(withPending(loose))).toBe(0);
    expect(solvesOf(withPending({ ...joining, shape: { ...joining.shape, affinity: [term] } }))).toBeGreaterThan(0);
  });

  test("keeps no answer of a solve that was stopped", () => {
    const other = running([poolOf(types)], [["a", large, web()]]);
    solves = 0;
    decideDisruption(counted, inputOf(other), { shouldStop: () => solves > 0 });
    const fresh = solvesOf(other);
    expect(fresh).toBe(solvesOf(running([poolOf(types)], [["a", large, web()]])));
  });
});
