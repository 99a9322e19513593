/** Makes a process that would run on another machine give way to the controller. It needs Linux. */
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import type { Child } from "../../scripts/control-plane/child.js";

const NICENESS = "10";
/** The kernel takes ten changes of a session's priority a second. */
const PAUSE_MS = 150;

export async function demote({ pid }: Child): Promise<void> {
  // Each child leads a process group and a session. Where sessions share the CPU, only a session's priority counts.
  execFileSync("renice", [NICENESS, "-g", `${pid}`]);
  const session = `/proc/${pid}/autogroup`;
  if (existsSync(session)) writeFileSync(session, NICENESS);
  await setTimeout(PAUSE_MS);
}
