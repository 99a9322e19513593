import type { PlanSettings, Solution } from "../model/plan.js";
import type { Snapshot } from "../model/snapshot.js";
import type { Solver } from "../model/solver.js";
import { placeGreedily } from "./place/greedy.js";
import { Layout } from "./place/layout.js";
import { compile } from "./problem/problem.js";
import { solutionOf } from "./solution.js";

export async function loadSolver(): Promise<Solver> {
  return solve;
}

function solve(snapshot: Snapshot, settings: PlanSettings): Solution {
  return solutionOf(placeGreedily(new Layout(compile(snapshot, settings))), 0);
}
