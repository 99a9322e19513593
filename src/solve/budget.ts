import type { Effort } from "../model/plan.js";
import { type Random, seededRandom } from "../model/random.js";
import type { SolveHooks } from "../model/solver.js";

/** How hard each phase tries. A step is about one candidate weighed, or 10 ns. */
export interface Zeal {
  /** The most rows of the pattern LP. */
  readonly patternRows: number;
  readonly patternSteps: number;
  /** The search for cheaper sets of nodes gets `stepsPerPod` for each pod, up to `searchSteps`. */
  readonly searchSteps: number;
  readonly stepsPerPod: number;
  /** The search ends this near the bound, as a share of it. */
  readonly closeEnough: number;
  /** Fresh starts with the pods in another order, on a small problem where order matters. */
  readonly restarts: number;
}

const ZEAL: Readonly<Record<Effort, Zeal>> = {
  fast: { patternRows: 0, patternSteps: 0, searchSteps: 1e6, stepsPerPod: 2e3, closeEnough: 0.01, restarts: 1 },
  normal: { patternRows: 200, patternSteps: 6e7, searchSteps: 2e7, stepsPerPod: 4e4, closeEnough: 0.001, restarts: 4 },
  thorough: { patternRows: 420, patternSteps: 8e8, searchSteps: 1e9, stepsPerPod: 1e6, closeEnough: 0, restarts: 24 },
};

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

  /** Notes the price of the best plan so far. */
  reached(price: number): void {
    this.bestPrice = price;
  }

  below(count: number): number {
    return Math.floor(this.random() * count);
  }

  private report(): void {
    const done = Math.min(this.steps / (this.zeal.patternSteps + this.zeal.searchSteps), 1);
    if (this.bestPrice < Infinity) this.hooks.onProgress?.({ pricePerHour: this.bestPrice, done });
  }
}
