import type { Effort } from "../model/plan.js";
import { type Random, seededRandom } from "../model/random.js";
import type { SolveHooks } from "../model/solver.js";

/** How hard each phase tries. A step is about one candidate weighed, or 10 ns. */
export interface Zeal {
  /** The share of the covering LP's answer that is bought before it is asked again. */
  readonly pace: number;
  /** A bin that fills this much worse than it was thought to sends the question back to the LP, up to `doubts` times. */
  readonly fillTolerance: number;
  readonly doubts: number;
  /** The most rows of the pattern LP. */
  readonly patternRows: number;
  readonly patternSteps: number;
  /** For each bin, in the search for a pattern that the quick fillings have missed. */
  readonly branchSteps: number;
  readonly searchSteps: number;
  /** Neither of those phases gets more than this for each pod. */
  readonly stepsPerPod: number;
  /** The work ends this near an LP's cost, as a share of it. */
  readonly closeEnough: number;
  /** Drafts with the pods in another order, on a small problem where order matters. */
  readonly restarts: number;
  /** How often to pack tighter under a limit, so as to make room for the pods that it kept out. */
  readonly squeezes: number;
}

const ZEAL: Readonly<Record<Effort, Zeal>> = {
  fast: {
    pace: 0.5,
    fillTolerance: 0.02,
    doubts: 4,
    patternRows: 0,
    patternSteps: 0,
    branchSteps: 0,
    searchSteps: 5e5,
    stepsPerPod: 4e3,
    closeEnough: 0.02,
    restarts: 0,
    squeezes: 1,
  },
  normal: {
    pace: 0.3,
    fillTolerance: 0.004,
    doubts: 20,
    patternRows: 200,
    patternSteps: 4e7,
    branchSteps: 2e4,
    searchSteps: 1e7,
    stepsPerPod: 4e4,
    closeEnough: 0.002,
    restarts: 2,
    squeezes: 3,
  },
  thorough: {
    pace: 0.15,
    fillTolerance: 0.001,
    doubts: 60,
    patternRows: 400,
    patternSteps: 6e8,
    branchSteps: 1e6,
    searchSteps: 8e8,
    stepsPerPod: 3e6,
    closeEnough: 0.0001,
    restarts: 12,
    squeezes: 5,
  },
};

/** A plan with fewer pods gets fewer steps for each, since it has far fewer ways to be packed. */
const PODS_AT_FULL_RATE = 60;
/** Where nodes hold many pods the pattern LP is slow to settle and gains little, unless its rows are few. */
const MAX_ROWS_TIMES_PODS_PER_NODE = 15;
const STEPS_BETWEEN_POLLS = 2e5;

/** Counts the work of one solve. Effort is in steps and not in time, so that a plan is the same on any machine. */
export class Budget {
  readonly zeal: Zeal;
  readonly random: Random = seededRandom(1);
  steps = 0;
  private nextPoll = 0;
  private halted = false;
  private bestPrice = Infinity;

  constructor(
    effort: Effort,
    private readonly hooks: SolveHooks = {},
  ) {
    this.zeal = ZEAL[effort];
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
    return Math.min(this.zeal.patternSteps, this.stepsFor(pods));
  }

  searchSteps(pods: number): number {
    return Math.min(this.zeal.searchSteps, this.stepsFor(pods));
  }

  /** Whether the pattern LP is worth its time, for this demand by row on about so many nodes. */
  suitsPatterns(demand: Int32Array, nodes: number): boolean {
    const rows = demand.filter((count) => count > 0).length;
    const podsPerNode = demand.reduce((total, count) => total + count, 0) / nodes;
    const { patternRows } = this.zeal;
    return rows > 0 && rows <= patternRows && rows * podsPerNode <= MAX_ROWS_TIMES_PODS_PER_NODE * patternRows;
  }

  /** Notes the price of the best plan so far. */
  reached(price: number): void {
    this.bestPrice = price;
  }

  below(count: number): number {
    return Math.floor(this.random() * count);
  }

  private stepsFor(pods: number): number {
    return this.zeal.stepsPerPod * pods * Math.min(pods / PODS_AT_FULL_RATE, 1);
  }

  private report(): void {
    const done = Math.min(this.steps / (this.zeal.patternSteps + this.zeal.searchSteps), 1);
    if (this.bestPrice < Infinity) this.hooks.onProgress?.({ pricePerHour: this.bestPrice, done });
  }
}
