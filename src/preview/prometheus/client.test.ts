import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../../test/fakes/loopback.js";
import { HOUR, MINUTE } from "../../model/duration.js";
import { Prometheus } from "./client.js";

const grid = { start: 0, stepMs: HOUR, steps: 48 };

test.each([0, 7, 20, 47, 99])(
  "each step is read once and in order, where pieces that reach hour %i are too large",
  async (busyHour) => {
    const { url, close } = await serve(({ body }) => {
      const query = new URLSearchParams(body);
      const [first, last] = ["start", "end"].map((name) => Number(query.get(name)) / 3600);
      if (last >= busyHour && last - first >= 2) return { status: 422, body: '{"status":"error"}' };
      const values = Array.from({ length: last - first + 1 }, (_, at) => [(first + at) * 3600, `${first + at}`]);
      return { body: JSON.stringify({ status: "success", data: { result: [{ metric: {}, values }] } }) };
    });
    const prometheus = new Prometheus({ url: new URL(url), headers: {}, timeoutMs: MINUTE }, new Set());
    onTestFinished(() => prometheus.close().then(close));
    const seen = [];
    await prometheus.eachStep(
      { metric: "up", query: (series) => series },
      grid,
      () => (step, value) => void seen.push([step, value]),
    );
    expect(seen).toEqual(Array.from({ length: 49 }, (_, step) => [step, step]));
  },
);
