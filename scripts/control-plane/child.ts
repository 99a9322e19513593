import { type ChildProcess, execFile, spawn } from "node:child_process";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { killIfOrphaned } from "./reaper.js";

const DOVETAIL = fileURLToPath(new URL("../../bin/dovetail.js", import.meta.url));
const KEPT_CHARACTERS = 4_000_000;
const STOP_GRACE_MS = 30_000;

/** A long-running program, which never outlives this process. */
export class Child {
  /** Its exit status, or null if a signal ended it. */
  readonly exited: Promise<number | null>;
  running = true;
  private readonly process: ChildProcess;
  private text = "";

  constructor(
    readonly name: string,
    command: string,
    args: readonly string[],
    env: NodeJS.ProcessEnv = {},
  ) {
    // Detached, so that Ctrl-C reaches only this process, which can then stop its children in order.
    this.process = spawn(command, args, {
      env: { ...process.env, ...env },
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    if (this.process.pid) this.process.once("exit", killIfOrphaned(this.process.pid));
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream?.setEncoding("utf8").on("data", (text: string) => this.append(text));
    }
    this.process.on("error", (error) => this.append(`${error.message}\n`));
    this.exited = new Promise((resolve) => {
      this.process.once("close", (status) => {
        this.running = false;
        resolve(status);
      });
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  /** Both streams, as they came. */
  output(): string {
    return this.text;
  }

  /** Its name and last lines, for a report of a failure. */
  tail(lines: number): string {
    const state = this.running ? "running" : `ended by ${this.process.signalCode ?? `status ${this.process.exitCode}`}`;
    return [`--- ${this.name} (${state})`, ...this.text.trimEnd().split("\n").slice(-lines)].join("\n");
  }

  /** Kills it if it ignores the signal for 30 s. */
  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<number | null> {
    this.process.kill(signal);
    const timer = setTimeout(() => this.process.kill("SIGKILL"), STOP_GRACE_MS);
    return this.exited.finally(() => clearTimeout(timer));
  }

  private append(text: string): void {
    this.text += text;
    if (this.text.length > 2 * KEPT_CHARACTERS) this.text = this.text.slice(-KEPT_CHARACTERS);
  }
}

/** The built command, as a user runs it. */
export function startDovetail(args: readonly string[], env?: NodeJS.ProcessEnv): Child {
  return new Child(`dovetail ${args[0]}`, process.execPath, [DOVETAIL, ...args], env);
}

/** The standard output of the built command, which must succeed. */
export function dovetailOutput(args: readonly string[]): Promise<string> {
  return outputOf(process.execPath, [DOVETAIL, ...args]);
}

/** Runs a program to its end and gives its standard output. It rejects with its standard error. */
export function outputOf(
  command: string,
  args: readonly string[],
  input = "",
  env: NodeJS.ProcessEnv = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { env: { ...process.env, ...env }, maxBuffer: Number.POSITIVE_INFINITY };
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      if (error) reject(new Error(`${basename(command)} ${args.join(" ")}: ${stderr.trim() || error.message}`));
      else resolve(stdout);
    });
    child.stdin?.on("error", () => {}).end(input);
  });
}
