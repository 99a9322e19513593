import { SECOND } from "../model/duration.js";
import type { Connection } from "./provider.js";

/** Makes one call to a cloud's API, and reports its name, duration and error code for the metrics. */
export async function observed<T>(
  { clock, observe }: Pick<Connection, "clock" | "observe">,
  name: string,
  call: () => Promise<T>,
  codeOf: (error: unknown) => string,
): Promise<T> {
  const startedAt = clock.now();
  let code: string | undefined;
  try {
    return await call();
  } catch (error) {
    code = codeOf(error);
    throw error;
  } finally {
    observe({ name, seconds: (clock.now() - startedAt) / SECOND, error: code });
  }
}
