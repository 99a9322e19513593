import { destination, multistream, pino, type StreamEntry, stdTimeFunctions } from "pino";
import type { Log } from "./log.js";

interface LogOptions {
  readonly level?: keyof Log;
  /** Where every line goes: `stdout`, `stderr` or files, with commas between. */
  readonly outputPaths?: string;
  /** Where a failure to write the log is reported, in the same form. */
  readonly errorOutputPaths?: string;
}

const DESCRIPTORS = new Map([
  ["stdout", 1],
  ["stderr", 2],
]);

/** Writes JSON lines with the keys that Karpenter's have. It throws if a file can't be opened. */
export function createLog({ level = "info", outputPaths, errorOutputPaths }: LogOptions = {}): Log {
  const errorOutputs = open(errorOutputPaths || "stderr");
  const outputs = open(outputPaths || "stdout");
  for (const output of errorOutputs) output.on("error", () => {});
  for (const output of outputs) {
    output.on("error", (error: Error) => {
      for (const errorOutput of errorOutputs) errorOutput.write(`can't write the log: ${error.message}\n`);
    });
  }
  return pino(
    {
      level,
      base: null,
      messageKey: "message",
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label.toUpperCase() }) },
    },
    multistream(outputs.map((stream): StreamEntry => ({ level, stream }))),
  );
}

/** Unbuffered, so that the last lines before a crash are kept. */
function open(paths: string): ReturnType<typeof destination>[] {
  const unique = new Set(paths.split(",").map((path) => path.trim()));
  unique.delete("");
  return [...unique].map((path) => destination({ dest: DESCRIPTORS.get(path) ?? path, sync: true }));
}
