import { expect, test } from "vitest";
import { podObject as runningPod } from "../../../bench/savings/objects.js";
import { type Dice, dice } from "../../../test/generate/dice.js";
import { seedRange } from "../../../test/generate/seeds.js";
import { onePerNode } from "../../../test/objects.js";
import { messageOf } from "../../model/errors.js";
import { RESERVED_TAINT_KEY } from "../../model/taint.js";
import { NO_ADMISSION } from "./admission.js";
import { podReader, readPodObject, toPodRecord } from "./record.js";

const WORKLOAD = { kind: "ReplicaSet", namespace: "shop", name: "web", cpu: 500, memory: 512, spec: onePerNode("web") };
const BAD_VALUES = [null, undefined, "", "text", -1, 1.5, 7, true, [], [{}], {}, { cpu: "x" }, new Date(0)];

const replica = (serial: number) => JSON.parse(JSON.stringify(runningPod(WORKLOAD, serial, `node-${serial}`)));
const readAlone = (raw: unknown) => toPodRecord(readPodObject(raw), NO_ADMISSION);

/** The ways in which real pods of one owner differ. */
const EDITS = [
  ({ spec }) => (spec.containers[0].resources.requests.cpu = "2"),
  ({ status }) => (status.containerStatuses[0].allocatedResources.cpu = "3"),
  ({ status }) => (status.containerStatuses[0].resources.requests.memory = "1Gi"),
  ({ status }) => status.conditions.push({ type: "PodResizePending", status: "True", reason: "Infeasible" }),
  ({ status }) => status.conditions.push({ type: "DisruptionTarget", status: "True", reason: "EvictionByEvictionAPI" }),
  ({ status }) => (status.resize = "Infeasible"),
  ({ status }) => (status.conditions[2].status = "False"),
  ({ status }) => (status.conditions = []),
  ({ status }) => (status.phase = "Succeeded"),
  ({ status, metadata }) => (status.resourceClaimStatuses = [{ name: "gpu", resourceClaimName: metadata.name }]),
  ({ spec }) => spec.containers.push({ name: "proxy", resources: { requests: { cpu: "100m" } } }),
  ({ spec }) => (spec.initContainers = [{ name: "log", restartPolicy: "Always", resources: { limits: { cpu: 1 } } }]),
  ({ spec }) => (spec.containers[0].ports[0].hostPort = 80),
  ({ spec, metadata }) => spec.volumes.push({ name: "data", persistentVolumeClaim: { claimName: metadata.name } }),
  ({ spec }) => spec.volumes.push({ name: "scratch", ephemeral: { volumeClaimTemplate: {} } }, { emptyDir: {} }),
  ({ spec }) => spec.tolerations.push({ key: RESERVED_TAINT_KEY, value: "a" }),
  ({ spec }) => (spec.schedulingGates = [{ name: "quota" }]),
  ({ spec }) => (spec.schedulerName = "volcano"),
  ({ spec }) => delete spec.nodeName,
  ({ metadata }) => (metadata.labels["statefulset.kubernetes.io/pod-name"] = metadata.name),
  ({ metadata }) => (metadata.annotations["karpenter.sh/do-not-disrupt"] = "true"),
  ({ metadata }) => (metadata.deletionTimestamp = "2026-02-01T00:00:00Z"),
  ({ metadata }) => (metadata.generation = 2),
  ({ metadata }) => (metadata.namespace = "other"),
  ({ metadata, spec }) => {
    metadata.ownerReferences[0].kind = "DaemonSet";
    const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: [metadata.name] }] }];
    spec.affinity.nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  },
];

function fieldsOf(value: unknown): [object, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [[value, key], ...fieldsOf(item)]);
}

function spoil(pod: object, { pick }: Dice): void {
  const [holder, key] = pick(fieldsOf(pod));
  holder[key] = structuredClone(pick(BAD_VALUES));
}

function outcomeOf(read: (raw: unknown) => object, raw: unknown): object | string {
  try {
    return read(raw);
  } catch (error) {
    return messageOf(error);
  }
}

test.each(seedRange(3))(
  "a pod gives the same record or error after any other pod as it does alone, seed %i",
  (seed) => {
    const roll = dice(seed);
    const read = podReader();
    let edits = [];
    let errors = 0;
    for (let serial = 0; serial < 1000; serial++) {
      if (roll.chance(0.2)) edits = EDITS.filter(() => roll.chance(0.1));
      const pod = replica(serial);
      for (const edit of EDITS) if (edits.includes(edit) || roll.chance(0.01)) edit(pod);
      // The same object is read again, at times after a change in place.
      for (let again = 0; again < 3; again++) {
        const expected = outcomeOf(readAlone, pod);
        if (typeof expected === "string") errors++;
        expect(outcomeOf(read, pod), `pod ${serial}`).toStrictEqual(expected);
        if (roll.chance(0.4)) spoil(pod, roll);
      }
    }
    expect(errors).toBeGreaterThan(100);
  },
);

test("a replica's containers are not read again, though its name, node and token volume are its own", () => {
  const hasContainers: boolean[] = [];
  const read = podReader((parsed) => {
    hasContainers.push("containers" in parsed.spec);
    return parsed;
  });
  for (const serial of [1, 2, 3]) read(replica(serial));
  expect(hasContainers).toEqual([true, false, false]);
});

test("labels that are null, or that hold themselves, are not taken for those of another pod", () => {
  const endless = {};
  Object.assign(endless, { a: endless });
  const read = podReader();
  for (const labels of [{ a: null, b: null }, { a: "b" }, endless, endless, {}, new Date(0)]) {
    const pod = replica(1);
    pod.metadata.labels = labels;
    expect(outcomeOf(read, pod)).toStrictEqual(outcomeOf(readAlone, pod));
  }
});
