import { Environment } from "@marcbachmann/cel-js";
import { firstLine, InputError } from "../../../model/errors.js";
import type { Shape } from "./shape.js";

/** A CEL expression in a kubelet setting. It throws an `InputError` unless it comes to a number that is not negative. */
export type Expression = (shape: Shape, maxPods: number) => number;

const MAX_RESULT = 2 ** 31 - 1;

const environment = new Environment().registerVariable("instance_type", "string");
for (const name of ["vcpus", "memory_mib", "default_enis", "ips_per_eni", "max_pods"]) {
  environment.registerVariable(name, "int");
}
for (const [name, pick] of Object.entries({ min: Math.min, max: Math.max })) {
  environment.registerFunction(`${name}(int, int): int`, (a: bigint, b: bigint) => BigInt(pick(Number(a), Number(b))));
  for (const operands of ["double, double", "int, double", "double, int"]) {
    environment.registerFunction(`${name}(${operands}): double`, (a: unknown, b: unknown) =>
      pick(Number(a), Number(b)),
    );
  }
}

export function compile(field: string, text: string): Expression {
  const fault = (what: string): InputError => new InputError(`${field} is ${JSON.stringify(text)}, ${what}`);
  const { valid, type, error } = environment.check(text);
  if (!valid) throw fault(`which is neither a plain value nor CEL: ${firstLine(error)}`);
  if (type !== "int" && type !== "double") throw fault(`which gives a ${type} and not a number`);
  const evaluate = environment.parse(text);
  return (shape, maxPods) => {
    let result: number;
    try {
      result = Math.trunc(Number(evaluate(variablesOf(shape, maxPods))));
    } catch (error) {
      throw fault(`which fails for ${shape.name}: ${firstLine(error)}`);
    }
    if (result >= 0 && result <= MAX_RESULT) return result;
    throw fault(`which comes to ${result} for ${shape.name}`);
  };
}

function variablesOf(shape: Shape, maxPods: number): Record<string, bigint | string> {
  return {
    instance_type: shape.name,
    vcpus: BigInt(shape.cpus),
    memory_mib: BigInt(shape.memoryMib),
    default_enis: BigInt(shape.cards[shape.defaultCard] ?? 0),
    ips_per_eni: BigInt(shape.ipsPerInterface),
    max_pods: BigInt(maxPods),
  };
}
