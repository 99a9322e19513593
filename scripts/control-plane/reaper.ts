import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/**
 * Runs a shell command if this process ends before it calls the returned function. The shell waits on a pipe, which
 * the kernel closes however we die, so it works where no exit handler would run. `argument` is its `$1`.
 */
function unlessCancelled(command: string, argument: string): () => void {
  const shell = spawn("sh", ["-c", `read -r cancelled || { ${command}; }`, "reaper", argument], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  shell.stdin.on("error", () => {});
  (shell.stdin as Socket).unref();
  shell.unref();
  return () => shell.stdin.end("\n");
}

export function killIfOrphaned(pid: number): () => void {
  return unlessCancelled('kill -KILL "$1"', `${pid}`);
}

/** It first lets the processes that write there die. */
export function removeIfOrphaned(dir: string): () => void {
  return unlessCancelled('sleep 1; rm -rf -- "$1"', dir);
}
