/** The input or the call is wrong. Its message is the whole story: the command prints it and exits with status 2. */
export class InputError extends Error {
  override name = "InputError";
}

/** The message of anything thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message without the excerpt of source that a parser puts after it. */
export function firstLine(error: unknown): string {
  return messageOf(error).split("\n")[0] ?? "";
}

/** Runs `read`, and puts `place`, such as a file's name, before the message of its `InputError`. */
export function naming<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${place}: ${error.message}`) : error;
  }
}
