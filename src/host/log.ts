type Write = (fields: Readonly<Record<string, unknown>>, message: string) => void;

/** The part of pino that the code uses. Log an error's message, never the error: an SDK's may hold its request. */
export interface Log {
  readonly debug: Write;
  readonly info: Write;
  readonly warn: Write;
  readonly error: Write;
}

export const silentLog: Log = { debug() {}, info() {}, warn() {}, error() {} };

/** A warning that repeats, with the same message and error, is written at the debug level from then on. */
export function warningOnce(log: Log): Log {
  const given = new Set<string>();
  return {
    debug: (fields, message) => log.debug(fields, message),
    info: (fields, message) => log.info(fields, message),
    error: (fields, message) => log.error(fields, message),
    warn(fields, message) {
      const key = `${message}\n${fields.error}`;
      if (given.has(key)) return log.debug(fields, message);
      // Errors that hold a request's id never repeat.
      if (given.size >= MAX_WARNINGS) given.clear();
      given.add(key);
      log.warn(fields, message);
    },
  };
}

const MAX_WARNINGS = 2000;
