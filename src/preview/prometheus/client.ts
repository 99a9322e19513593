/** A client of Prometheus' HTTP API, which Thanos and Mimir serve too. It reads a long time in pieces. */
import { setTimeout } from "node:timers/promises";
import { type Dispatcher, request } from "undici";
import * as z from "zod";
import { dispatcherFor } from "../../host/network.js";
import { UnreachableError } from "../../kube/api.js";
import { formatDuration, HOUR, SECOND } from "../../model/duration.js";
import { InputError, messageOf } from "../../model/errors.js";
import type { Labels } from "../../model/labels.js";

/** A first piece is this long, and has far fewer points than the 11,000 that Prometheus allows a series. */
const PIECE_MS = 6 * HOUR;
const MAX_POINTS = 720;
/** A piece that the server finds too large is halved, at most this many times. */
const MAX_HALVINGS = 6;
const RETRIES = 2;
const SHOWN_CHARACTERS = 300;

export interface PrometheusAccess {
  /** It holds no user name or password. */
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** Label matchers for every query, such as `cluster="prod"`. */
  readonly selector?: string;
  readonly timeoutMs: number;
}

/** The times `start`, `start + stepMs` and so on to `start + steps * stepMs`. Each stands for the step before it. */
export interface Grid {
  readonly start: number;
  readonly stepMs: number;
  readonly steps: number;
}

/** A metric, and the query that reads it. `series` is its selector, and `window` a range such as `[1m]`. */
export interface Reading {
  readonly metric: string;
  readonly matchers?: string;
  query(series: string, window: string): string;
}

type Sample = readonly [seconds: number, value: string];

interface Series {
  readonly metric: Labels;
  readonly value?: Sample;
  readonly values?: readonly Sample[];
}

/** A reply may hold millions of samples, so only the shape of each is checked. */
const series: z.ZodType<Series> = z.object({
  metric: z.record(z.string(), z.string()),
  value: z.custom<Sample>(Array.isArray).optional(),
  values: z.custom<Sample[]>((values) => Array.isArray(values) && values.every(Array.isArray)).optional(),
});

const reply = z.object({
  status: z.enum(["success", "error"]),
  errorType: z.string().optional(),
  error: z.string().optional(),
  warnings: z.array(z.string()).optional(),
  data: z.object({ result: z.array(series) }).optional(),
});

/** The server would answer for a shorter time. */
class TooLarge extends Error {}

export function timeAt({ start, stepMs }: Grid, step: number): number {
  return start + step * stepMs;
}

export class Prometheus {
  /** For messages. Its query string is left out, since that may hold a key. */
  readonly name: string;
  /** Called after each piece, with the share of the reading that is done. */
  onProgress: (metric: string, done: number) => void = () => {};
  readonly #dispatcher: Dispatcher;

  constructor(
    private readonly access: PrometheusAccess,
    private readonly notes: Set<string>,
  ) {
    this.name = `Prometheus at ${access.url.origin}${access.url.pathname.replace(/\/$/, "")}`;
    this.#dispatcher = dispatcherFor(access.url);
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  /** Visits each series with its value at each step where it has one. Gives whether there was any. */
  async eachStep(
    reading: Reading,
    grid: Grid,
    visit: (labels: Labels) => ((step: number, value: number) => void) | undefined,
  ): Promise<boolean> {
    const range = (first: number, last: number): Record<string, string> => ({
      query: reading.query(this.#series(reading), windowOf(grid.stepMs)),
      start: seconds(timeAt(grid, first)),
      end: seconds(timeAt(grid, last)),
      step: seconds(grid.stepMs),
    });
    return this.#inPieces(reading, grid, "query_range", range, ({ metric, values = [] }) => {
      const take = visit(metric);
      for (const [at, value] of take ? values : [])
        if (Number.isFinite(+value)) take?.(Math.round((at * SECOND - grid.start) / grid.stepMs), +value);
    });
  }

  /** For a value that doesn't change with time. It visits each series once for each piece. */
  async eachSeries(reading: Reading, grid: Grid, visit: (labels: Labels, value: number) => void): Promise<boolean> {
    const instant = (first: number, last: number): Record<string, string> => ({
      query: reading.query(this.#series(reading), windowOf((last - first + 1) * grid.stepMs)),
      time: seconds(timeAt(grid, last)),
    });
    return this.#inPieces(reading, grid, "query", instant, ({ metric, value }) => {
      if (Number.isFinite(Number(value?.[1]))) visit(metric, Number(value?.[1]));
    });
  }

  /** The error for a metric that can't be done without. */
  lacks({ metric }: Pick<Reading, "metric">, grid: Grid, remedy: string): InputError {
    const [from, to] = [0, grid.steps].map((step) => new Date(timeAt(grid, step)).toISOString());
    const selector = this.access.selector ? `{${this.access.selector}}` : "";
    return new InputError(`${this.name} has no ${metric}${selector} from ${from} to ${to}; ${remedy}`);
  }

  #series({ metric, matchers }: Reading): string {
    return `${metric}{${[matchers, this.access.selector].filter(Boolean).join(",")}}`;
  }

  async #inPieces(
    { metric }: Reading,
    grid: Grid,
    path: string,
    parametersOf: (first: number, last: number) => Record<string, string>,
    visit: (series: Series) => void,
  ): Promise<boolean> {
    let size = Math.min(Math.ceil(PIECE_MS / grid.stepMs), MAX_POINTS, grid.steps + 1);
    let found = false;
    const pieceAt = (first: number): Promise<Series[]> =>
      this.#ask(metric, path, parametersOf(first, Math.min(first + size - 1, grid.steps)));
    let next: Promise<Series[]> | undefined;
    for (let first = 0, halvings = 0, isProven = false; first <= grid.steps; ) {
      const piece = next ?? pieceAt(first);
      // Once the server has answered for a piece of this size, it works on the next while this one is awaited and read.
      next = isProven && first + size <= grid.steps ? pieceAt(first + size) : undefined;
      next?.catch(() => {});
      try {
        const result = await piece;
        found ||= result.length > 0;
        for (const series of result) visit(series);
        [first, isProven] = [first + size, true];
        this.onProgress(metric, Math.min(first / (grid.steps + 1), 1));
      } catch (error) {
        if (!(error instanceof TooLarge)) throw error;
        [next, isProven] = [undefined, false];
        if (size === 1 || ++halvings > MAX_HALVINGS)
          throw new InputError(
            `${this.name} can't read even ${formatDuration(size * grid.stepMs)} of ${metric}: ${error.message}`,
          );
        size = Math.ceil(size / 2);
      }
    }
    return found;
  }

  async #ask(metric: string, path: string, parameters: Record<string, string>, retries = RETRIES): Promise<Series[]> {
    const { status, text } = await this.#post(metric, path, parameters);
    const body = reply.safeParse(jsonOf(text)).data;
    const said = this.#shown(body?.error ?? text);
    if (status === 200 && body?.data) {
      for (const warning of body.warnings ?? [])
        this.notes.add(`${this.name} warns of ${metric}: ${this.#shown(warning)}`);
      return body.data.result;
    }
    if (status === 422 || status === 413 || body?.errorType === "timeout") throw new TooLarge(said);
    const failure = `${this.name} answered the query of ${metric} with status ${status}`;
    if (status === 401 || status === 403)
      throw new InputError(`${failure}; check --prometheus-token-file and --prometheus-header`);
    if (status !== 429 && status < 500)
      throw new InputError(
        body ? `${failure}: ${said}` : `${failure}, and not as Prometheus' API would; check the URL's path`,
      );
    if (retries === 0) throw new UnreachableError(`${failure}: ${said}`);
    await setTimeout(SECOND);
    return this.#ask(metric, path, parameters, retries - 1);
  }

  async #post(
    metric: string,
    path: string,
    parameters: Record<string, string>,
  ): Promise<{ status: number; text: string }> {
    const { url, headers, timeoutMs } = this.access;
    const target = new URL(url);
    target.pathname = `${url.pathname.replace(/\/$/, "")}/api/v1/${path}`;
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const { statusCode, body } = await request(target, {
        ...{ method: "POST", dispatcher: this.#dispatcher, signal, headersTimeout: 0, bodyTimeout: 0 },
        headers: { ...headers, "content-type": "application/x-www-form-urlencoded" },
        // Thanos would otherwise leave out a store that is down, which would look like pods that have gone.
        body: new URLSearchParams({ ...parameters, partial_response: "false" }).toString(),
      });
      return { status: statusCode, text: await body.text() };
    } catch (error) {
      throw new UnreachableError(
        signal.aborted
          ? `${this.name} gave no answer to the query of ${metric} within ${formatDuration(timeoutMs)}; see --prometheus-timeout`
          : `can't reach ${this.name}: ${this.#shown(messageOf(error) || String((error as { code?: string }).code))}`,
      );
    }
  }

  /** A server or a proxy may quote the request, so whatever may be a credential is taken out. */
  #shown(text: string): string {
    const { headers, url } = this.access;
    const basic = /^Basic (.*)/.exec(headers.authorization ?? "")?.[1] ?? "";
    const given = [
      ...Object.values(headers),
      ...url.searchParams.values(),
      Buffer.from(basic, "base64")
        .toString()
        .replace(/^[^:]*:/, ""),
    ];
    const secrets = given.map((value) => value.replace(/^(Bearer|Basic) /i, "")).filter(Boolean);
    const hidden = secrets
      .sort((a, b) => b.length - a.length)
      .reduce((rest, secret) => rest.replace(howeverEscaped(secret), "[hidden]"), text);
    return hidden.trim().replace(/\s+/g, " ").slice(0, SHOWN_CHARACTERS);
  }
}

/** JSON, URLs and HTML all leave letters and digits as they are, and spell any other character in at most nine. */
function howeverEscaped(secret: string): RegExp {
  return new RegExp(
    secret.replace(/[^A-Za-z0-9]+/g, ({ length }) => `.{${length},${9 * length}}?`),
    "gs",
  );
}

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function seconds(ms: number): string {
  return String(ms / SECOND);
}

/** Before its release 3, Prometheus counts a sample on the edge of two windows in both. */
function windowOf(ms: number): string {
  return `[${ms - 1}ms]`;
}
