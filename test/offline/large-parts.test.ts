import { once } from "node:events";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import { expect, test, vi } from "vitest";
import { checkSolution } from "../../src/check/check.js";
import { DEFAULT_PLAN_SETTINGS as settings } from "../../src/model/plan.js";
import { seededRandom } from "../../src/model/random.js";
import { selectorOf } from "../../src/model/requirement.js";
import { loadSolver } from "../../src/solve/solve.js";
import { StepBudget } from "../../src/solve/step-budget.js";
import { instanceType, pool, replicas, shape, snapshot } from "../build.js";

const random = seededRandom(1);
const upTo = (most: number) => 1 + Math.floor(random() * most);
const types = [2, 4, 8, 16].flatMap((cpu) =>
  [2, 4, 8].map((each) =>
    instanceType(`t${cpu}x${each}`, cpu, cpu * each, cpu * (0.03 + 0.004 * each + 0.003 * random())),
  ),
);
const teams = ["a", "b", "c"];
const cluster = snapshot({
  pools: teams.map((team) => pool(team, types, { labels: { team } })),
  pods: teams.flatMap((team) =>
    Array.from({ length: 25 }, (_, app) => {
      const more = { nodeSelector: selectorOf({ team }), labels: { app: `${team}${app}` } };
      return replicas(`${team}${app}`, 5, shape(upTo(12) / 4, upTo(9), more));
    }).flat(),
  ),
});

/** Plans once to learn the jobs, and has a real thread do every one of them. */
async function packedByThread() {
  const rounds = [];
  const learn = (jobs) => ({ loadsOf: () => undefined, dismiss: () => void rounds.push(jobs) });
  (await loadSolver(learn))(cluster, settings);
  const results = [];
  for (const jobs of rounds) {
    const { port1, port2: port } = new MessageChannel();
    const workerData = { jobs, begun: Int32Array.of(0), reached: Int32Array.of(-1), port };
    await once(new Worker("./dist/packing.js", { workerData, transferList: [port] }), "exit");
    results.push(jobs.map(() => receiveMessageOnPort(port1).message.loads).reverse());
  }
  return results;
}

test("a plan of several large parts is the same whichever thread packs each, and whenever it finishes", async () => {
  const alone = (await loadSolver())(cluster, settings);
  expect(checkSolution(cluster, alone, settings)).toEqual([]);
  const results = await packedByThread();
  expect(results[0]).toHaveLength(teams.length);
  for (const pollsUntilDone of [0, 3]) {
    const rounds = [...results];
    const helpers = () => {
      const [loads, polls] = [rounds.shift(), teams.map(() => 0)];
      return { loadsOf: (job) => (polls[job]++ >= pollsUntilDone ? loads[job] : undefined), dismiss() {} };
    };
    expect({ ...(await loadSolver(helpers))(cluster, settings) }).toEqual({ ...alone });
  }
});

test("a solve that is stopped at once gives its drafts, and sets no thread to work", async () => {
  const helpers = vi.fn();
  const solution = (await loadSolver(helpers))(cluster, settings, { shouldStop: () => true });
  expect(checkSolution(cluster, solution, settings)).toEqual([]);
  expect(solution.unplaced).toEqual([]);
  expect(helpers).not.toHaveBeenCalled();
});

test("the parts of a large plan share its steps, and those of a small one each have their own", () => {
  const steps = (pods: number, podsInPlan?: number) => new StepBudget("normal", podsInPlan).patternSteps(pods);
  expect(8 * steps(1000, 8000)).toBeCloseTo(steps(8000));
  expect(steps(300, 900)).toBe(steps(300));
  expect(steps(15, 100_000)).toBe(steps(15));
});
