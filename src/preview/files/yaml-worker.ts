/** The entry point of a thread that parses pieces of YAML. */
import { type MessagePort, workerData } from "node:worker_threads";
import { parseAlone } from "./yaml-parser.js";

const port = workerData as MessagePort;
port.on("message", (text: string) => port.postMessage(parseAlone(text)));
