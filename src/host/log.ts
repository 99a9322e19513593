type Write = (fields: Readonly<Record<string, unknown>>, message: string) => void;

/** The part of pino that the code uses. Log an error's message, never the error: an SDK's may hold its request. */
export interface Log {
  readonly debug: Write;
  readonly info: Write;
  readonly warn: Write;
  readonly error: Write;
}

export const silentLog: Log = { debug() {}, info() {}, warn() {}, error() {} };
