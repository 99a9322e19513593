import { isDeepStrictEqual } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseObject } from "../../src/api/schema/parse.js";
import { hasStatus } from "../../src/kube/api.js";
import { connect } from "../../src/kube/http/connect.js";
import { seededRandom } from "../../src/model/random.js";
import { describeCluster } from "../cluster.js";
import { explore } from "./edits.js";
import { SEEDS } from "./seeds.js";
import { CLOUDS } from "./upstream.js";

/** For each cloud and kind. Raise it for a longer search. */
const SAMPLES = Number(process.env.CRD_SAMPLES ?? 200);
const AT_ONCE = 8;

/** Each set of CRDs goes under a group of its own, so that one API server holds them all. */
function regrouped(crd, group) {
  return { ...crd, metadata: { name: `${crd.spec.names.plural}.${group}` }, spec: { ...crd.spec, group } };
}

const PAIRS = CLOUDS.flatMap(({ name, crds, upstreamCrds, schemas }) =>
  upstreamCrds.map((theirs) => {
    const { kind } = theirs.spec.names;
    return {
      title: `${name} ${kind}`,
      kind,
      schema: schemas[kind],
      theirs: regrouped(theirs, `${name}.upstream.example.com`),
      ours: regrouped(
        crds.find((crd) => crd.spec.names.kind === kind),
        `${name}.dovetail.example.com`,
      ),
      // Alibaba's are from Karpenter 1.2, and check far less. Dovetail prints today's for every cloud.
      older: name === "alibaba" && theirs.spec.group === "karpenter.sh",
    };
  }),
);

function storedVersion(crd) {
  return crd.spec.versions.find(({ storage }) => storage);
}

function kindOf(crd) {
  const { group, names, scope } = crd.spec;
  return {
    group,
    version: storedVersion(crd).name,
    kind: names.kind,
    plural: names.plural,
    namespaced: scope === "Namespaced",
  };
}

function readOffline(schema, spec) {
  try {
    return { spec: parseObject(schema, { metadata: { name: "a" }, spec }).spec };
  } catch (error) {
    return { refusal: error.message };
  }
}

/** A spec for each label that the upstream CRD's rules name. */
function labelSamples({ kind, theirs }) {
  if (!/^Node(Pool|Claim|Overlay)$/.test(kind)) return [];
  const keys = new Set(JSON.stringify(theirs).match(/(?<=\\")[a-z0-9.]+\/[\w-]+(?=\\")/g));
  const seed = JSON.stringify(SEEDS[kind][0]);
  return [...keys].map((key) => ({ change: `requires ${key}`, spec: JSON.parse(seed.replace('"team"', `"${key}"`)) }));
}

/** One sample of each way to be refused, and then valid and invalid ones as they come. */
function samplesOf(pair) {
  const shape = storedVersion(pair.theirs).schema.openAPIV3Schema.properties.spec;
  const all = explore(
    shape,
    SEEDS[pair.kind],
    (spec) => readOffline(pair.schema, spec).refusal,
    SAMPLES * 20,
    seededRandom(1),
  );
  const byFault = new Map(all.map((sample) => [sample.fault?.replace(/^.*?spec\S*: |, but is .*/g, ""), sample]));
  const valid = all.filter(({ fault }) => !fault).slice(0, SAMPLES / 2);
  return [...new Set([...byFault.values(), ...valid, ...all.slice(0, SAMPLES / 2), ...labelSamples(pair)])];
}

/** A file may leave out consolidateAfter, and have a bare fraction for a quantity or an empty value in a taint. */
const ONLY_A_FILE_MAY =
  /consolidateAfter: Required|(limits|requests|capacity)\.\S*.*must be of type integer|aints\[\d+\]\.value: Invalid value: ""/;
/** The CRDs leave kubelet settings and some durations to the controller, and the API server takes a list for a time. */
const ONLY_THE_CRD_MAY = /EC2NodeClass.*spec\.kubelet|must be a duration, such as 100ms|must be a time.*but is a list/;

describeCluster("Dovetail's CRDs beside Karpenter's", { apiServerOnly: true }, (cluster) => {
  let connection: Awaited<ReturnType<typeof connect>>;
  let count = 0;

  beforeAll(async () => {
    await cluster().apply(PAIRS.flatMap(({ ours, theirs }) => [ours, theirs]));
    connection = await connect({ kubeconfig: cluster().kubeconfig, qps: 10_000, burst: 10_000 });
  });
  afterAll(() => connection?.close());

  async function outcomeOf(write) {
    try {
      const { spec, status, metadata } = await write;
      return { spec, status, metadata };
    } catch (error) {
      if (!hasStatus(error, 400, 422)) throw error;
      return { refusal: error.message };
    }
  }

  function create(crd, spec) {
    const kind = kindOf(crd);
    const metadata = { name: `sample-${count++}`, namespace: kind.namespaced ? "default" : undefined };
    return outcomeOf(
      connection.api.create(kind, { apiVersion: `${kind.group}/${kind.version}`, kind: kind.kind, metadata, spec }),
    );
  }

  async function disagreement(pair, { change, spec }) {
    const [theirs, ours] = await Promise.all([create(pair.theirs, spec), create(pair.ours, spec)]);
    const offline = readOffline(pair.schema, spec);
    const newer = /"(replicas|Balanced)"/.test(JSON.stringify(spec));
    const sameAsUpstream = isDeepStrictEqual(ours.spec, theirs.spec) || (pair.older && (newer || ours.refusal));
    const sameOffline =
      isDeepStrictEqual(ours.spec, offline.spec) ||
      (offline.spec && ONLY_A_FILE_MAY.test(ours.refusal)) ||
      (ours.spec && ONLY_THE_CRD_MAY.test(`${pair.kind} ${offline.refusal}`));
    const verdicts = [theirs, ours, offline].map((outcome) => outcome.refusal ?? JSON.stringify(outcome.spec));
    return sameAsUpstream && sameOffline ? [] : [{ change, "upstream, ours, offline": verdicts }];
  }

  describe.each(PAIRS)("$title", (pair) => {
    test("accepts, defaults and refuses the same specs, as does reading a file", async () => {
      const samples = samplesOf(pair);
      expect(samples.filter(({ fault }) => fault).length).toBeGreaterThan(20);
      expect(samples.filter(({ fault }) => !fault).length).toBeGreaterThan(20);
      const queue = samples.values();
      const found = [];
      await Promise.all(
        Array.from({ length: AT_ONCE }, async () => {
          for (const sample of queue) found.push(...(await disagreement(pair, sample)));
        }),
      );
      expect(found.slice(0, 5)).toEqual([]);
    });

    test.skipIf(pair.older)("allows the same updates, and has the same status and names", async () => {
      const condition = { type: "Ready", status: "True", lastTransitionTime: "2030-01-31T12:00:00Z" };
      const patches = [
        [{ spec: { replicas: 1, weight: null, limits: null } }],
        [{ spec: { expireAfter: "1h" } }],
        ...["group", "kind", "name"].map((field) => [
          { spec: { template: { spec: { nodeClassRef: { [field]: "other" } } } } },
        ]),
        ...[
          {},
          { reason: "", message: "" },
          { reason: "Fine", message: "" },
          { reason: "not camel", message: "" },
          { lastTransitionTime: undefined },
        ].map((fields) => [{ status: { conditions: [{ ...condition, ...fields }] } }, "status"]),
      ];
      async function history(crd) {
        const { metadata } = await create(crd, SEEDS[pair.kind][0]);
        const states = [];
        for (const [patch, subresource] of patches) {
          const { spec, status } = await outcomeOf(connection.api.patch(kindOf(crd), metadata, patch, subresource));
          states.push({ patch, spec, status });
        }
        return states;
      }
      expect(await history(pair.ours)).toEqual(await history(pair.theirs));
      expect(outlineOf(pair.ours)).toEqual(outlineOf(pair.theirs));
    });
  });
});

/** What samples of a spec can't show: the names, the versions, and every field of the status. */
function outlineOf({ spec: { names, scope, versions } }) {
  function fieldsOf({ type, required, properties = {}, items, enum: choices, default: fallback }) {
    const fields = Object.entries(properties).map(([key, field]) => [key, fieldsOf(field)]);
    return {
      type,
      required: required?.toSorted(),
      choices: choices?.toSorted(),
      fallback,
      items: items && fieldsOf(items),
      fields: Object.fromEntries(fields),
    };
  }
  return {
    names: { ...names, categories: names.categories?.[0] },
    scope,
    versions: versions.map(({ name, served, storage, deprecated, subresources, schema }) => ({
      name,
      served,
      storage,
      deprecated,
      subresources,
      required: schema.openAPIV3Schema.required,
      status: fieldsOf(schema.openAPIV3Schema.properties.status),
    })),
  };
}
