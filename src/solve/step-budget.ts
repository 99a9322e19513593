import type { Effort } from "../model/plan.js";
import { type Random, seededRandom } from "../model/random.js";
import type { SolveHooks } from "../model/solver.js";

/** How hard each phase tries. A step is about one candidate weighed, or 20 ns. */
interface EffortLimits {
  /** How often the covering LP is asked again, when a bin fills worse than it assumed, before nodes are bought. */
  readonly lpRetries: number;
  /** The most rounds of exchanges in one filling of a node. */
  readonly swaps: number;
  /** The most rows of the pattern LP. */
  readonly patternRows: number;
  /** The pattern LP is skipped where nodes hold more pods than this, unless it has few rows: it would converge slowly. */
  readonly patternPods: number;
  /** A plan skips it with fewer nodes than this for each row: its answer is then nearly all fractions, and seldom of use. */
  readonly nodesPerRow: number;
  readonly patternSteps: number;
  /** The steps for each bin in the branch-and-bound search for a pattern that greedy filling has missed. */
  readonly branchSteps: number;
  readonly searchSteps: number;
  /** A search of fewer steps gets three times as many, up to this. Among a few nodes, one lucky exchange saves a percent. */
  readonly shortSearch: number;
  /** The most steps for each pod that the pattern LP, or the local search, may use. */
  readonly stepsPerPod: number;
  /** The steps for each pod in a plan of only a few pods. */
  readonly leastPerPod: number;
  /** Above `USUAL_PODS`, both phases get more steps in proportion, up to this factor. */
  readonly growth: number;
  /** Packing stops once its cost is within this share of the LP's. */
  readonly closeEnough: number;
  /** A bound within this share of the price is not worked on further. */
  readonly boundGap: number;
  /** How many more drafts a small problem gets, each with its pods in a random order. */
  readonly restarts: number;
  /** How often to pack tighter under a limit, so as to make room for the pods that it kept out. */
  readonly squeezes: number;
  /** The steps for the exact search of a plan of a few pods. */
  readonly exactSteps: number;
  /** The steps for solving a small packing by a table of all its states. */
  readonly tableSteps: number;
}

const EFFORT_LIMITS: Readonly<Record<Effort, EffortLimits>> = {
  fast: {
    lpRetries: 2,
    swaps: 1,
    patternRows: 128,
    patternPods: 12,
    nodesPerRow: 1,
    patternSteps: 5e6,
    branchSteps: 0,
    searchSteps: 5e5,
    shortSearch: 0,
    stepsPerPod: 4e3,
    leastPerPod: 1.2e3,
    growth: 1,
    closeEnough: 0.03,
    boundGap: 1,
    restarts: 0,
    squeezes: 1,
    exactSteps: 1e5,
    tableSteps: 1e5,
  },
  normal: {
    lpRetries: 4,
    swaps: 12,
    patternRows: 200,
    patternPods: 24,
    nodesPerRow: 1,
    patternSteps: 4e7,
    branchSteps: 2e4,
    searchSteps: 1e7,
    shortSearch: 2.5e6,
    stepsPerPod: 2e4,
    leastPerPod: 6e3,
    growth: 2.5,
    closeEnough: 0.003,
    boundGap: 0.03,
    restarts: 3,
    squeezes: 3,
    exactSteps: 2e6,
    tableSteps: 5e5,
  },
  thorough: {
    lpRetries: 4,
    swaps: 12,
    patternRows: 400,
    patternPods: 48,
    nodesPerRow: 0,
    patternSteps: 5e8,
    branchSteps: 1e6,
    searchSteps: 6e8,
    shortSearch: 0,
    stepsPerPod: 3e6,
    leastPerPod: 1e5,
    growth: 1,
    closeEnough: 0.0002,
    boundGap: 0.002,
    restarts: 24,
    squeezes: 5,
    exactSteps: 5e7,
    tableSteps: 1e8,
  },
};

/** A plan with fewer pods gets fewer steps for each, since it has far fewer ways to be packed. */
const PODS_AT_FULL_RATE = 100;
const USUAL_PODS = 5000;
const LARGE_FLEET = 300;
/** A table takes the place of construction, patterns and search, so it may have the steps of all three. */
const TABLE_BONUS = 3;
const STEPS_BETWEEN_POLLS = 2e5;

/** Counts the work of one solve. Effort is in steps and not in time, so that a plan is the same on any machine. */
export class StepBudget {
  readonly limits: EffortLimits;
  readonly random: Random = seededRandom(1);
  steps = 0;
  private nextPoll = 0;
  private halted = false;
  private bestPrice = Infinity;

  /** `podsInPlan` are those of all the parts. */
  constructor(
    readonly effort: Effort,
    readonly podsInPlan = 0,
    private readonly hooks: SolveHooks = {},
  ) {
    this.limits = EFFORT_LIMITS[effort];
  }

  /** Whether the caller wants the best plan so far. */
  get stopped(): boolean {
    if (!this.halted && this.steps >= this.nextPoll) {
      this.nextPoll = this.steps + STEPS_BETWEEN_POLLS;
      this.halted = this.hooks.shouldStop?.() ?? false;
      this.report();
    }
    return this.halted;
  }

  /** Whether to go on with a phase that may run until the step count `until`. */
  allows(until: number): boolean {
    return this.steps < until && !this.stopped;
  }

  patternSteps(pods: number): number {
    return this.stepsFor(pods, this.limits.patternSteps);
  }

  tableSteps(pods: number): number {
    return TABLE_BONUS * this.stepsFor(pods, this.limits.tableSteps);
  }

  searchSteps(pods: number): number {
    return this.stepsFor(pods, this.limits.searchSteps);
  }

  /**
   * The share of their steps that both phases get. One node is so small a part of a plan of many that the last steps save
   * next to nothing, so such a plan gets steps in proportion to its pods below `USUAL_PODS` too.
   */
  shareFor(pods: number, nodes: number): number {
    return this.limits.growth > 1 && nodes >= LARGE_FLEET ? Math.min(pods / USUAL_PODS, 1) : 1;
  }

  /** Whether the pattern LP is worth its time, for this demand by row on about so many nodes. Few rows always are. */
  suitsPatterns(demand: Int32Array, nodes: number, nodesPerRow = 0): boolean {
    const rows = demand.filter((count) => count > 0).length;
    const podsPerNode = demand.reduce((total, count) => total + count, 0) / nodes;
    const { patternRows, patternPods } = this.limits;
    if (rows <= patternPods / 2) return rows > 0;
    return rows <= patternRows && podsPerNode <= patternPods && nodes >= rows * nodesPerRow;
  }

  /** Notes the price of the best plan so far. */
  reached(price: number): void {
    this.bestPrice = price;
  }

  below(count: number): number {
    return Math.floor(this.random() * count);
  }

  private stepsFor(pods: number, usual: number): number {
    const { stepsPerPod, leastPerPod, growth } = this.limits;
    const all = Math.max(pods, this.podsInPlan);
    const most = usual * Math.min(Math.max(all / USUAL_PODS, 1), growth);
    // Parts share the plan's steps, or a plan in many would take several times as long as the same pods in one.
    const share = Math.max(most * (pods / all), pods * leastPerPod);
    const rate = Math.min(Math.max((stepsPerPod * pods) / PODS_AT_FULL_RATE, leastPerPod), stepsPerPod);
    return Math.min(pods * rate, most, share);
  }

  private report(): void {
    const done = Math.min(this.steps / (this.limits.patternSteps + this.limits.searchSteps), 1);
    if (this.bestPrice < Infinity) this.hooks.onProgress?.({ pricePerHour: this.bestPrice, done });
  }
}
