/** Gives the reader of a long YAML file a helper on each other core. */
import { availableParallelism } from "node:os";
import { MessageChannel, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { YamlHelper } from "./yaml-queue.js";

/** This many parse faster than one thread can check the objects. */
const MAX_HELPERS = 3;

export function yamlThreads(
  count = Math.min(availableParallelism() - 1, MAX_HELPERS),
  script = new URL("yaml.js", import.meta.url),
): YamlHelper[] {
  return Array.from({ length: count }, () => {
    const { port1, port2: port } = new MessageChannel();
    const worker = new Worker(script, { workerData: port, transferList: [port] });
    // The reader parses the pieces of a helper that fails.
    worker.on("error", () => {}).unref();
    return {
      ask: (text) => port1.postMessage(text),
      answer: () => receiveMessageOnPort(port1)?.message,
      dismiss: () => void worker.terminate(),
    };
  });
}
